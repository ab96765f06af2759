"""Programs that the kernel stops counting at their exec, and those not to be taken for one."""

import os
import subprocess
from pathlib import Path

import pytest

from support import machines, run
from support.journals import collect, gaps_in, journaled
from support.results import count

FAULTS = ("-e", "PAGE_FAULTS")
STARTUP = 600  # the most faults that a shell and a few programs take to start
EVERYONE = pytest.mark.parametrize("user", [list, machines.unprivileged], ids=["self", "nobody"])
OTHER_ID = "65533"


@pytest.fixture(autouse=True)
def few_cpus():
    """Execs are checked only on so many CPUs."""
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("perf_event_open is denied here")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:2])
    yield
    os.sched_setaffinity(0, allowed)


def install_set_id(subject, mode="2755"):
    if os.geteuid() != 0:
        pytest.skip("giving a program to another user or group needs root")
    nosuid = os.statvfs(".").f_flag & os.ST_NOSUID
    if nosuid or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("set-user-id and set-group-id have no effect here")
    owner = ("-o", OTHER_ID, "-g", OTHER_ID)
    if run("install", "-m", mode, *owner, subject, "privileged", check=False).returncode:
        pytest.skip("a program cannot be given to another user here")
    return "./privileged"


def quality(result):
    return result["totals"]["PAGE_FAULTS"]["quality"]


def assert_lost(result, processes, expected_quality="estimated"):
    (gap,) = result["gaps"]
    assert (gap["what"], gap["where"], gap["count"]) == ("process", "totals", processes)
    assert "set-group-id" in gap["reason"]
    assert (result["complete"], quality(result)) == (False, expected_quality)


def assert_whole(result):
    assert (result["complete"], quality(result)) == (True, "exact")
    assert not result.get("gaps")


def unchecked(result):
    return [note for note in result.get("notes", []) if "gained privilege" in note]


@EVERYONE
@pytest.mark.parametrize("mode", ["2755", "4755"])
@pytest.mark.parametrize("before", [0, 30000])
def test_a_set_id_child_is_a_gap(stat, subject, user, mode, before):
    script = f"{subject} touch {before}; {install_set_id(subject, mode)} touch 50000; :"
    done = stat(*FAULTS, "sh", "-c", script, prefix=user())
    assert_lost(done.result, 1)
    assert before <= count(done.result) <= before + STARTUP
    assert "`privileged`" in done.stderr


@pytest.mark.parametrize("route", ["file", "folder"])
@pytest.mark.parametrize("ending", ["exit", "sigkill"])
def test_a_set_id_child_in_a_region_stays_a_gap_in_the_journal(subject, route, ending):
    launch = ["shell", f"{install_set_id(subject)} touch 5000"]
    result = collect(route, journaled(), "whole-process", "begin", "a", *launch, "end", "a", ending)
    assert (gaps_in(result), result["complete"]) == ([("process", "", 1)], False)
    assert [quality(result), quality(result["regions"][0])] == ["estimated"] * 2


@EVERYONE
def test_a_privileged_program_is_not_counted_and_is_one_gap(stat, subject, user):
    result = stat(*FAULTS, install_set_id(subject), "touch", "5000", prefix=user()).result
    assert_lost(result, 1, "not-counted")
    assert count(result) is None


def test_a_set_id_script_gains_nothing_and_is_counted(stat, subject):
    Path("script").write_text(f"#!/bin/sh\n{subject} touch 5000\n")
    result = stat(*FAULTS, install_set_id("script")).result
    assert_whole(result)
    assert 5000 <= count(result) <= 5000 + STARTUP


@EVERYONE
def test_a_privileged_program_is_one_gap_where_execs_cannot_be_checked(stat, subject, user):
    scarce = [*user(), "prlimit", "--nofile=12"]
    result = stat(*FAULTS, install_set_id(subject), "touch", "1", prefix=scarce).result
    assert unchecked(result)
    assert_lost(result, 1, "not-counted")


def test_the_gate_refuses_a_result_that_lost_a_child(stat, subject):
    for name, program in [("before", subject), ("after", install_set_id(subject))]:
        stat(*FAULTS, "sh", "-c", f"{subject} touch 30000; {program} touch 50000; :")
        Path("stat.json").rename(f"{name}.json")
    gate = ("papikit", "compare", "--fail-over", "PAGE_FAULTS=2%", "before.json")
    assert run(*gate, "before.json", check=False).returncode == 0
    assert run(*gate, "after.json", check=False).returncode == 2


