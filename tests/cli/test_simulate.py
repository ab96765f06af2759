"""Counts from the simulator."""

import shutil

import pytest

from support import PREFIX, c_program, machines, run
from support.results import count


def test_sets_samplers_and_regions_inside(stat):
    program = c_program("tests/cli/programs/simulated.c", "-lpapikit")
    first, second = (stat("--simulate", program) for _ in range(2))
    assert first.stdout == second.stdout
    assert 100000 <= count(first.result["regions"][0], "TOT_INS") <= 101000
    # The totals keep what the program's own sets have read and deleted.
    assert count(first.result, "TOT_INS") > 3 * 6000000


def test_whole_program_totals_need_no_permission(stat, subject):
    def instructions(n):
        done = stat("--simulate", "-e", "TOT_INS", subject, "loop", n, prefix=machines.seccomp())
        entry = done.result["totals"]["TOT_INS"]
        assert (entry["source"], entry["quality"]) == ("valgrind", "simulated")
        return entry["value"]

    assert instructions(3000000) - instructions(1000000) == 4000000


def test_status_passes_and_a_killed_process_is_not_a_zero(stat):
    assert stat("--simulate", "sh", "-c", "exit 3", check=False).returncode == 3
    done = stat("--simulate", "sh", "-c", "sh -c 'kill -9 $PPID'; :", check=False)
    assert (done.returncode, count(done.result, "TOT_INS")) == (-9, None)


def test_what_is_not_modelled_or_installed_is_refused():
    cycles = run("papikit", "stat", "--simulate", "-e", "TOT_CYC", "true", check=False)
    assert (cycles.returncode, "models only" in cycles.stderr) == (2, True)
    assert run("papikit", "stat", "--simulate", "no-such-command", check=False).returncode == 127
    command = [PREFIX / "bin/papikit", "stat", "--simulate", shutil.which("true")]
    assert "needs valgrind" in run(*command, env={"PATH": "/nowhere"}, check=False).stderr


@pytest.mark.parametrize(("job", "loops"), [("loop-then-fork", 1), ("loop-then-exec", 3)])
def test_work_before_a_fork_a_spawn_or_an_exec_counts_once(stat, subject, job, loops):
    def instructions(n):
        return count(stat("--simulate", subject, job, n).result, "TOT_INS")

    assert abs(instructions(3000000) - instructions(1000000) - loops * 4000000) < 1000


def test_a_fork_from_a_threaded_program_is_not_passed_off_as_right(stat, subject):
    entry = stat("--simulate", subject, "thread-then-fork", "100").result["totals"]["TOT_INS"]
    assert entry["quality"] == "estimated"
    assert "threads forked" in entry["reason"]
