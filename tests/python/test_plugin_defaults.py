"""With no options, unchanged code passes a 1% limit and 3% more work fails a 2% one."""

import json
import re
from statistics import fmean

import pytest

from support import pythons
from support.pytests import pytest_in, pytest_on

# One simulated process runs all the sessions, since most of a session's time is its start.
SESSIONS = """
import os, pytest

def session(*options, **variables):
    os.environ.update(variables)
    print("status", int(pytest.main(["-q", "--papikit-simulate", *options])))

gate = "--papikit-compare=baseline", "--papikit-fail-over"
session("--papikit-save=baseline", PAST="", EXTRA="0")
session(*gate, "TOT_INS=1", "--papikit-save=unchanged", PAST="yes")
session(*gate, "TOT_INS=2", "-k", "holes and not large", EXTRA="3")
"""

TESTS = """
import gc, io, json, os, random
from concurrent.futures import ThreadPoolExecutor
import pytest

SCALE = 3
alive = []

def size(usual):
    return usual + usual * int(os.environ["EXTRA"]) // 100

def document(records):
    return json.dumps([{"id": 1000 + i, "tags": ["ab", "cd"], "x": 0.5} for i in range(records)])

def add_up(turns):
    total = 0
    for i in range(turns):
        total += abs(i) * SCALE
    return total

def large_heap():
    alive.extend([i] for i in range(40_000))

def holes():
    chance = random.Random(1)
    alive.extend(json.loads(document(3000))[::7])
    alive.extend([bytes(chance.randrange(4000)) for _ in range(4000)][::3])

def other_uses():
    class Text(str): pass
    for _ in range(1500):
        json.loads(b"[1]"), json.loads(Text(" {} "), object_hook=dict), add_up(1)

@pytest.fixture(params=[large_heap, holes, other_uses])
def past(request):
    if os.environ["PAST"]:
        request.param()

def test_json(measure, past):
    doc = document(size(1000))
    measure(lambda: json.loads(doc))

def test_bytecode(measure, past):
    turns = size(2000)
    measure(lambda: add_up(turns))

@pytest.mark.parametrize("past", [other_uses], indirect=True)
def test_short(measure, past):
    doc = document(20)
    measure(lambda: json.loads(doc))

def large_holes():
    bytes(20_000_000)  # Freeing this raises malloc's threshold for mmap.
    alive.extend([bytes(40_000 * i) for i in range(1, 30)][::2])

@pytest.mark.parametrize("past", [large_holes], indirect=True)
def test_growing_buffer(measure, past):
    def write():
        buffer = io.BytesIO()
        for _ in range(1000):
            buffer.write(b"x" * 1000)
    measure(write)

def test_growing_lists(measure):
    def append():
        one, other = [], []
        for _ in range(40_000):
            one.append(None), other.append(None)
    measure(append)

@pytest.mark.parametrize("past", [large_heap], indirect=True)
def test_pool(measure, past):
    with ThreadPoolExecutor(1) as pool:
        work = lambda: pool.submit(lambda: len([[i] for i in range(10_000)])).result()
        assert measure(work, scope="process").notes == []
    assert gc.isenabled()

def test_freeing(measure):
    # The call frees an old block, of the size that its loop then takes at every turn.
    old = []
    def work():
        old.pop()
        add_up(2000)
    freeing = measure(work, setup=lambda: old.extend(range(2**20, 2**20 + 1000)))
    plain = measure(lambda: add_up(2000), name="plain")
    assert freeing["TOT_INS"].median == pytest.approx(plain["TOT_INS"].median, rel=0.005)
"""


def own_counts(folder):
    """Each test's mean, without the collector."""
    saved = [json.loads(path.read_text()) for path in folder.iterdir()]
    values = {each["name"]: each["totals"]["TOT_INS"] for each in saved}
    return {name: fmean(v["samples"]) - fmean(v["gc_samples"]) for name, v in values.items()}


@pytest.mark.parametrize(
    "version",
    [
        pythons.NEWEST,
        *(
            pytest.param(other, marks=pytest.mark.long)
            for other in (pythons.OWN, pythons.OLDEST, *pythons.BETWEEN)
        ),
    ],
)
def test_the_gate_holds_whatever_ran_earlier(version, tmp_path):
    python, env = pytest_on(version, tmp_path / "plugin")
    (tmp_path / "test_it.py").write_text(TESTS)
    command = "papikit", "stat", "-w", "--simulate", "-e", "TOT_INS", python, "-Xfaulthandler"
    env = {**env, "PYTHONHASHSEED": 0}
    output = pytest_in(tmp_path, "-c", SESSIONS, command=command, env=env).stdout

    assert re.findall(r"^status (\d)", output, re.MULTILINE) == ["0", "0", "1"], output
    assert "Inconclusive" not in output
    # A limit sees only growth, and a baseline can come from either past.
    baseline = own_counts(tmp_path / "baseline")
    assert len(baseline) == 12
    assert own_counts(tmp_path / "unchanged") == pytest.approx(baseline, rel=0.005)
    assert "2 failed, 9 deselected" in output
    most_changed = re.findall(r"changed most.*\n.*\n +(\S+) ", output)
    assert most_changed[:2] == ["Scanner.__call__", "add_up"]
