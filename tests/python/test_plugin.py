"""The pytest plugin, in pytest runs of its own."""

import sys

import pytest

import papikit
from support import run, workload_library

TESTS = """
import ctypes, os, sys

def test_unmeasured():
    assert "papikit" not in sys.modules

def test_{name}(measure, tmp_path):
    work = ctypes.CDLL({library!r}).workload_run
    os.chdir(tmp_path)
    assert measure(lambda: work(b"touch", {pages}), {event!r}).runs == 10
    measure(lambda: work(b"touch", 500), {event!r}, name="a/b", runs=3)
"""
GATE = "--papikit-compare=baseline", "--papikit-fail-over=PAGE_FAULTS=2"


@pytest.fixture
def session(tmp_path):
    def session(*options, pages=1000, name="touch", event="PAGE_FAULTS"):
        tests = TESTS.format(library=str(workload_library()), pages=pages, name=name, event=event)
        (tmp_path / "test_it.py").write_text(tests)
        env = {"PYTEST_CURRENT_TEST": None, "PYTHONDONTWRITEBYTECODE": 1}
        return run(sys.executable, "-m", "pytest", *options, cwd=tmp_path, env=env, check=False)

    return session


def test_it_does_nothing_unless_used(session):
    done = session("-q", "-k", "unmeasured")
    assert done.returncode == 0
    assert "papikit" not in done.stdout


def test_a_baseline_gates_later_runs(session, tmp_path):
    def baseline():
        return sorted(papikit.load(path)["faults"] for path in (tmp_path / "baseline").iterdir())

    saved = session("--papikit-save=baseline")
    assert "test_it.py::test_touch: PAGE_FAULTS 1,000" in saved.stdout
    assert baseline() == [500, 1000]

    unchanged = session(*GATE, "-n1")
    assert unchanged.returncode == 0
    assert "test_touch::a/b: PAGE_FAULTS 500 (" in unchanged.stdout

    grown = session(*GATE, "--papikit-save=baseline", pages=1050)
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
