"""Installing the simulator: anywhere, against the newest valgrind, and not at all."""

import json
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, c_program, run, skip_outside_ci

NEWEST = BUILD / "conda/valgrind"
NO_VALGRIND = {"PATH": "/nowhere"}


def installed(prefix):
    run("cmake", "--install", BUILD / "cmake", "--prefix", prefix)
    return prefix / "bin/papikit", prefix / "lib/papikit/simulator"


def test_it_needs_no_valgrind_on_the_path(tmp_path):
    papikit, _ = installed(tmp_path / "a prefix")
    command = papikit, "stat", "--simulate", "--per-thread", "/bin/sh", "-c", "/bin/echo ran; :"
    done = run(*command, env=NO_VALGRIND)
    assert (done.stdout, "across 2 threads" in done.stderr) == ("ran\n", True)
    assert "preload" not in done.stderr


@pytest.mark.long
def test_against_the_newest_valgrind(tmp_path):
    if not (NEWEST / ".complete").exists():
        skip_outside_ci("the newest valgrind comes from conda-forge, which needs micromamba")
    papikit, folder = installed(tmp_path / "prefix")
    shutil.rmtree(folder)
    build = tmp_path / "build"
    flags = f"-DVALGRIND_DIR={NEWEST}", "-DCMAKE_INSTALL_LIBDIR=lib"
    run("cmake", "-S", ROOT, "-B", build, *flags)
    run("cmake", "--build", build, "--target", "papikit-simulator")
    run("cmake", "--install", build / "core/simulator", "--prefix", tmp_path / "prefix")

    inside = c_program("tests/cli/programs/simulated.c", "-lpapikit")
    for job in ("instructions", "forward-branches", "scopes", "late-models", "resume"):
        done = run(papikit, "stat", "--simulate", "-e", "TOT_INS", "--json", "-", inside, job)
    version = json.loads(done.stdout)["environment"]["valgrind"]
    words = "--simulate", "--hotspots", "-e", "TOT_INS", "--json", "-", inside, "instructions"
    profiled = json.loads(run(papikit, "stat", *words).stdout)
    own_counts = sum(function["self_count"] for function in profiled["functions"])
    assert (profiled["complete"], own_counts) == (True, profiled["totals"]["TOT_INS"]["value"])
    habits = c_program("tests/cli/programs/native_habits.c", "-lpapikit")
    jobs = "limits", "short-name", "from-memory", "sbrk", "spawn", "new-calls", "file-lock"
    for job in (*jobs, "spawn-fifo", "stop", "no-replace", "probe"):
        limits = "prlimit", "--nofile=100:1000"
        done = run(
            *limits, papikit, "stat", "--simulate", "-e", "TOT_INS", habits, job, cwd=tmp_path
        )
        assert done.stdout == run(*limits, habits, job, cwd=tmp_path).stdout
    counters = c_program("tests/cli/programs/own_counters.c", "-static")
    scenes = "groups", "software", "at_exec", "traced", "descriptors", "overflow"
    run(papikit, "stat", "--simulate", "-e", "TOT_INS", counters, *scenes)
    spinners = c_program("tests/cli/programs/spinners.c", "-static")
    done = run(papikit, "stat", "--simulate", "-e", "TOT_INS", "--json", "-", spinners, "sleep")
    assert json.loads(done.stdout)["totals"]["TOT_INS"]["value"] < 10100000
    clocks = c_program("tests/cli/programs/clocks.c", "-static")
    for scene in ("reads", "sleeping-threads"):
        run(papikit, "stat", "--simulate", "--clock", "TOT_INS", "-e", "TOT_INS", clocks, scene)
    privileged = Path(shutil.copy("/bin/echo", tmp_path))
    privileged.chmod(0o2755)
    done = run(papikit, "stat", "--simulate", "sh", "-c", f"{privileged} ran; :")
    assert (done.stdout, "ran outside the simulator" in done.stderr) == ("ran\n", True)
    assert list(NEWEST.glob(f"conda-meta/valgrind-{version}.*"))


def test_without_valgrinds_development_files(tmp_path):
    hidden = {"PKG_CONFIG_LIBDIR": tmp_path, "PKG_CONFIG_PATH": None}
    configured = run("cmake", "-S", ROOT, "-B", tmp_path / "build", env=hidden)
    assert "Building without --simulate" in configured.stderr
    targets = run("cmake", "--build", tmp_path / "build", "--target", "help").stdout
    assert ("papikit_command" in targets, "simulator" in targets) == (True, False)

    papikit, folder = installed(tmp_path / "prefix")
    shutil.rmtree(folder)
    refused = run(papikit, "stat", "--simulate", "true", check=False)
    assert (refused.returncode, "valgrind-tools-devel" in refused.stderr) == (2, True)
    run(papikit, "stat", "true")
