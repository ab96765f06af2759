"""--hotspots on the real processor: stacks, threads, processes, and what gets in the way."""

import json
import os
import platform
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from support import c_program, first_on_library_path, machines, run
from support.mpi import LAUNCHERS
from support.results import count, note_figures, note_kinds
from support.stacks import (
    NOT_SAMPLED,
    assert_milliseconds,
    check_awkward_stacks,
    function,
    lost,
    stacks_of,
    under,
)

pytestmark = pytest.mark.skipif(
    not machines.perf_counts("page-faults:u"), reason="perf_event_open is denied here"
)
BY_FAULTS = ["-e", "PAGE_FAULTS", "--hotspots=page-faults"]
MS = 1_000_000
IS_X86 = platform.machine() == "x86_64"


@pytest.fixture
def sampled():
    return c_program("tests/cli/programs/sampled.c", "-fomit-frame-pointer")


def assert_three_to_one(result, light):
    assert under(result, "light;work") == pytest.approx(light, rel=0.1)
    assert under(result, "heavy;work") / under(result, "light;work") == pytest.approx(3, rel=0.1)


def test_three_to_one_by_faults(stat, sampled):
    done = stat(*BY_FAULTS, sampled, "split", 2000, "pages")
    assert_three_to_one(done.result, 2000)
    assert under(done.result, "^_start;.*;main;.*work") == under(done.result, "work")
    assert count(done.result) == pytest.approx(under(done.result, ".*"), rel=0.03)
    assert done.result["profile"]["quality"] == "estimated"
    assert re.search(r"(9\d|100)\.\d%.* work", done.stderr)


def test_three_to_one_by_time(stat, sampled):
    result = stat("--hotspots", sampled, "split", 150, "ms").result
    assert_milliseconds(result, {"light;work": 150, "heavy;work": 450})
    assert result["functions"][0]["name"] == "spin"


def test_work_that_a_timer_paces_is_sampled_at_every_phase(stat, sampled):
    result = stat("--hotspots", sampled, "paced", 400, "ms").result
    both = under(result, "first_quarter|rest_of_period")
    deviation = (0.25 * 0.75 * MS / both) ** 0.5
    assert under(result, "first_quarter") / both == pytest.approx(0.25, abs=5 * deviation)
    assert 5 * deviation < 0.25


@pytest.mark.parametrize("length", [31, 62])
def test_a_loop_as_long_as_the_period_is_sampled_at_every_place(stat, sampled, length):
    result = stat(*BY_FAULTS, sampled, "in-step", length, "pages").result
    assert result["profile"]["period"] == 31
    share = under(result, "first_third") / under(result, "first_third|other_thirds")
    assert share == pytest.approx(10 / 31, abs=0.05)
    assert "sampled-in-step" not in note_kinds(result)


def test_a_loop_in_step_with_one_of_the_two_periods_is_told(stat, sampled):
    """On one CPU, since each has a phase of its own."""
    one_cpu = "taskset", "-c", min(os.sched_getaffinity(0))
    result = stat(*BY_FAULTS, *one_cpu, sampled, "in-step", 53, "pages").result
    share = under(result, "first_third") / under(result, "first_third|other_thirds")
    assert 0.1 < share < 0.75
    assert note_figures(result, "sampled-in-step")["percent"] >= 100 * abs(share - 17 / 53) - 3


def test_threads_and_children_after_exec(load, sampled):
    run("papiex", "-n", "--json", "r.json", *BY_FAULTS, "env", sampled, "family", 2000, "pages")
    result = load("r.json")
    assert_three_to_one(result, 2000)
    assert under(result, "in_thread;heavy;work") == under(result, "heavy;work")
    assert under(result, "main;.*in_fork;light;work") == under(result, "light;work")
    assert under(result, r"\[cut short\];.*work") == 0


def test_short_lived_processes_keep_their_names(stat, sampled):
    script = f"for i in $(seq 40); do {sampled} split 100 pages; done"
    result = stat(*BY_FAULTS, "sh", "-c", script).result
    assert 0.85 * 16000 - lost(result) < under(result, "main;.*work") < 1.15 * 16000
    assert under(result, "main;.*work") == under(result, "work") > 0


def test_what_ends_before_its_first_sample_is_shown(stat):
    result = stat("--hotspots=PAGE_FAULTS", "sh", "-c", "for i in 1 2 3 4 5 6; do (:); done").result
    assert under(result, NOT_SAMPLED) > 0
    assert under(result, ".*") == count(result)


def test_repeated_runs_give_the_mean(stat, sampled):
    assert_three_to_one(
        stat(*BY_FAULTS, "--repeat", 3, sampled, "split", 2000, "pages").result, 2000
    )


def test_awkward_stacks_are_whole_or_marked(stat, sampled):
    done = stat(*BY_FAULTS, sampled, "awkward", 1000, "pages")
    check_awkward_stacks(done.result, 1000, through_signals=IS_X86)
    assert "begin at [cut short]" in done.stderr


def test_stacks_pass_through_the_vdso(stat, sampled):
    result = stat("--hotspots", sampled, "clock", 100, "ms").result
    in_vdso = [each["count"] for each in result["functions"] if each.get("module") == "[vdso]"]
    sampled_ns = under(result, ".*") - under(result, NOT_SAMPLED)
    assert max(in_vdso) > 0.2 * sampled_ns
    if IS_X86:  # Arm's may have no unwind tables.
        assert under(result, "main;read_clock") > 0.8 * sampled_ns


