"""What counting ALLOC_BYTES adds to a program that does little but allocate, in processor time."""

import json
import sys

from support import c_program, run

PYTHON = """
import json, time
import papikit

def work():
    began = time.process_time()
    records = [{"id": i, "name": f"item {i}", "tags": [str(i), i * 0.5]} for i in range(20000)]
    json.loads(json.dumps(records))
    return 1000 * (time.process_time() - began)

def counted():
    with papikit.counters("ALLOC_BYTES,ALLOC_COUNT"):
        return work()

turns = [(counted(), work()) for _ in range(15)]
print(json.dumps([min(column) for column in zip(*turns)]))
"""


def rows():
    """The arguments of main.show() for each row. The other runtimes always keep their totals."""
    program = c_program("tests/bench/allocating.c")

    def spent(event):
        return float(run("papikit", "stat", "-e", event, program).stdout)

    turns = [(spent("ALLOC_BYTES"), spent("PAGE_FAULTS")) for _ in range(7)]
    figures = {
        "c: trees of small blocks": [min(column) for column in zip(*turns)],
        "python: records and JSON": json.loads(run(sys.executable, "-c", PYTHON).stdout),
    }
    for name, (ours, theirs) in figures.items():
        yield name, ours, theirs, "ms", ours / theirs, 1.1
