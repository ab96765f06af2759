"""Work on other threads and in other processes: it is counted, or a note says that it is not."""

import contextlib
import os
import re
import subprocess

import pytest

from support import c_program, machines, run
from support.mpi import LAUNCHERS
from support.results import compare, count, thousands

FAULTS = ("-e", "PAGE_FAULTS")
ASK_BOTH_RANKS = "for r in 0 1; do printf x >go$r; read -r _ <done$r; done"


@pytest.fixture
def team():
    return c_program("tests/cli/programs/team.c", "-fopenmp", "-lpapikit")


@contextlib.contextmanager
def waiting_job(launcher, subject, pages):
    """The launcher's pid, with two ranks that each touch `pages` when they are asked."""
    names = ["go0", "go1", "done0", "done1"]
    for name in names:
        os.mkfifo(name)
    rank = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
    script = f"exec {subject} on-request {pages} <go{rank} >done{rank}"
    command = [*LAUNCHERS[launcher], "-np", "2", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as job, contextlib.ExitStack() as held:
        pipes = [held.enter_context(open(name, "r+b", buffering=0)) for name in names]
        for done in pipes[2:]:
            assert done.readline() == b"ready\n"
        yield job.pid


def test_regions_in_process_scope_count_an_openmp_team(stat, team):
    (region,) = stat(*FAULTS, team, "process").result["regions"]
    assert 20000 <= count(region) <= 20020
    assert region["totals"]["PAGE_FAULTS"]["quality"] == "exact"


def left_out_ms(result, option):
    pattern = rf"used (\d+) ms of processor time .*not counted: use {option}"
    return [
        int(found[1]) for note in result.get("notes", []) if (found := re.search(pattern, note))
    ]


def test_regions_note_the_team_that_they_leave_out(stat, team):
    result = stat(*FAULTS, team, "thread").result
    assert thousands(result["regions"]) == [5]
    (milliseconds,) = left_out_ms(result, "regions in the scope process")
    assert milliseconds >= 3 * 20


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_descendants_are_the_ranks_of_a_launcher(stat, subject, launcher):
    with waiting_job(launcher, subject, 20000) as pid:
        words = ["--pid", pid, *FAULTS, "sh", "-c", ASK_BOTH_RANKS]
        alone = stat(*words).result
        family = stat("--descendants", "--per-thread", *words).result
        contained = stat("--descendants", *words, prefix=machines.seccomp()).result
    assert thousands([alone, family, contained]) == [0, 40, 40]
    assert (family["descendants"], "descendants" in alone) == (True, False)
    assert "the scopes differ" in compare(alone, family).stderr
    assert sorted(thousands(family["processes"]))[-3:] == [0, 20, 20]
    assert [len(left_out_ms(each, "--descendants")) for each in (alone, family)] == [1, 0]


def test_descendants_need_a_pid():
    done = run("papiex", "--descendants", "true", check=False)
    assert done.returncode == 2
    assert "--descendants needs --pid" in done.stderr
