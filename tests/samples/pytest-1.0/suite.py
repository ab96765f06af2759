"""A suite for release 1.0, whose plugin saved the baselines beside it.

`native` is from `-k pages`, and `simulated` from `-k json` under `papikit stat --simulate`.
"""

import json
import mmap
import os


def touch(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1


def test_pages(measure):
    measure(lambda: touch(int(os.environ.get("PAGES", "400"))), "PAGE_FAULTS")


def test_pages_counted_out(measure):
    sizes = [100, 100, 100, 900]
    result = measure(lambda: touch(sizes.pop()), "PAGE_FAULTS", name="a/b", runs=3, warmup=1)
    assert (result.runs, sizes) == (3, [])


def test_json(measure):
    doc = json.dumps([{"id": i, "tags": ["a", "b"]} for i in range(200)])
    measure(lambda: json.loads(doc))
