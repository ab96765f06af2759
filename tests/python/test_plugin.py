"""The pytest plugin, in pytest runs of its own."""

import re
import shutil
import sys
from pathlib import Path

import pytest

import papikit
from support import ROOT, machines, run, workload_library

TESTS = """
import ctypes, itertools, os, sys

def test_unmeasured():
    assert "papikit" not in sys.modules

def test_{name}(measure, tmp_path):
    work = ctypes.CDLL({library!r}).workload_run
    os.chdir(tmp_path)
    sizes = itertools.cycle({pages})
    assert measure(lambda: work(b"touch", next(sizes)), {event!r}).runs == 10
    measure(lambda: work(b"touch", 500), {event!r}, name="a/b", runs=3)
"""

# A collection makes GARBAGE page faults, in a finalizer.
COLLECTING = """
import ctypes, gc, os
work = ctypes.CDLL({library!r}).workload_run

class Loop:
    def __init__(self):
        self.loop = self
    def __del__(self):
        work(b"touch", int(os.environ["GARBAGE"]))

def job():
    work(b"touch", {pages}[0])
    Loop()
    gc.collect()

def test_it(measure):
    choice = {{"without_gc": os.environ["CHOICE"] == "yes"}} if "CHOICE" in os.environ else {{}}
    choice.update({{"split_gc": False}} if "SPLIT" in os.environ else {{}})
    measure(job, "PAGE_FAULTS", runs=5, **choice)
"""
GATE = "--papikit-compare=baseline", "--papikit-fail-over=PAGE_FAULTS=2"


@pytest.fixture
def session(tmp_path):
    def session(*options, pages=(1000,), name="touch", event="PAGE_FAULTS", tests=TESTS, env=()):
        tests = tests.format(library=str(workload_library()), pages=pages, name=name, event=event)
        (tmp_path / "test_it.py").write_text(tests)
        env = {"PYTEST_CURRENT_TEST": None, "PYTHONDONTWRITEBYTECODE": 1, **dict(env)}
        return run(sys.executable, "-m", "pytest", *options, cwd=tmp_path, env=env, check=False)

    return session


def stale_files(done):
    listed = done.stdout.partition("from an earlier run")[2]
    return set(map(Path, re.findall(r"^  (/.*\.json)$", listed, re.MULTILINE)))


def test_it_does_nothing_unless_used(session):
    done = session("-q", "-k", "unmeasured")
    assert done.returncode == 0
    assert "papikit" not in done.stdout


def test_a_baseline_gates_later_runs(session, tmp_path):
    def baseline():
        return sorted(papikit.load(path)["faults"] for path in tmp_path.glob("baseline/*.json"))

    saved = session("--papikit-save=baseline")
    assert "test_it.py::test_touch: PAGE_FAULTS 1,000" in saved.stdout
    assert baseline() == [500, 1000]

    unchanged = session(*GATE, "-n1")
    assert unchanged.returncode == 0
    assert "test_touch::a/b: PAGE_FAULTS 500 (" in unchanged.stdout

    grown = session(*GATE, "--papikit-save=baseline", pages=[1050])
    assert grown.returncode == 1
    assert "test_touch grew past its limit" in grown.stdout
    assert "1 failed, 1 passed" in grown.stdout
    assert baseline() == [500, 1000]

    mismatched = session(*GATE, event="TASK_CLOCK")
    assert mismatched.returncode == 1
    assert "EMISMATCH" in mismatched.stdout

    renamed = session(*GATE, name="other")
    assert renamed.returncode == 1
    assert "no measurement had a baseline" in renamed.stdout


@pytest.mark.parametrize(
    ("option", "message"), [(GATE[0], "no baseline at"), (GATE[1], "needs --papikit-compare")]
)
def test_a_gate_that_cannot_work_is_refused(session, option, message):
    done = session(option)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert message in done.stderr


@pytest.mark.parametrize("blank", ["", " ", ","])
def test_an_empty_limit_is_refused(session, tmp_path, blank):
    (tmp_path / "baseline").mkdir()
    done = session(*GATE, f"--papikit-fail-over={blank}")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "empty limit" in done.stderr


def test_the_last_of_two_limits_does_not_win(session):
    session("--papikit-save=baseline")
    done = session(*GATE, "--papikit-fail-over=page-faults=50", pages=[1050])
    assert done.returncode == 1
    assert "EINVAL" in done.stdout


def test_a_failure_shows_how_the_environment_differs(session):
    session("--papikit-save=baseline", env={"PYTHONHASHSEED": 12345})
    done = session(*GATE, pages=[1050], env={"PYTHONHASHSEED": 54321})
    assert done.returncode == 1
    assert re.search(r"hash_seed.*12345.*54321", done.stdout)


NOISY = """
import itertools
def test_it(measure):
    sizes = itertools.cycle({pages})
    measure(lambda: work(b"touch", next(sizes)), "PAGE_FAULTS", warmup=2)
"""


