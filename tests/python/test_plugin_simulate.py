"""--papikit-simulate, in each way that pytest is started. A simulated run takes seconds."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import PREFIX, ROOT, wait_until
from support.pytests import OUTSIDE_A_TEST, pytest_in

FLAG = "--papikit-simulate"
OF_1_0 = ROOT / "tests/samples/pytest-1.0"

TESTS = """
import os, pathlib, signal, time
import pytest

def test_simulated(measure):
    result = measure(lambda: sum(range(1000)))
    assert list(result) == os.environ.get("EXPECTED", "TOT_INS").split()
    assert result.quality("TOT_INS").value == "simulated"
    assert result.environment["hash_seed"] == os.environ.get("SEED", "0")

@pytest.mark.timeout(10, method="signal")
def test_own_events(measure):
    assert 250 < signal.getitimer(signal.ITIMER_REAL)[0] <= 300
    assert list(measure(int, "LD_INS", warmup=0, runs=1)) == ["LD_INS"]

def test_failing():
    print("printed by the test")
    assert False

def test_input():
    assert input() == "typed"

def test_path():
    import beside_the_caller

def test_waiting():
    pathlib.Path("waiting").touch()
    while True:  # A signal that comes just before a sleep does not end it.
        time.sleep(0.1)
"""
CONFTEST = 'open("conftest-runs", "a").write("x")'
MAIN = """
import sys, pytest
sys.path.append("extra")
print("before")
print("returned", int(pytest.main(sys.argv[1:], plugins=["no:cacheprovider"])))
"""


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "extra").mkdir()
    (tmp_path / "extra/beside_the_caller.py").touch()
    return tmp_path


def test_from_addopts_behind_a_shim(suite):
    """Beside it runs a suite of release 1.0, against the baseline that 1.0 simulated."""
    shims = suite / "shims"
    shims.mkdir()
    real = Path(sys.executable).with_name("pytest")
    (shims / "pytest").write_text(f'#!/bin/sh\nexec {real} "$@"\n')
    for name in ("python", "python3"):
        (shims / name).write_text("#!/bin/sh\nexit 99\n")
    for shim in shims.iterdir():
        shim.chmod(0o755)
    (suite / "pytest.ini").write_text(f"[pytest]\naddopts = {FLAG} --junitxml=junit.xml\n")
    shutil.copytree(OF_1_0, suite, dirs_exist_ok=True)

    done = pytest_in(
        suite,
        *("test_it.py", "suite.py", "-k", "simulated or own_events or failing or json"),
        *("--papikit-compare=simulated", "--papikit-fail-over=TOT_INS=200"),
        command=["pytest"],
        env={"PATH": f"{shims}:{os.environ['PATH']}", "PYTHONHASHSEED": "random"},
    )
    assert (done.returncode, done.stderr) == (pytest.ExitCode.TESTS_FAILED, "")
    assert done.stdout.count("test session starts") == 1
    assert "printed by the test" in done.stdout
    assert "2 failed, 2 passed" in done.stdout.splitlines()[-1]
    assert "take a new baseline, since the simulator was callgrind" in done.stdout
    assert (suite / "conftest-runs").read_text() == "x"
    totals = ElementTree.parse(suite / "junit.xml").find("testsuite").attrib
    assert (totals["tests"], totals["failures"]) == ("4", "2")


@pytest.mark.parametrize(
    "start", [["main.py"], pytest.param(["-m", "pytest"], marks=pytest.mark.long)]
)
def test_input_and_ctrl_c_reach_pytest(suite, start):
    if "-m" in start:  # which puts the current folder on the path
        (suite / "beside_the_caller.py").touch()
    env = {**os.environ, **OUTSIDE_A_TEST, "PYTHONHASHSEED": 7, "SEED": 7}
    with subprocess.Popen(
        [sys.executable, *start, FLAG, "-s", "-k", "not failing"],
        cwd=suite,
        env={name: str(value) for name, value in env.items() if value is not None},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as session:
        try:
            session.stdin.write("typed\n")
            session.stdin.flush()
            wait_until(lambda: (suite / "waiting").exists() or session.poll() is not None, "a test")
        finally:
            if session.poll() is None:
                os.killpg(session.pid, signal.SIGINT)
        output = session.communicate()[0]
    assert "4 passed" in output
    assert "KeyboardInterrupt" in output
    if start == ["main.py"]:
        lines = output.splitlines()
        assert (lines[0], lines[-1], session.returncode) == ("before", "returned 2", 0)
        assert not (suite / ".pytest_cache").exists()
    else:
        assert session.returncode == pytest.ExitCode.INTERRUPTED


@pytest.mark.long
def test_with_xdist(suite):
    done = pytest_in(suite, FLAG, "-n1", "-k", "simulated", "--papikit-save=saved")
    assert done.returncode == 0, done.stdout
    (saved,) = (json.loads(path.read_text()) for path in (suite / "saved").iterdir())
    assert saved["totals"]["TOT_INS"]["source"] == "valgrind"
    assert "test_it.py::test_simulated: TOT_INS" in done.stdout


@pytest.mark.long
@pytest.mark.parametrize(
    "prefix",
    [["papikit", "stat", "-w", "--simulate", "-e", "TOT_INS"], []],
    ids=["simulated", "native"],
)
def test_chosen_events_and_a_seed_that_is_not_fixed_yet(suite, prefix):
    env = {"PAPIKIT_EVENTS": "TOT_INS,BR_MSP", "EXPECTED": "TOT_INS BR_MSP"}
    command = *prefix, sys.executable, "-m", "pytest"
    done = pytest_in(suite, FLAG, "-k", "simulated", command=command, env=env)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.long
def test_an_interpreter_that_ignores_the_environment(suite):
    start = f"import sys; sys.path[:] = {sys.path!r}; import pytest; sys.exit(pytest.main())"
    command = sys.executable, "-I", "-c", start
    done = pytest_in(suite, FLAG, "-k", "simulated", command=command, env={"PYTHONHASHSEED": 5})
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_command_beside_the_interpreter_comes_first(suite):
    """A stand-in for the command shows which was found."""
    scripts = suite / "environment/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scripts.parent], check=True)
    env = {"PYTHONPATH": ":".join(sys.path), "PATH": "/nonexistent"}
    command = scripts / "python", "-m", "pytest"
    missing = pytest_in(suite, FLAG, command=command, env=env)
    assert missing.returncode == pytest.ExitCode.USAGE_ERROR
    assert f"not in {scripts} or on PATH" in missing.stderr
    assert pytest_in(suite, FLAG, "--collect-only", command=command, env=env).returncode == 0

    (scripts / "papikit").write_text('#!/bin/sh\necho "$@"; exit 42\n')
    (scripts / "papikit").chmod(0o755)
    found = pytest_in(suite, FLAG, command=command, env={**env, "PATH": PREFIX / "bin"})
    assert found.returncode == 42
    assert f"--simulate -- {scripts}/python " in found.stdout


def test_a_plugin_that_cannot_follow_is_refused(suite):
    start = f"import sys, pytest; sys.exit(pytest.main(['{FLAG}'], plugins=[object()]))"
    done = pytest_in(suite, command=[sys.executable, "-c", start])
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "the name of the plugin's module" in done.stderr
