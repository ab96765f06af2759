"""Threads and processes, result folders, calipers, and measuring without the driver."""

import csv
import os
import re
import shlex
import socket
import statistics
from pathlib import Path

import pytest

from support import LONG_STRESS, PREFIX, c_program, machines, run
from support.results import count, note_figures, note_kinds, thousands

FAULTS = ("-e", "PAGE_FAULTS")


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def instrumented():
    flags = shlex.split(run("papiex-config", "--cflags", "--libs").stdout)
    return c_program("tests/cli/programs/instrumented.c", *flags, "-lpapi")


@pytest.mark.parametrize("machine", [list, machines.seccomp, machines.unprivileged])
@pytest.mark.parametrize(("job", "expected"), [("threads", [0, 1, 2, 3]), ("openmp", [1] * 4)])
def test_each_thread(stat, subject, machine, job, expected):
    done = stat("--per-thread", *FAULTS, subject, job, prefix=machine())
    assert thousands(done.result["threads"]) == expected
    counts = [count(thread) for thread in done.result["threads"]]
    mean = statistics.mean(counts)
    row = re.search(r"across 4 threads\n.*\n +PAGE_FAULTS(.*)%", done.stderr)[1]
    shown = [float(cell) for cell in row.replace(",", "").split()]
    assert shown[:4] == pytest.approx([sum(counts), min(counts), max(counts), mean], abs=0.5)
    assert shown[4] == pytest.approx(100 * statistics.stdev(counts) / mean, abs=0.06)


def test_fork_vfork_spawn_system_and_exec(subject, load):
    run("papiex", "-o", "out", *FAULTS, subject, "processes")
    assert thousands(load("out/result.json")["processes"]) == [5, 1, 2, 3, 4]
    assert re.search(r"PAGE_FAULTS +4,\d{3}", Path("out/task_4.summary").read_text())


@pytest.mark.stress
def test_no_short_thread_is_lost(subject):
    threads = 10000 if LONG_STRESS else 1000
    limit = ["bash", "-c", 'ulimit -n 64; exec "$@"', "bash"]
    done = run(*limit, "papiex", "-n", *FAULTS, subject, "short-threads", threads)
    assert f"across {threads + 1:,} threads" in done.stderr
    assert re.search(r"PAGE_FAULTS +[\d,]+ +3 ", done.stderr)


def test_threads_past_the_limit_on_descriptors_are_numbered(stat, subject):
    limit = ["bash", "-c", 'ulimit -n 256; exec "$@"', "bash"]
    result = stat("--per-thread", subject, "crowd", 500, prefix=limit).result
    missing = note_figures(result, "threads-missing")["threads"]
    assert len(result["threads"]) + missing == 501
    assert "threads-short" not in note_kinds(result)


def test_threads_that_preloading_does_not_reach_are_numbered(stat, subject):
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("perf_event_open is denied here")
    result = stat("--per-thread", "env", "-i", subject, "threads").result
    assert (len(result["threads"]), note_figures(result, "threads-missing")) == (1, {"threads": 3})
    for job in ["processes"], ["short-threads", 500]:
        kinds = note_kinds(stat("--per-thread", subject, *job).result)
        assert not {"threads-missing", "threads-short"} & set(kinds)


def test_the_context_switches_that_following_threads_adds_are_not_called_exact(stat):
    def qualities(*flags):
        result = stat(*flags, "-e", "CONTEXT_SWITCHES", *FAULTS, "true").result
        parts = [result, *result.get("threads", []), *result.get("processes", [])]
        return {tuple(value["quality"] for value in part["totals"].values()) for part in parts}

    assert qualities() == {("exact", "exact")}
    assert qualities("--per-thread") == {("estimated", "exact")}


def test_the_folder_and_its_files(subject):
    script = 'echo $$; mkdir -p "a/b/my_programs-subject.papiex.$(uname -n).$$"; exec "$@"'
    done = run("sh", "-c", script, "sh", "papiex", "-f", "a/b", "-pmy_", subject, "threads")
    taken = Path(f"a/b/my_{subject.name}.papiex.{socket.gethostname()}.{done.stdout.strip()}")
    folder = Path(f"{taken}.1")
    threads = [f"task_0/thread_{number}.summary" for number in range(4)]
    assert tree(folder) == ["result.json", "task_0.summary", *threads]
    assert tree(taken) == []
    assert re.search(r"PAGE_FAULTS +2,0\d\d", (folder / threads[2]).read_text())
    assert "across 4 threads" in run("papikit", "report", folder).stdout


def test_output_flags(subject):
    assert "across" not in run("papiex", "-n", "--no-summary", subject, "threads").stderr
    assert "debug: thread" in run("papiex", "-nd", "true").stderr
    assert run("papiex", "-w", "-o", "one.txt", subject, "touch", "1000").stderr == ""
    assert os.listdir() == ["one.txt"]
    assert re.search(r"PAGE_FAULTS +1,\d{3}", Path("one.txt").read_text())


def test_calipers_and_regions_appear(stat, instrumented):
    done = stat("--per-thread", *FAULTS, instrumented)
    regions = {region["name"]: region for region in done.result["regions"]}
    assert [(name, region["calls"]) for name, region in regions.items()] == [
        ("first", 6),
        ("point 2", 6),
        ("solve", 1),
    ]
    for name, pages in [("first", 1800), ("point 2", 3600), ("solve", 500)]:
        assert pages <= count(regions[name]) <= pages + 20
    assert 1800 <= count(done.result["threads"][1]["regions"][1]) <= 1810
    assert "caliper 0 was ignored" in done.stderr
    assert done.stdout == "1000 -1\n"


