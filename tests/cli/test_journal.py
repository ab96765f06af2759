"""No finished call is lost, however a program ends, and what cannot be kept is a gap."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import machines, run
from support.journals import (
    ROUTES,
    calls_in,
    calls_in_each_file,
    can_become_nobody,
    collect,
    collected,
    faults_of,
    gaps_in,
    journaled,
    regions_in,
    report,
)
from support.results import note_kinds

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def record(route, steps):
    return collect(route, journaled(), *steps.split())


@contextmanager
def waiting(route, steps, prefix=()):
    """Runs the program up to its step `wait`, and to its end after the block."""
    command = [*prefix, *ROUTES[route][0], journaled(), *steps.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() == b"waiting\n"
        yield program


def with_mount(mount, script):
    if run(*PRIVATE_MOUNTS, "sh", "-c", mount, check=False).returncode:
        pytest.skip(f"this fails here: {mount}")
    return run(*PRIVATE_MOUNTS, "sh", "-ec", f"{mount}\n{script}")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("ending", ["exit", "_exit", "sigkill", "sigterm", "crash", "exec /bin/sh"])
def test_every_ending_keeps_the_finished_calls(route, ending):
    result = record(route, f"calls work 7 threads 2 {ending}")
    assert calls_in(result) == {"work": 7, "request": 2}
    assert gaps_in(result) == []
    faults = faults_of(regions_in(result)["work"])
    assert (70 <= faults["value"] <= 73, faults["quality"]) == (True, "exact")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("ending", ["exit", "sigkill"])
def test_a_call_open_at_the_end_is_a_gap(route, ending):
    result = record(route, f"calls other 1 calls job 2 begin job calls step 3 {ending}")
    assert calls_in(result) == {"other": 1, "job": 2, "job/step": 3}
    assert (gaps_in(result), result["complete"]) == ([("call", "job", 1)], False)
    qualities = {path: faults_of(node)["quality"] for path, node in regions_in(result).items()}
    assert qualities == {"other": "exact", "job": "estimated", "job/step": "exact"}


@pytest.mark.parametrize("ending", ["exit", "sigkill"])
def test_an_open_call_that_got_no_region_is_a_gap(ending):
    result = record("file", f"calls work 1 begin {'x' * 2000} {ending}")
    assert gaps_in(result) == [("call", "", 1)]


@pytest.mark.parametrize("ending", ["exit", "sigkill"])
def test_a_call_that_waits_with_its_task_is_a_gap(ending):
    waits = "resume begin a begin b suspend"
    assert gaps_in(record("file", f"{waits} {ending}")) == [("call", "", 2)]
    result = record("file", f"{waits} resume end b end a suspend {ending}")
    assert (calls_in(result), gaps_in(result)) == ({"a": 1, "a/b": 1}, [])


@pytest.mark.parametrize("route", ROUTES)
def test_an_estimate_stays_one_after_a_death(route):
    regions = regions_in(record(route, "calls a 2 waited-call a calls b 1 sigkill"))
    waited, plain = faults_of(regions["a"]), faults_of(regions["b"])
    assert (waited["quality"], plain["quality"]) == ("estimated", "exact")
    assert ("may have waited" in waited["reason"], 30 <= waited["value"] <= 33) == (True, True)


def test_calls_whose_counters_were_lost_stay_a_gap_after_a_death():
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("only counters that have descriptors can be lost")
    steps = "calls a 2 begin a closefrom end a sigkill"
    result = collect("folder", journaled(), *steps.split(), env={"PAPIKIT_SOURCES": "perf"})
    assert (calls_in(result), gaps_in(result)) == ({"a": 2}, [("call", "a", 1)])
    assert "counters failed" in result["gaps"][0]["reason"]
    assert faults_of(regions_in(result)["a"])["quality"] == "estimated"


def test_calipers_survive_a_death_and_a_running_one_is_a_gap():
    passes = "start-caliper first stop-caliper " * 2
    result = record("stat", f"{passes} start-caliper second sigkill")
    assert calls_in(result) == {"first": 2, "second": 0}
    assert gaps_in(result) == [("call", "second", 1)]


def test_a_reset_leaves_a_running_caliper_running():
    steps = "begin a start-caliper c begin b calls gone 1 reset end b stop-caliper end a sigkill"
    result = record("stat", steps)
    assert (calls_in(result), gaps_in(result)) == ({"a": 1, "a/b": 1, "c": 1}, [])


@pytest.mark.parametrize(
    "steps",
    [
        "calls a 3 begin b calls c 2 discard d end b threads 70",
        "calls gone 3 threads 70 discard d begin b calls gone 2 reset calls c 1 end b threads 1",
        "calls gone 3 threads 2 configure TASK_CLOCK,MINOR_FAULTS calls a 1",
        "begin outer many 4100 end outer calls refused 2",
        "calls a 2 waited-call a calls a 1 waited-call b",
    ],
)
def test_a_dead_programs_journal_reads_as_its_own_last_result(steps, load):
    def by_thread(result):
        return {**result, "threads": sorted(result["threads"], key=lambda thread: thread["tid"])}

    def by_name(result):
        result["regions"].sort(key=lambda region: region["name"])
        return by_thread(result)

    from_journal = record("file", f"{steps} save own.json sigkill")
    if "gone" in steps:
        assert note_kinds(from_journal)[0] == "regions-reset"
        for key in ("notes", "note_kinds"):
            if len(from_journal[key]) > 1:
                del from_journal[key][0]
            else:
                del from_journal[key]
    assert by_name(from_journal) == by_name(json.loads(Path("own.json").read_text()))
    assert not [path for path in calls_in(from_journal) if "gone" in path]


def test_resets_and_short_threads_do_not_grow_the_journal():
    def size_after(rounds):
        record("file", "many 100 threads 70 reset " * rounds + "sigkill")
        return Path("out.json").stat().st_size

    assert size_after(6) == size_after(2)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("ending", ["exit", "sigkill"])
def test_exec_keeps_both_programs_calls(route, ending):
    again = f"exec {journaled()}"
    result = record(route, f"calls a 2 begin x {again} calls a 3 {again} calls b 1 {ending}")
    assert calls_in(result) == {"a": 5, "x": 0, "b": 1}
    assert gaps_in(result) == [("call", "x", 1)]
    if route == "papiex":
        assert [region["calls"] for region in result["threads"][0]["regions"]] == [5, 0, 1]


@pytest.mark.parametrize("route", ["stat", "folder"])
def test_a_forked_child_has_a_journal_of_its_own(route):
    result = record(route, "calls a 2 begin x fork calls b 3 sigkill parent end x calls a 1 _exit")
    assert (calls_in(result), gaps_in(result)) == ({"a": 3, "x": 1, "b": 3}, [])


def test_a_command_and_a_file_both_get_every_call():
    steps = ["many", 500, "sigkill"]
    result = collect("stat", journaled(), *steps, env={"PAPIKIT_OUTPUT": "own.json"})
    assert calls_in(result) == calls_in(report("own.json")) == {f"step {i}": 1 for i in range(500)}


def test_a_command_and_a_file_both_count_the_calls_before_an_exec_once():
    steps = ["calls", "a", 2, "exec", journaled(), "calls", "a", 3]
    result = collect("stat", journaled(), *steps, env={"PAPIKIT_OUTPUT": "own.json"})
    assert calls_in(result) == calls_in(report("own.json")) == {"a": 5}


@pytest.mark.parametrize("route", ["stat", "file"])
def test_calls_that_a_reset_took_are_noted(route):
    assert "regions-reset" in note_kinds(record(route, "calls gone 2 reset calls a 1"))
    assert "regions-reset" not in note_kinds(record(route, "reset configure PAGE_FAULTS calls a 1"))


def test_the_journal_holds_no_descriptor():
    with waiting("folder", "calls a 1 closefrom many 1000 wait") as program:
        targets = [os.readlink(path) for path in Path(f"/proc/{program.pid}/fd").iterdir()]
        assert not [target for target in targets if os.getcwd() in target]
        assert len(calls_in(collected("folder"))) == 1001


# ---- While the program runs ----


@pytest.mark.parametrize("route", ["file", "folder"])
def test_an_open_call_is_a_gap_only_once_its_program_is_dead(route):
    with waiting(route, "calls a 2 begin x wait") as program:
        running = collected(route)
        program.kill()
    assert (calls_in(running), gaps_in(running)) == ({"a": 2, "x": 0}, [])
    assert gaps_in(collected(route)) == [("call", "x", 1)]


def test_a_living_child_does_not_make_its_dead_parent_seem_alive():
    with waiting("folder", "begin x fork wait exit parent") as program:
        program.kill()
        program.wait()
        assert gaps_in(collected("folder")) == [("call", "x", 1)]


def test_a_running_program_is_recognised_on_overlayfs():
    mount = (
        "mkdir -p base out && mount -t tmpfs none base && mkdir base/l base/u base/w && "
        "mount -t overlay -o lowerdir=base/l,upperdir=base/u,workdir=base/w none out"
    )
    look = "shell 'papikit report out --json running.json'"
    with_mount(mount, f"PAPIKIT_OUTPUT=out/ {journaled()} calls a 2 begin x {look}")
    running = report("running.json")
    assert (calls_in(running), gaps_in(running)) == ({"a": 2, "x": 0}, [])


# ---- PAPIKIT_OUTPUT=FILE ----


def test_a_clean_exit_leaves_json_and_nothing_else(load):
    Path("real.json").write_text("old")
    Path("real.json").chmod(0o640)
    Path("out.json").symlink_to("real.json")
    record("file", "calls a 2")
    assert calls_in(load("real.json")) == {"a": 2}
    assert sorted(os.listdir()) == ["out.json", "real.json"]
    assert Path("real.json").stat().st_mode & 0o777 == 0o640


def test_a_stream_gets_only_the_json():
    done = run(journaled(), "calls", "a", 2, env={"PAPIKIT_OUTPUT": "/dev/stdout"})
    assert calls_in(json.loads(done.stdout)) == {"a": 2}


@pytest.mark.parametrize("earlier_ending", ["exit", "sigkill"])
def test_an_earlier_run_never_passes_for_this_one(earlier_ending):
    record("file", f"calls old 1 {earlier_ending}")
    assert calls_in(record("file", "calls new 1 sigkill")) == {"new": 1}
    run(*ROUTES["file"][0], journaled(), "fork", "calls", "child", 1, "exit", "parent")
    assert not Path("out.json").exists()
    assert calls_in_each_file() == [{"child": 1}]


def test_a_descendant_never_replaces_the_file():
    child = ["shell", f"{journaled()} calls child 2"]
    result = collect("file", journaled(), *child, "calls", "parent", 1, *child)
    assert calls_in(result) == {"parent": 1}
    assert calls_in_each_file() == [{"child": 2}] * 2


@pytest.mark.parametrize("ending", ["exit", "sigkill"])
@pytest.mark.parametrize("before", ["", "calls parent 1"])
def test_the_file_says_that_it_lacks_a_workers_calls(before, ending):
    Path("out.pid1.json").write_text("from an earlier run")
    os.utime("out.pid1.json", (0, 0))
    result = record("file", f"{before} fork calls job 3 _exit parent calls parent 1 {ending}")
    assert (gaps_in(result), result["complete"]) == ([("process", "", 1)], False)
    Path("out.pid1.json").unlink()
    assert calls_in_each_file() == [{"job": 3}]


def test_a_descendant_that_outlives_the_owner_does_not_replace_the_file():
    os.mkfifo("go")
    orphan = f"(read line <go; {journaled()} calls child 2) &"
    command = [*ROUTES["file"][0], journaled(), "calls", "parent", "1", "shell", orphan]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        program.wait()
        Path("go").write_text("\n")
        program.stdout.read()
    assert (calls_in(collected("file")), calls_in_each_file()) == ({"parent": 1}, [{"child": 2}])


def test_a_running_programs_file_is_not_taken_by_a_stranger():
    with waiting("file", "calls first 1 wait"):
        record("file", "calls second 1")
    assert (calls_in(collected("file")), calls_in_each_file()) == ({"first": 1}, [{"second": 1}])


# ---- What cannot be kept ----

SMALL_DISK = "mkdir -p disk && mount -t tmpfs -o size=256k none disk"


@pytest.mark.parametrize("output", ["disk/", "disk/out.json"])
def test_a_disk_that_fills_up_is_a_gap_and_no_signal(output):
    fill = "shell 'cat /dev/zero >disk/filler || true'"
    steps = f"calls a 2 {fill} many 3000 threads 40 calls a 3 _exit"
    script = f"PAPIKIT_OUTPUT={output} {journaled()} {steps}; papikit report {output} --json r.json"
    with_mount(SMALL_DISK, script)
    result = report("r.json")
    assert (calls_in(result)["a"], gaps_in(result)) == (5, [("process", "", 1)])
    assert "No space left" in result["gaps"][0]["reason"]


def test_a_disk_that_is_full_from_the_start_is_a_gap():
    program = f"{journaled()} calls a 2 _exit"
    script = f"""
        cat /dev/zero >disk/filler || true
        PAPIKIT_OUTPUT=disk/ {program}; papikit report disk --json folder.json
        TMPDIR=disk papikit stat --json stat.json {program}
    """
    with_mount(SMALL_DISK, script)
    for name in ("folder.json", "stat.json"):
        assert gaps_in(report(name)) == [("process", "", 1)]


def test_a_limit_on_file_size_does_not_kill_the_program():
    limited = ["prlimit", "--fsize=70000", journaled(), "many", 3000, "_exit"]
    run(*ROUTES["folder"][0], *limited)
    assert gaps_in(collected("folder")) == [("process", "", 1)]


def test_a_clean_exit_mends_a_journal_that_could_not_grow():
    away, back = ["shell", "mv out away"], ["shell", "mv away out"]
    result = collect("folder", journaled(), "calls", "a", 1, *away, "many", 1000, *back)
    assert (len(calls_in(result)), gaps_in(result)) == (1001, [])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("cut_off", ["setuid", "clearenv"])
def test_a_child_that_is_cut_off_is_a_gap(route, cut_off):
    if cut_off == "setuid" and not can_become_nobody():
        pytest.skip("setpriv cannot become another user")
    result = record(route, f"calls a 1 fork {cut_off} calls b 1 _exit parent")
    assert (calls_in(result), gaps_in(result)) == ({"a": 1}, [("process", "", 1)])
    assert faults_of(regions_in(result)["a"])["quality"] == "estimated"


@pytest.mark.parametrize("route", ["file", "folder"])
def test_a_child_that_is_cut_off_before_its_parent_has_a_journal(route):
    result = record(route, "fork clearenv calls b 1 _exit parent calls a 1 _exit")
    assert (calls_in(result), gaps_in(result)) == ({"a": 1}, [("process", "", 1)])


@pytest.mark.parametrize(("steps", "gaps"), [("calls a 1", 1), ("start-caliper c", 1), ("exit", 0)])
def test_a_program_started_with_no_environment_is_a_gap_if_it_records(steps, gaps):
    bare = ["env", "-i", f"LD_LIBRARY_PATH={os.environ['LD_LIBRARY_PATH']}", journaled()]
    assert gaps_in(collect("stat", *bare, *steps.split())) == [("process", "", 1)] * gaps


def test_dropping_privilege_after_the_first_region_loses_nothing():
    if not can_become_nobody():
        pytest.skip("setpriv cannot become another user")
    result = record("stat", "calls a 1 setuid calls a 2 calls b 1")
    assert (calls_in(result), gaps_in(result)) == ({"a": 3, "b": 1}, [])


def test_a_damaged_journal_is_a_gap_beside_the_others():
    record("folder", "calls victim 5 sigkill")
    (victim,) = Path("out").glob("*.journal")
    whole = victim.read_bytes()
    record("folder", "calls sound 1 sigkill")
    newer = whole[:8] + b"\x7f" + whole[9:]
    for damaged in (whole.replace(b"victim", b"victiM"), whole[:2000], whole[:20], newer):
        victim.write_bytes(damaged)
        result = collected("folder")
        assert (calls_in(result), gaps_in(result)) == ({"sound": 1}, [("process", "", 1)])
    assert "has version" in run("papikit", "report", victim, check=False).stderr


def test_a_file_in_a_commands_folder_that_cannot_be_read_is_a_gap():
    script = f"""
        cd $PAPIKIT_RUN_SPOOL; echo junk >regions.1.1.journal; : >regions.2.2.journal
        {journaled()} calls work 2 _exit
    """
    result = collect("stat", "sh", "-c", script)
    assert (calls_in(result), gaps_in(result)) == ({"work": 2}, [("process", "", 1)] * 2)


# ---- The journal's own faults ----


@pytest.mark.parametrize("sources", [None, "rusage"])
def test_faults_after_write_back_are_not_counted(sources):
    rounds = 20
    if int(run(journaled(), "fault-plainly", "plain", rounds).stdout) < rounds:
        pytest.skip("pages of this file system do not fault after write-back")
    steps = f"begin outer calls inner 1 end outer write-backs {rounds} _exit"
    done = run(*ROUTES["file"][0], journaled(), *steps.split(), env={"PAPIKIT_SOURCES": sources})
    regions = regions_in(collected("file"))
    # Each round has four writes to the journal, and each of those faults.
    assert 10 * rounds <= int(done.stdout) <= 10 * rounds + 5
    assert 10 * rounds + 10 <= faults_of(regions["outer/inner"])["value"] <= 10 * rounds + 13
    assert faults_of(regions["outer"])["self"] <= 5
