"""papikit_simulate(), and what the commands say of the simulator."""

import json
import platform
import shutil
from pathlib import Path

import pytest

from support import PREFIX, c_program, machines, run

NO_PMU = machines.NO_COUNTERS


@pytest.fixture
def program():
    Path("inner").mkdir()
    return c_program("tests/cli/programs/restarting.c", "-lpapikit")


@pytest.fixture
def carrying_the_core():
    """As a program from opam or Cabal, which has no prefix with the command in it."""
    Path("inner").mkdir()
    libraries = run("pkg-config", "--static", "--libs", "papikit").stdout.split()
    flags = PREFIX / "lib/libpapikit.a", "-Wl,--as-needed", *libraries
    return c_program("tests/cli/programs/restarting.c", *flags, name="restarting-static")


def test_a_restart_keeps_what_the_program_began_with(program, load):
    shutil.copy(program, "a program")
    env = {**NO_PMU, "PATH": "/nowhere", "PAPIEX_DEFAULT_ARGS": "-n -q", "PAPIKIT_OUTPUT": "r.json"}
    done = run("./a program", "", "a b", "-e", "é" * 9000, input="typed", env=env, check=False)
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout == f"buffered, with TWICE unset\nsimulated\n[][a b][-e][{'é' * 9000}]typed"
    (region,) = load("inner/r.json")["regions"]
    assert region["totals"]["TOT_INS"]["quality"] == "simulated"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x87's arithmetic loses precision")
def test_a_restart_warns_that_arithmetic_differs(program):
    done = run(program, env={**NO_PMU, "DIVIDE": 1}, check=False)
    assert (done.returncode, "`long double`" in done.stderr) == (7, True)


def test_it_does_nothing_where_the_hardware_counts(program, tmp_path):
    done = run(program, env=machines.mapped_presets(tmp_path), check=False)
    assert (done.returncode, done.stdout.split()[-1]) == (7, "exact")


def test_under_the_command(program, stat):
    simulated = stat("--simulate", "-e", "TOT_INS", program, check=False)
    assert (simulated.returncode, simulated.result["regions"][0]["name"]) == (7, "echo")
    native = stat(program, env=NO_PMU, check=False)
    assert (native.returncode, "give that command --simulate" in native.stderr) == (2, True)


def test_a_missing_command_and_a_restart_that_does_not_help(carrying_the_core):
    env = {**NO_PMU, "PATH": Path.cwd()}
    missing = run(carrying_the_core, env=env, check=False)
    assert (missing.returncode, "not on PATH" in missing.stderr) == (2, True)
    Path("papikit").write_text('#!/bin/sh\necho restart; shift 4; exec "$@"\n')
    Path("papikit").chmod(0o755)
    useless = run(carrying_the_core, env=env, check=False, timeout=60)
    assert (useless.returncode, useless.stdout.count("restart")) == (2, 1)


def test_the_simulator_is_advised_for_just_what_it_lists():
    def presets(*flags, prefix=()):
        rows = json.loads(run(*prefix, "papikit", "list", "--json", *flags).stdout)
        return [row for row in rows if not row["native"] and row["source"] != "rusage"]

    listed = {row["name"] for row in presets("--simulate") if row["source"] == "valgrind"}
    assert {"TOT_INS", "TOT_CYC", "TLB_DM"} < listed
    assert "CA_SNP" not in listed
    refused = presets("--all", "_", prefix=machines.seccomp())
    for advice in "--simulate", "simulate()":
        assert {row["name"] for row in refused if advice in row["reason"]} == listed
    for flags in ["-K", "-e", "TOT_INS"], ["--hotspots=PAGE_FAULTS"], ["--hotspots=CA_SNP"]:
        done = run(*machines.seccomp(), "papikit", "stat", *flags, "true", check=False)
        assert (done.returncode, "simulate" in done.stderr) == (2, False), done.stderr


def test_the_doctor_under_the_simulator():
    done = run("papikit", "doctor", "--simulate", "--json", env=NO_PMU)
    report = json.loads(done.stdout)
    assert (report["checks"][0]["source"], done.stderr) == ("valgrind", "")
    assert report["presets_counting"] > 70