def test_losses_add_up_over_repeats(stat, subject):
    script = f"{install_set_id(subject)} touch 1; :"
    assert_lost(stat("--repeat", "3", *FAULTS, "sh", "-c", script).result, 3)


def test_rusage_still_counts_a_privileged_child(stat, subject):
    program = install_set_id(subject)
    for command in ([program, "touch", "5000"], ["sh", "-c", f"{program} touch 5000; :"]):
        result = stat(*FAULTS, *command, env={"PAPIKIT_SOURCES": "rusage"}).result
        assert_whole(result)
        assert 5000 <= count(result) <= 5000 + STARTUP


@pytest.mark.parametrize("driverless", [False, True])
def test_papiex_records_the_gap(subject, load, driverless):
    command = f"sh -c '{install_set_id(subject)} touch 5000; :'"
    papiex = ["papiex", "-f", "out", *FAULTS]
    start = run(*papiex, "-s").stdout if driverless else " ".join(papiex)
    run("sh", "-c", f"{start} {command}; :")
    (saved,) = Path("out").glob("*/result.json")
    assert [gap["count"] for gap in load(saved)["gaps"] if gap["where"] == "totals"] == [1]


@EVERYONE
def test_attaching_by_pid(stat, subject, user):
    script = f"echo; read -r _; {install_set_id(subject)} touch 5000; echo >&2; read -r _"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*user(), "sh", "-c", script], **pipes) as running:
        running.stdout.readline()
        ask = f"echo >/proc/{running.pid}/fd/0; read -r _ </proc/{running.pid}/fd/2"
        done = stat("--pid", running.pid, *FAULTS, "sh", "-c", ask, prefix=user())
    assert_lost(done.result, 1)


def repeated(times, command):
    return f"(i=0; while [ $((i += 1)) -le {times} ]; do {command}; done)"


def test_each_loss_is_found_among_thousands_of_launches(stat, subject):
    ordinary = repeated(1000, "/bin/true")
    lost = repeated(300, f"{install_set_id(subject)} touch 1")
    result = stat(*FAULTS, "sh", "-c", f"{ordinary} & {lost} & {ordinary}; wait").result
    assert_lost(result, 300)
    assert not unchecked(result)


@EVERYONE
@pytest.mark.parametrize(
    ("script", "least"),
    [
        ("{subject} short-threads 5000", 15000),
        ("{subject} processes", 15000),
        ("{subject} touch 100000; :", 100000),
        ("{subject} populate 100000; :", 0),
        ("{subject} kill; ./missing; :", 3000),
        (f"{repeated(1000, '/bin/true')} & {repeated(1000, '/bin/true')}; wait", 20000),
    ],
    ids=["threads", "processes", "big-exit", "populate", "killed", "launches"],
)
def test_ordinary_programs_stay_exact_and_complete(stat, subject, user, script, least):
    result = stat(*FAULTS, "sh", "-c", script.format(subject=subject), prefix=user()).result
    assert_whole(result)
    assert not unchecked(result)
    assert count(result) >= least


def test_a_stopped_supervisor_accuses_nobody_and_says_so(stat):
    script = f"kill -STOP $PPID; {repeated(1500, '/bin/true')}; kill -CONT $PPID"
    result = stat(*FAULTS, "sh", "-c", script).result
    assert_whole(result)
    assert len(unchecked(result)) == 1


@EVERYONE
def test_processor_time_shows_a_loss_where_execs_cannot_be_checked(stat, subject, user):
    if len(cpus := sorted(os.sched_getaffinity(0))) < 2:
        pytest.skip("there is only one CPU")
    watched, unwatched = (["taskset", "-c", str(cpu)] for cpu in cpus)
    privileged = install_set_id(subject)
    for script, lost in [
        (f"{subject} loop 1000000000", False),
        (f"{subject} populate 100000", False),
        (f"{privileged} loop 1000000000", True),
        (f"{subject} touch 30000; {privileged} touch 70000", True),
    ]:
        command = [*unwatched, "sh", "-c", f"{script}; :"]
        result = stat(*FAULTS, *command, prefix=[*user(), *watched]).result
        assert len(unchecked(result)) == 1
        assert result["complete"] != lost
