"""Regions never kill their program, vanish unnoticed or count twice."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import ROOT, run
from support.journals import (
    ROUTES,
    calls_in,
    calls_in_each_file,
    collect,
    collected,
    gaps_in,
    journaled,
)
from support.results import note_figures, note_kinds

NEW_PIDS = ["unshare", "--map-root-user", "--pid", "--fork"]


def record(route, steps):
    return collect(route, journaled(), *steps.split())


def journals():
    return sorted(Path("out").glob("*.journal"))


# ---- Limits on writing ----


@pytest.mark.parametrize("route", ["file", "folder"])
def test_a_limit_on_file_size_is_a_gap_after_a_clean_exit(route):
    run(*ROUTES[route][0], "prlimit", "--fsize=100000", journaled(), "many", 3000)
    assert gaps_in(collected(route)) == [("process", "", 1)]


@pytest.mark.parametrize("output", ["out/", "out.json", "/dev/stdout", "/proc/no/folder/"])
def test_a_program_that_may_write_nothing_survives(output):
    script = f"ulimit -f 0; exec {journaled()} calls a 1 >stdout 2>stderr"
    assert run("sh", "-c", script, env={"PAPIKIT_OUTPUT": output}, check=False).returncode == 0


def test_a_closed_pipe_does_not_kill_the_program():
    reader, writer = os.pipe()
    os.close(reader)
    command = ["env", "PAPIKIT_OUTPUT=/dev/stdout", journaled(), "calls", "a", "1"]
    assert subprocess.run(command, stdout=writer, stderr=writer, check=False).returncode == 0
    os.close(writer)


def test_a_save_past_the_limit_fails_and_keeps_the_old_file():
    Path("r.csv").write_text("old")
    saving = ["papikit", "report", ROOT / "tests/samples/version-1.json", "--csv", "r.csv"]
    done = run("prlimit", "--fsize=100", *saving, check=False)
    assert (done.returncode, "File too large" in done.stderr) == (2, True)
    assert (os.listdir(), Path("r.csv").read_text()) == (["r.csv"], "old")


# ---- One pid for several processes ----


@pytest.mark.parametrize("joiner", [";", "&"])
@pytest.mark.parametrize("owner", [[], NEW_PIDS], ids=["other-pid", "same-pid"])
def test_children_with_one_pid_keep_a_file_each(owner, joiner):
    if run(*NEW_PIDS, *NEW_PIDS, "true", check=False).returncode:
        pytest.skip("pid namespaces are not allowed here")
    child = " ".join([*NEW_PIDS, str(journaled())])
    children = "".join(f"{child} calls child {calls} {joiner}" for calls in (1, 10, 100)) + "wait"
    result = collect("file", *owner, journaled(), "shell", children, "calls", "parent", 1)
    assert (calls_in(result), gaps_in(result)) == ({"parent": 1}, [("process", "", 3)])
    assert sorted(calls["child"] for calls in calls_in_each_file()) == [1, 10, 100]


# ---- Removed and copied journals ----


@pytest.mark.parametrize("cleaner", ["find $TMPDIR -type f -delete", "rm $TMPDIR/*/*.journal"])
def test_a_journal_that_is_removed_during_a_command_is_a_gap(cleaner):
    script = f"{journaled()} calls a 10; {cleaner}; {journaled()} calls a 5"
    result = collect("stat", "sh", "-c", script)
    assert (calls_in(result), gaps_in(result)) == ({"a": 5}, [("process", "", 1)])


def test_removing_a_commands_folder_is_a_gap_only_if_it_had_journals():
    remove = "rm -r $PAPIKIT_RUN_SPOOL"
    assert gaps_in(collect("stat", "sh", "-c", remove)) == []
    assert not collect("stat", "sh", "-c", f"{journaled()} calls a 1; {remove}")["complete"]


def test_repeats_do_not_miss_each_others_journals(stat):
    result = stat("--repeat", 3, "-e", "PAGE_FAULTS", journaled(), "calls", "a", 2).result
    assert (calls_in(result), gaps_in(result)) == ({"a": 2}, [])


def test_a_journal_that_is_removed_from_a_folder_is_a_gap_until_the_list_goes():
    record("folder", "calls old 1")
    (old,) = journals()
    record("folder", "calls new 1")
    old.unlink()
    assert gaps_in(collected("folder")) == [("process", "", 1)]
    Path("out/journals.list").unlink()
    assert (calls_in(collected("folder")), gaps_in(collected("folder"))) == ({"new": 1}, [])


def test_copies_of_a_journal_count_once_and_the_latest_stands():
    stale = "cp out/*.journal stale"
    collect("folder", journaled(), "calls", "a", 4, "shell", stale, "calls", "a", 6)
    (original,) = journals()
    shutil.copy("stale", "out/regions.0.journal")
    shutil.copy(original, str(original).replace(".journal", " (1).journal"))
    for _ in range(2):
        result = collected("folder")
        assert (calls_in(result), gaps_in(result)) == ({"a": 10}, [])
        original.unlink(missing_ok=True)


# ---- What a reader is told ----


def test_a_folders_report_has_its_span_of_time():
    Path("out").mkdir()
    old = shutil.copy(ROOT / "tests/samples/of-1.1.journal", "out/regions.7.86400000000000.journal")
    os.utime(old, (86400, 86400))
    before = time.time()
    collect("folder", journaled(), "calls", "a", 1, "shell", "sleep 1.5", "calls", "a", 1)
    after = time.time()
    os.utime(next(path for path in journals() if path != Path(old)), (0, after + 1000))
    span = note_figures(collected("folder"), "time-span")
    assert (span["journals"], span["from_unix_s"]) == (2, 86400)
    assert int(before) + 1 <= span["to_unix_s"] <= after


KILLED_SERVICE = """
import os, sys, threading, time, papikit

def work():
    while time.thread_time() < 0.1:
        pass

sys.setprofile(lambda *event: None)
with papikit.region("request"):
    helper = threading.Thread(target=work)
    helper.start()
    helper.join()
os.kill(os.getpid(), 9)
"""


def test_a_killed_process_tells_of_other_threads_work_and_of_a_hook():
    result = collect("folder", sys.executable, "-c", KILLED_SERVICE)
    assert note_figures(result, "other-threads")["cpu_ns"] >= 90_000_000
    assert "hook-on" in note_kinds(result)
