"""Tracers and profilers are paused while a function is measured, or a note says that one was on."""

import json
import sys
import threading
import tracemalloc

import pytest

import papikit
from support import pythons, run
from support.pytests import python_with

PROGRAM = """
import bdb, cProfile, json, os, pstats, sys, threading
import coverage, papikit

def step(i):
    return i + 1

def work():
    for i in range(300):
        step(i)

def afterwards():
    return "reached"

found = {}

def measure(name):
    work()
    results = [
        papikit.sample(work, "TOT_INS", runs=3, settle=True),
        papikit.profile(work, "TOT_INS", warmup=3),
    ]
    afterwards()
    found[name] = [[int(result["TOT_INS"]), result.notes] for result in results]

measure("nothing")

for core in ["ctrace", "pytrace"] + ["sysmon"] * hasattr(sys, "monitoring"):
    os.environ["COVERAGE_CORE"] = core
    cover = coverage.Coverage(data_file=None, include=[__file__])
    cover.start()
    measure(core)
    cover.stop()
    assert dict(cover.sys_info())["core"].lower().startswith(core)
    assert afterwards.__code__.co_firstlineno + 1 in cover.get_data().lines(__file__), core

profiler = cProfile.Profile()
profiler.runcall(measure, "cProfile")
callers = {key[2]: [at[2] for at in row[4]] for key, row in pstats.Stats(profiler).stats.items()}
assert callers["afterwards"] == ["measure"], callers["afterwards"]

class Debugger(bdb.Bdb):
    stops = set()
    def user_line(self, frame):
        self.stops.add(frame.f_code.co_name)
Debugger(skip=["papikit.*"]).runcall(measure, "debugger")
assert "afterwards" in Debugger.stops

if hasattr(sys, "monitoring"):
    lines, monitoring = [], sys.monitoring
    monitoring.use_tool_id(3, "lines")
    monitoring.register_callback(3, monitoring.events.LINE, lambda code, line: lines.append(line))
    monitoring.set_local_events(3, step.__code__, monitoring.events.LINE)
    measure("local events")
    step(0)
    assert len(lines) == 300 + 300 + 1  # measure's own call, and the first of settling
    monitoring.set_local_events(3, step.__code__, 0)

    traced, done = threading.Event(), threading.Event()
    def wait():
        sys.settrace(lambda *_: None)
        traced.set()
        done.wait()
    threading.Thread(target=wait).start()
    traced.wait()
    measure("another thread")
    done.set()

print(json.dumps(found))
"""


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
def test_hooks_change_no_count_and_work_afterwards(version, tmp_path):
    python, env = python_with(version, "coverage")
    (tmp_path / "program.py").write_text(PROGRAM)
    simulate = "papikit", "stat", "-w", "--simulate", "-e", "TOT_INS"
    done = run(*simulate, python, tmp_path / "program.py", env={**env, "PYTHONHASHSEED": 0})
    found = json.loads(done.stdout)
    for _, notes in found.pop("another thread", ()):
        assert notes == [
            "another thread's tracer or profiler was on, and its work is in the counts"
        ]
    (settled, _), (single, _) = found["nothing"]
    expected = [[pytest.approx(settled, rel=0.01), []], [pytest.approx(single, rel=0.03), []]]
    assert found == dict.fromkeys(found, expected)


def test_a_hook_comes_back_after_an_exception():
    def hook(*_):
        pass

    sys.setprofile(hook)
    try:
        with pytest.raises(ZeroDivisionError):
            papikit.profile(lambda: sys.getprofile() or 1 / 0, "PAGE_FAULTS")
        assert sys.getprofile() is hook
    finally:
        sys.setprofile(None)


def test_what_cannot_be_paused_is_noted():
    def noted(function=int, **options):
        return " ".join(papikit.sample(function, "PAGE_FAULTS", runs=2, **options).notes)

    assert "was on" not in noted()
    try:
        assert "that the function started was on" in noted(lambda: sys.setprofile(lambda *_: None))
        sys.setprofile(None)
        threading.setprofile(lambda *_: None)
        assert "another thread's tracer or profiler was on" in noted(scope="process")
        tracemalloc.start()
        assert "tracemalloc was on" in noted()
    finally:
        tracemalloc.stop()
        threading.setprofile(None)
        sys.setprofile(None)


@pytest.mark.parametrize("set_hook", [sys.settrace, sys.setprofile])
def test_blocks_sets_and_regions_say_that_a_hook_was_on(set_hook):
    def hooks_noted(hook):
        set_hook(hook)
        with papikit.counters("PAGE_FAULTS") as block, papikit.EventSet("PAGE_FAULTS") as events:
            events.start()
            with papikit.region("work"):
                set_hook(None)
            results = block, events.result(), papikit.regions(reset=True)
        return [any("tracer or profiler" in note for note in result.notes) for result in results]

    assert hooks_noted(lambda *_: None) == [True] * 3
    assert hooks_noted(None) == [False] * 3