def test_outside_the_command_calipers_do_nothing(instrumented, load):
    assert run(instrumented, env={"PAPIKIT_OUTPUT": "own.json"}).stderr == ""
    assert [region["name"] for region in load("own.json")["regions"]] == ["solve"]


def test_a_program_keeps_libpapi_to_itself(instrumented):
    machines.need_libpapi()
    ours, raw = run("papiex", "-n", *FAULTS, instrumented, "libpapi").stdout.split()
    assert int(ours) == 1000
    assert 700 <= int(raw) <= 705


def test_regions_and_calipers_survive_a_crash(stat, instrumented):
    done = stat(instrumented, "crash", check=False)
    assert [region["calls"] for region in done.result["regions"]] == [6, 6, 1]


def test_papiex_config():
    assert run("papiex-config", "--prefix").stdout == f"{PREFIX.resolve()}\n"
    assert run("papiex-config", "--bad", check=False).returncode == 2


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_measuring_without_the_driver(subject, load, shell):
    folder = "it's $(touch hacked) `touch hacked`\n; x"
    lines = run("papiex", "-s", "-f", folder, *FAULTS).stdout
    assert os.listdir() == []
    done = run(shell, "-c", f"{lines} {subject} threads; echo $?")
    (result,) = Path(folder).glob("*/result.json")
    assert thousands(load(result)["threads"]) == [0, 1, 2, 3]
    assert "loading-missed" in note_kinds(load(result))
    assert (done.stdout, os.listdir()) == ("0\n", [folder])
    assert "across 4 threads" in done.stderr


def test_mpip_is_preloaded_with_its_options(subject):
    stand_in = c_program("tests/cli/programs/mpip_stand_in.c", "-shared", "-fPIC")
    Path("mpi P/lib").mkdir(parents=True)
    Path("mpi P/lib/libmpiP.so").write_bytes(stand_in.read_bytes())
    done = run("papiex", "-n", "-M-k 2", subject, "touch", "1", env={"MPIP_DIR": "mpi P"})
    assert done.stdout == "mpiP options: -k 2\n"


def test_an_exact_path_is_used_even_for_a_stream_or_an_old_file(subject):
    Path("old.txt").write_text("stale")
    run("papiex", "-o", "old.txt", subject, "threads")
    assert "across 4 threads" in Path("old.txt").read_text()
    run("sh", "-c", "{ papiex -w -o /dev/stdout seq 1000; echo last; } >log")
    lines = Path("log").read_text().splitlines()
    assert (lines[999], lines[1000][:9], lines[-1]) == ("1000", "seq 1000:", "last")


@pytest.mark.parametrize("folder", ["out", "the run, again"])
def test_mpip_reports_into_the_result_folder(subject, folder):
    stand_in = c_program("tests/cli/programs/mpip_stand_in.c", "-shared", "-fPIC")
    Path("lib").mkdir()
    Path("lib/libmpiP.so").write_bytes(stand_in.read_bytes())
    env = {"MPIP_DIR": ".", "MPIP": "-k 2"}
    done = run("papiex", "-M", "-f", folder, subject, "touch", "1", env=env)
    assert done.stdout.endswith(" -k 2\n")
    assert len(list(Path(folder).glob("*.papiex.*/report.mpiP"))) == 1


def test_flags_that_turn_off_what_we_lack_are_accepted(stat, subject):
    flags = "mpi-prof", "io-prof", "threadsync-prof", "mpi-gather", "ld-path", "compat-check"
    flags = [*(f"--no-{flag}" for flag in flags), "--use-papi-presets", "--classic"]
    assert thousands([stat(*flags, *FAULTS, subject, "touch", 2000).result]) == [2]


@pytest.mark.parametrize(
    "flag", ["-G", "--gnu", "-Q", "-Qloop", "--pathscale=all", "-Ecore.spec", "--spec=core.spec"]
)
def test_flags_that_ask_for_what_we_lack_are_refused_by_name(flag):
    done = run("papiex", flag, "touch", "ran", check=False)
    assert (done.returncode, os.listdir()) == (2, [])
    assert (flag.split("=")[0] if flag[1] == "-" else flag[:2]) in done.stderr.split(":")[1]


def test_csv_instead_of_text(subject):
    run("papiex", "-w", "--csv-output", "-o", "out", *FAULTS, subject, "threads")
    threads = [f"task_0/thread_{number}.csv" for number in range(4)]
    assert tree(Path("out")) == ["result.json", "task_0.csv", *threads]
    (row,) = csv.DictReader(Path("out", threads[2]).read_text().splitlines())
    assert int(row["value"]) // 1000 == 2
    done = run("papiex", "-n", "--csv-output", *FAULTS, subject, "touch", 3000)
    assert int(next(csv.DictReader(done.stderr.splitlines()))["value"]) // 1000 == 3


@pytest.mark.parametrize(
    "line",
    ["stat --cs - true", "stat --rep=2 true", "stat --per true", "list x --js", "doctor --v"],
)
def test_a_flag_cannot_be_abbreviated(line):
    done = run("papikit", *line.split(), check=False)
    assert (done.returncode, done.stdout, "unknown flag --" in done.stderr) == (2, "", True)