def test_recursion_makes_few_stacks(stat, sampled):
    result = stat("--hotspots", sampled, "branch", 26, "ms").result
    assert result["profile"]["samples"] > 27
    assert sum(path.endswith("branch") for path in stacks_of(result)) <= 27


def test_lost_samples_are_counted_and_shown(stat, sampled):
    done = stat(*BY_FAULTS, sampled, "unread", 20000, "pages")
    profile = done.result["profile"]
    due = count(done.result) / profile["period"]
    assert profile["lost_samples"] > 500
    assert profile["lost_samples"] + profile["samples"] == pytest.approx(due, rel=0.02)
    assert under(done.result, NOT_SAMPLED) == pytest.approx(
        60000 - under(done.result, "work"), rel=0.02
    )
    assert f"{profile['lost_samples']:,} lost" in done.stderr


@pytest.mark.parametrize("descendants", [False, True])
def test_attaching(stat, sampled, descendants):
    """Its file has been deleted by then, and its thread and child exist already."""
    Path("gone").write_bytes(sampled.read_bytes())
    Path("gone").chmod(0o700)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["./gone", "waiting", "2000", "pages"], **pipes) as running:
        running.stdout.readline()
        Path("gone").unlink()
        ask = f"printf xx >/proc/{running.pid}/fd/0; read -r _ </proc/{running.pid}/fd/1"
        flags = ["--descendants"] * descendants
        result = stat("--pid", running.pid, *flags, *BY_FAULTS, "sh", "-c", ask).result
    assert under(result, "when_told;heavy;work") == pytest.approx(6000, rel=0.1)
    assert under(result, "main;.*in_fork") == pytest.approx(2000 * descendants, rel=0.1)


def test_ranks_with_little_locked_memory(load, sampled):
    def lock_little():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (128 << 10, 128 << 10))

    measured = [*machines.unprivileged(), "papiex", "-f", "out", "--hotspots"]
    ranks = [*LAUNCHERS["mpich"], "-np", 4, *measured, sampled, "split", 25, "ms"]
    run(*ranks, preexec_fn=lock_little, timeout=120)
    run("papikit", "report", "out", "--json", "job.json")
    job = load("job.json")
    assert job.get("complete", True)
    assert_milliseconds(job, {"main;.*work": 400})


def test_kernel_time_is_shown_with_or_without_permission():
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=600"]
    for prefix in ([], machines.unprivileged()):
        done = run(*prefix, "papikit", "stat", "--json", "-", "--hotspots", *copy)
        result = json.loads(done.stdout)
        allowed = machines.perf_counts("page-faults:k", *prefix)
        name = "[kernel]" if allowed else "[not sampled]"
        missed = under(result, NOT_SAMPLED) if allowed else 0
        assert function(result, name)["self_count"] > 0.7 * (count(result, "TASK_CLOCK") - missed)
        assert ("time in the kernel" in done.stderr) != allowed


def test_denied_sampling_offers_the_simulator():
    done = run(*machines.seccomp(), "papiex", "--hotspots", "touch", "ran", check=False)
    assert done.returncode == 2
    assert "denied" in done.stderr
    assert "--simulate --hotspots" in done.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--hotspots=PAGE_FALTS", "PAGE_FAULTS"), ("--hotspots=", "empty"), ("--hotspots=a,b", "one")],
)
def test_a_bad_event_is_refused(flag, message):
    done = run("papikit", "stat", flag, "true", check=False)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_without_libdw_only_hotspots_are_refused(tmp_path):
    (tmp_path / "libdw.so.1").write_text("not a library")
    env = first_on_library_path(tmp_path)
    run("papikit", "stat", "true", env=env)
    done = run("papikit", "stat", "--hotspots", "true", env=env, check=False)
    assert done.returncode == 2
    assert "install libdw1" in done.stderr


def test_a_real_program_agrees_with_perf(stat):
    """Both sample the same run."""
    work = (
        "import json\nfor i in range(25): json.loads(json.dumps([{i: j / 7} for j in range(9000)]))"
    )
    record = [
        "perf",
        "record",
        "-q",
        "-o",
        "perf.data",
        "-N",
        "-B",
        "--buildid-mmap",  # Linux leaks our build-id flag into perf's records, which crashes it.
        "-e",
        "task-clock:u",
        "-c",
        997001,
        "--",
    ]
    result = stat("--hotspots", sys.executable, "-S", "-c", work, prefix=record).result
    comm = Path(sys.executable).name[:15]
    report = [
        "perf",
        "report",
        "-i",
        "perf.data",
        "--stdio",
        "-q",
        "--comms",
        comm,
        "-F",
        "sample,sym",
        "-t",
        "\t",
    ]
    rows = [
        line.split("\t")
        for line in run(*report, env={"DEBUGINFOD_URLS": ""}).stdout.splitlines()
        if line
    ]
    theirs = {name.split()[1]: int(samples) for samples, name in rows}
    named = [name for name in theirs if not name.startswith(("0x", "__")) and "." not in name]
    assert theirs[named[0]] > 5
    for name in named[:5]:
        # Unlike functions, hotspots keep inlined code in its holder, as perf does.
        own = [each for each in result["hotspots"] if each["function"] == name]
        samples = sum(each["samples"] for each in own)
        noise = 5 * (samples + theirs[name]) ** 0.5 + lost(result) / MS
        assert abs(samples - theirs[name]) <= noise, name
