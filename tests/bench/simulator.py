"""The simulator's speed, in processor seconds, beside cachegrind's in the same run."""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from support import c_program, cachegrind, run

WITHOUT_MODELS = "TOT_INS,LD_INS,SR_INS,BR_INS,FP_OPS"
WITH_MODELS = f"{WITHOUT_MODELS},L1_DCM,L1_ICM,L3_TCM,BR_MSP"
READ_TARGET_NS = 1000
PMU_READ_TARGET_NS = 2000
HOTSPOTS_TARGET = 1.3
CYCLES_TARGET = 2
SIMULATE = "papikit", "stat", "--simulate", "-e"

PYTHON_WORK = """
import difflib, json, random, re
random.seed(1)
words = ["".join(random.choices("abcdefghij", k=6)) for _ in range(2000)]
lines = [" ".join(random.choices(words, k=8)) for _ in range(400)]
for turn in range(10):
    rows = [{"id": i, "text": line, "tags": line.split()} for i, line in enumerate(lines)]
    assert json.loads(json.dumps(rows, indent=1)) == rows
    edited = [re.sub(r"\\b(a\\w)(\\w+)", r"\\2\\1", line) for line in lines]
    sum(difflib.SequenceMatcher(None, a, b).ratio() for a, b in zip(lines, edited))
"""


def processor_seconds(*command):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["env", "PYTHONHASHSEED=0", *map(str, command)], check=True, **quiet)
    return used() - before


def text_to_compress(path):
    chance = random.Random(1)
    letters = "etaoinshrdlucmfw"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(5000)]
    path.write_text(" ".join(chance.choices(words, k=2400000)))
    return path


def side_by_side(tools, program, rounds):
    """The medians of two tools' times and of their ratio. They take turns, since speed drifts."""
    pairs = [[processor_seconds(*tool, *program) for tool in tools] for _ in range(rounds)]
    ratio = statistics.median(first / second for first, second in pairs)
    return *map(statistics.median, zip(*pairs)), "s", ratio


def hotspots_row(name, events, program, rounds):
    tools = [*SIMULATE, events, "--hotspots"], [*SIMULATE, events]
    return name, *side_by_side(tools, program, rounds), HOTSPOTS_TARGET


def speed_rows(name, program, target, output):
    for label, events, limit in (("no", WITHOUT_MODELS, target), ("both", WITH_MODELS, 1)):
        ours = processor_seconds(*SIMULATE, events, *program)
        theirs = processor_seconds(*cachegrind.command(output, events == WITH_MODELS), *program)
        billions = cachegrind.totals(output)["Ir"] / 1e9
        row = f"{name}, {billions:.1f}G insn, {label} models"
        yield row, ours, theirs, "s", ours / theirs, limit
        rounds = 5 if events == WITHOUT_MODELS else 1
        yield hotspots_row("  --hotspots, beside without", events, program, rounds)
    tools = [*SIMULATE, f"{WITH_MODELS},TOT_CYC"], cachegrind.command(output, True)
    yield f"{name}, cycles, beside both models", *side_by_side(tools, program, 3), CYCLES_TARGET


def read_rows():
    program = c_program("tests/bench/simulated_read.c", "-lpapikit")
    for label, commanded in (("no", WITHOUT_MODELS), ("both", WITH_MODELS)):
        for events in ("TOT_INS", commanded):
            done = run(*SIMULATE, commanded, program, events)
            ours, bare = map(float, done.stdout.split())
            row = f"read {len(events.split(','))}, {label} models, beside a request"
            yield row, ours, bare, "ns", ours, READ_TARGET_NS, " ns"
    program = c_program("tests/bench/simulated_pmu_read.c", "-lpapikit")
    ours, bare = map(float, run(*SIMULATE, WITHOUT_MODELS, program).stdout.split())
    yield "read() of the PMU, beside getuid()", ours, bare, "ns", ours, PMU_READ_TARGET_NS, " ns"


def rows():
    """The arguments of main.show() for each row."""
    with tempfile.TemporaryDirectory() as folder:
        output, text = Path(folder, "cachegrind.out"), text_to_compress(Path(folder, "text"))
        yield from speed_rows("python", [sys.executable, "-S", "-c", PYTHON_WORK], 0.6, output)
        yield from speed_rows("gzip", ["gzip", "-6", "-c", text], 0.75, output)
    recursion = [c_program("tests/bench/recursion.c")]
    yield hotspots_row("recursion, no models, --hotspots", WITHOUT_MODELS, recursion, 5)
    yield from read_rows()