def test_an_inconclusive_change_fails_unless_it_is_allowed(session):
    tests = "import ctypes; work = ctypes.CDLL({library!r}).workload_run" + NOISY
    session("--papikit-save=baseline", pages=[800, 1200], tests=tests)
    failed = session(*GATE, pages=[850, 1250], tests=tests)
    assert (failed.returncode, "may have grown" in failed.stdout) == (1, True)
    assert re.search(r"PAGE_FAULTS .*inconclusive.*\d runs", failed.stdout)
    for options, env in (
        (["--papikit-allow-inconclusive", "-n1"], {}),
        ([], {"PAPIKIT_ALLOW_INCONCLUSIVE": 1}),
    ):
        warned = session(*GATE, *options, pages=[850, 1250], tests=tests, env=env)
        assert warned.returncode == 0
        assert "InconclusiveWarning: test_it.py::test_it may have grown" in warned.stdout


def test_without_gc_limits_only_the_tests_own_work(session):
    def collecting(*options, pages=1000, **env):
        return session(*options, pages=[pages], tests=COLLECTING, env=env)

    flag = "--papikit-without-gc"
    assert collecting("--papikit-save=baseline", flag, GARBAGE=100).returncode == 0
    assert "without the collector" in collecting(*GATE, flag, GARBAGE=900).stdout
    assert collecting(*GATE, GARBAGE=900, CHOICE="yes").returncode == 0
    for failed in (
        collecting(*GATE, flag, GARBAGE=900, CHOICE="no"),
        collecting(*GATE, flag, GARBAGE=100, pages=1100),
    ):
        assert "grew past its limit" in failed.stdout
    # It is also the default, unless a test of release 1.0 turned the split off.
    assert collecting(*GATE, GARBAGE=900).returncode == 0
    assert collecting(*GATE, GARBAGE=900, SPLIT="no").returncode == 1


def test_a_suite_and_baselines_of_release_1_0(session, tmp_path):
    if obstacle := machines.libpapi_obstacle():
        pytest.skip(f"the baselines were counted by libpapi: {obstacle}")
    shutil.copytree(ROOT / "tests/samples/pytest-1.0", tmp_path, dirs_exist_ok=True)
    gate = "suite.py", "-k", "pages", "--papikit-compare=native", GATE[1]
    same = session(*gate, "--papikit-save=new")
    assert same.returncode == 0
    assert "test_pages: PAGE_FAULTS 400 (0.00% with the collector)" in same.stdout
    assert "the traced call raised IndexError" in same.stdout
    summary = run("papikit", "compare", "--markdown", "native", "new", cwd=tmp_path).stdout
    assert summary.count("| the same") == 2
    assert "1 failed, 1 passed" in session(*gate, env={"PAGES": 412}).stdout
    insisting = session(*gate, "--papikit-without-gc", "--papikit-save=native")
    assert stale_files(insisting) == set(tmp_path.glob("native/*.json"))
    assert "2 failed" in insisting.stdout
    assert "does not have the collector's share" in insisting.stdout


def test_saving_nothing_is_an_error(session):
    done = session("-k", "unmeasured", "--papikit-save=baseline")
    assert done.returncode == 1
    assert "nothing was saved" in done.stdout
    assert session("--collect-only", "--papikit-save=baseline").returncode == 0
    assert session("--papikit-save=test_it.py").returncode == pytest.ExitCode.USAGE_ERROR


CALLS = """
import asyncio, ctypes, pytest
work = ctypes.CDLL({library!r}).workload_run

@pytest.mark.parametrize("name", ["\u00e9" * 5000])
def test_coroutine(measure, name):
    async def touch():
        await asyncio.sleep(0)
        work(b"touch", 100)
    assert measure(touch, "PAGE_FAULTS", setup=lambda: work(b"touch", 300))["PAGE_FAULTS"] == 100

@pytest.mark.parametrize("trace", [False, True])
def test_explicit(measure, trace):
    calls = []
    measure(lambda: calls.append(1), "PAGE_FAULTS", warmup=2, runs=3, trace=trace)
    assert len(calls) == 5 + trace
"""


def test_what_is_called_and_saved(session, tmp_path):
    not_utf8 = "saved-\udcff"
    done = session(f"--papikit-save={not_utf8}", tests=CALLS)
    assert done.returncode == 0, done.stdout
    saved = sorted(map(papikit.load, (tmp_path / not_utf8).iterdir()), key=lambda each: each.name)
    assert [bool(each.functions) for each in saved] == [True, False, True]
    assert saved[0].functions[0].name == "workload_run"


UNFIT = """
import ctypes
work = ctypes.CDLL({library!r}).workload_run

def test_wrong_answer(measure):
    measure(lambda: work(b"touch", 10), "PAGE_FAULTS")
    assert False

def test_used_up(measure):
    measure(list(range(20)).pop, "PAGE_FAULTS")

def test_lazy(measure):
    measure(lambda: (work(b"touch", 10) for _ in "x"), "PAGE_FAULTS")
"""


def test_what_is_unfit_for_a_baseline_is_told_of(session, tmp_path):
    done = session("--papikit-save=baseline", tests=UNFIT)
    (saved,) = map(papikit.load, (tmp_path / "baseline").iterdir())
    assert saved.name == "test_it.py::test_lazy"
    assert re.search(r"note: .*a generator, whose work is not counted .*test_lazy", done.stdout)
    assert re.search(r"note: .*only after many calls.*warmup= .*test_used_up", done.stdout)


OUTCOMES = """
import os, unittest, pytest
BAD = "BAD" in os.environ

@pytest.fixture
def both(measure, benchmark):
    def both():
        measure(int, name="named", warmup=0, runs=1, trace=False)
        benchmark.pedantic(int)
    return both

@pytest.fixture
def bad_setup():
    assert not BAD

@pytest.fixture
def bad_teardown():
    yield
    assert not BAD

@pytest.fixture
def measures_last(measure):
    yield
    measure(int, warmup=0, runs=1, trace=False)

def test_setup(bad_setup, both):
    both()

def test_teardown(bad_teardown, both):
    both()

def test_measured_in_teardown(measures_last):
    assert not BAD

def test_subtest(both, subtests):
    with subtests.test():
        assert not BAD
    both()

@pytest.mark.xfail(BAD, reason="", strict=True)
def test_unexpected_pass(both):
    both()

class TestCase(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def fixtures(self, both):
        self.both = both

    def test_assertion(self):
        self.both()
        self.assertFalse(BAD)

    def test_subtest(self):
        self.both()
        with self.subTest():
            self.assertFalse(BAD)

    def test_skipped(self):
        self.both()
        if BAD:
            self.skipTest("")

def test_passing(both, subtests):
    both()
    with subtests.test():
        pytest.skip()
"""


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_only_a_test_that_passes_replaces_its_files(session, tmp_path, workers):
    def written():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("saved/*.json")}

    options, env = ("--papikit-benchmarks", "--papikit-save=saved"), {"PAPIKIT_EVENTS": "faults"}
    good = session(*options, tests=OUTCOMES, env=env)
    before = written()
    assert (good.returncode, len(before), stale_files(good)) == (0, 17, set())

    for path in before:  # Otherwise one with the same counts would be left alone.
        path.write_text(path.read_text().replace("PAGE_FAULTS", "MINOR_FAULTS"))
    before = written()

    bad = session(*options, workers, "--tb=no", tests=OUTCOMES, env={**env, "BAD": 1})
    kept = {path for path, time in written().items() if time == before[path]}
    assert kept == {path for path in before if "test_passing" not in path.name}
    assert stale_files(bad) == kept
    assert {mark.with_suffix("") for mark in tmp_path.glob("saved/*.stale")} == kept


REFUSED = """
import pathlib

def test_not_limited(measure):
    measure(int, "TASK_CLOCK", warmup=0)

def test_no_folder(measure):
    measure(int, "PAGE_FAULTS", warmup=0)
    pathlib.Path("saved").touch()
"""


def test_a_refused_save_is_an_error_of_its_test(session, tmp_path):
    (tmp_path / "baseline").mkdir()
    done = session(*GATE, "--papikit-save=saved", "-n1", tests=REFUSED)
    assert (done.returncode, "2 errors" in done.stdout) == (1, True), done.stdout
    assert "test_it.py::test_not_limited cannot be a baseline: " in done.stdout
    assert "test_it.py::test_no_folder cannot be saved: " in done.stdout


RANDOM = """
import random

def test_draws(measure):
    drawn = []
    measure(lambda: drawn.append(random.random()), "PAGE_FAULTS")
    assert len(set(drawn)) == len(drawn) > 10
"""


def test_measure_leaves_random_alone(session):
    """A test written for release 1.0 may rely on a new key at each call."""
    done = session(tests=RANDOM)
    assert done.returncode == 0, done.stdout


POOL = """
import ctypes, concurrent.futures
work = ctypes.CDLL({library!r}).workload_run
pool = concurrent.futures.ThreadPoolExecutor(1)

def test_pool(benchmark):
    benchmark(lambda: pool.submit(work, b"touch", {pages}[0]).result())
"""


def test_a_pool_is_counted_or_else_told_of(session):
    flag, narrow = "--papikit-benchmarks", "--papikit-scope=Thread"
    pool = {"tests": POOL, "env": {"PAPIKIT_EVENTS": "PAGE_FAULTS"}}
    session(flag, narrow, "--papikit-save=baseline", pages=[5000], **pool)
    blind = session(flag, narrow, *GATE, pages=[5500], **pool)
    assert "test_it.py::test_pool is checked only in part" in blind.stdout
    assert (blind.returncode, "note: --papikit-scope" in blind.stdout) == (1, True)
    session(flag, "--papikit-save=baseline", pages=[5000], **pool)
    assert "1 passed in" in session(flag, *GATE, pages=[5000], **pool).stdout
    assert "grew past its limit" in session(flag, *GATE, pages=[5500], **pool).stdout
