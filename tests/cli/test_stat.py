"""Totals, and leaving the program undisturbed."""

import csv
import os
import pty
import re
import signal
import statistics
import subprocess
from pathlib import Path

import pytest

from support import c_program, machines, run
from support.results import count, thousands

FAULTS = ("-e", "PAGE_FAULTS")


def need_perf():
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("perf_event_open is denied here")


@pytest.mark.parametrize("machine", [list, machines.seccomp, machines.unprivileged])
def test_totals_have_every_thread_and_descendant(stat, subject, machine):
    done = stat("sh", "-c", f"{subject} threads; {subject} touch 4000", prefix=machine())
    assert 10000 <= count(done.result) <= 10500
    assert done.result["totals"]["PAGE_FAULTS"]["quality"] == "exact"
    assert f"{count(done.result):,}" in done.stderr
    assert "CPUs utilized" in done.stderr
    assert ("seccomp" in done.stderr) == (machine is machines.seccomp)


def test_page_faults_agree_with_perf_stat(stat, subject):
    need_perf()
    report = run("perf", "stat", "-x,", "-e", "page-faults:u", subject, "threads").stderr
    theirs = int(report.split(",")[0])
    assert count(stat(*FAULTS, subject, "threads").result) == pytest.approx(theirs, rel=0.01)


def test_a_static_program_gets_totals_and_says_why_no_more(stat):
    static = c_program("tests/cli/programs/subject.c", "-static", "-fopenmp", name="cli-static")
    done = stat("--per-thread", "-x", static, "threads")
    assert thousands([done.result]) == [6]
    assert "threads" not in done.result
    assert "preloading did not reach" in done.stderr
    assert list(done.result["memory"]) == ["peak_resident_kib"]


@pytest.mark.parametrize("command", [["papikit", "stat"], ["papiex", "-n"]])
def test_streams_arguments_and_status_pass_through(command):
    script = 'cat; printf "[%s]" "$@"; echo complaint >&2; exit 42'
    arguments = ["-e", "two words", "", "--json", "*"]
    done = run(*command, "-w", "sh", "-c", script, "sh", *arguments, input="in\n", check=False)
    assert (done.returncode, done.stderr) == (42, "complaint\n")
    assert done.stdout == "in\n[-e][two words][][--json][*]"


def test_the_program_inherits_what_it_would_have():
    script = "grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status; ulimit -n; ls /proc/self/fd"
    outer = ["bash", "-c", 'ulimit -Sn 500; trap "" CHLD HUP; exec "$@"', "bash"]
    plain = run(*outer, "bash", "-c", script).stdout
    assert run(*outer, "papiex", "-n", "bash", "-c", script).stdout == plain


@pytest.mark.parametrize(
    ("death", "status"),
    [("assert", -6), ("abort", -6), ("segfault", -11), ("_exit", 5), ("kill", -9)],
)
def test_any_death_gives_a_report_and_shows_as_itself(stat, subject, death, status):
    need_perf()
    done = stat("--per-thread", *FAULTS, subject, death, check=False)
    assert done.returncode == status
    assert thousands([done.result, *done.result["threads"]]) == [3, 1, 2]
    assert (f"killed by signal {-status}" in done.stderr) == (status < 0)


def test_ctrl_c_at_a_terminal(subject, load):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execvp("papikit", ["papikit", "stat", "--json", "r.json", subject, "wait"])
    assert os.read(terminal, 100).startswith(b"ready")
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert thousands([load("r.json")]) == [3]


def test_a_signal_to_the_command_reaches_the_program(subject, load):
    command = ["papikit", "stat", "-w", "--json", "r.json", subject, "wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        running.terminate()
    assert running.returncode == -signal.SIGTERM
    assert load("r.json")["signal"] == signal.SIGTERM


@pytest.mark.parametrize(
    ("name", "status"), [("no-such-command", 127), ("./data", 126), ("/", 126), ("", 127)]
)
def test_a_command_that_cannot_run(name, status):
    Path("data").touch()
    done = run("papiex", name, check=False)
    assert (done.returncode, os.listdir()) == (status, ["data"])
    assert f"cannot run {name}" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--frobnicate"], "unknown flag --frobnicate"),
        (["-qZ"], "unknown flag -Z"),
        (["-e", "TOT_INZ"], "did you mean TOT_INS"),
        (["-e", ""], "needs the name"),
        (["--json", "no/folder/x.json"], "cannot write no/folder/x.json"),
        (["--csv", "."], "Is a directory"),
        (["--json", "/proc/x.json"], "cannot write"),
        (["-f", "/proc/out"], "cannot make the folder"),
        (["-o", "."], "never overwritten"),
        (["--repeat", "0"], "from 1 to"),
        (["--repeat", "3x"], "3x"),
        (["--pid", "4194303"], "no process has that pid"),
        (["-I"], "no interrupt domain"),
        (["-S"], "no supervisor domain"),
        (["-M"], "build it from"),
    ],
)
def test_bad_input_is_reported_before_the_program_starts(flags, words):
    done = run("papiex", *flags, "touch", "ran", check=False)
    assert (done.returncode, os.listdir()) == (2, [])
    assert words in done.stderr


def test_temporary_files_are_private():
    assert run("papikit", "stat", "sh", "-c", 'stat -c %a "$TMPDIR"/papikit*').stdout == "700\n"


def test_repeat_gives_statistics(stat, subject):
    script = f"echo >>runs; {subject} touch $(($(wc -l <runs) * 1000))"
    done = stat("--repeat", "3", *FAULTS, "sh", "-c", script)
    samples = done.result["totals"]["PAGE_FAULTS"]["samples"]
    assert [sample // 1000 for sample in samples] == [1, 2, 3]
    assert count(done.result) == statistics.median(samples)
    assert f"{100 * statistics.stdev(samples) / statistics.mean(samples):.1f}%" in done.stderr
    assert "\r" not in done.stderr
    assert "\033" not in done.stderr


@pytest.mark.parametrize("no_color", [None, "1"])
def test_a_terminal_gets_a_progress_bar_and_colour(no_color):
    ours, theirs = pty.openpty()
    env = {**os.environ, "NO_COLOR": no_color or ""}
    subprocess.run(["papikit", "stat", "--repeat", "2", "true"], stderr=theirs, env=env, check=True)
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    assert re.search(r"\[#{15} {15}\] 1/2", shown)
    assert ("\033[1m" in shown) == (no_color is None)


def test_attaching_by_pid(stat, subject):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([subject, "on-request", "3000"], **pipes) as running:
        running.stdout.readline()
        ask = f"printf x >/proc/{running.pid}/fd/0; read -r _ </proc/{running.pid}/fd/1"
        done = stat("--pid", running.pid, "--per-thread", *FAULTS, "sh", "-c", ask)
    assert thousands([done.result, *done.result["threads"]]) == [3, 3]
    assert done.result["command"][1:] == ["on-request", "3000"]


def test_rusage_memory_csv_and_terse_lines(stat, subject):
    done = stat("-rxq", "--csv", "r.csv", *FAULTS, subject, "touch", "5000")
    kib = 5000 * os.sysconf("SC_PAGESIZE") // 1024
    assert 5000 <= done.result["rusage"]["minor_faults"] <= 5400
    assert kib * 0.9 <= done.result["memory"]["peak_resident_kib"] <= kib + 8000
    assert len(done.result["memory"]) == 8
    assert done.stderr.startswith(f"{count(done.result)} PAGE_FAULTS\n")
    with open("r.csv", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["event"], int(row["value"])) == ("PAGE_FAULTS", count(done.result))


def test_domains_combine(stat):
    if not machines.perf_counts("page-faults:k"):
        pytest.skip("counting in the kernel is denied here")
    for flags, domain in [("-U", "user"), ("-K", "kernel"), ("-UK", "all")]:
        assert stat(flags, *FAULTS, "true").result["totals"]["PAGE_FAULTS"]["domain"] == domain


def test_all_events_default_arguments_and_skipping(stat):
    env = {"PAPIEX_DEFAULT_ARGS": " --no-derived -e 'page-faults, cs'\r\n"}
    done = stat("-a", "--no-scientific", "-m100", "true", env=env)
    assert list(done.result["totals"])[:2] == ["PAGE_FAULTS", "CONTEXT_SWITCHES"]
    assert {"TASK_CLOCK", "MAJOR_FAULTS"} <= set(done.result["totals"])
    assert "memory" in done.result
    assert "#" not in done.stderr
    flags = ["--skip-unavailable-events", "-e", "TOT_INS", *FAULTS]
    assert count(stat(*flags, "true", prefix=machines.seccomp()).result, "TOT_INS") is None


def test_flags_that_run_nothing():
    assert run("papiex", "--test", *FAULTS, "touch", "ran").returncode == 0
    assert (
        run(*machines.seccomp(), "papiex", "--test", "-e", "TOT_INS", check=False).returncode == 1
    )
    assert "PAGE_FAULTS" in run("papiex", "-l").stdout
    assert "It counts here" in run("papiex", "-L", "page-faults").stdout
    assert re.search(rf"CPUs +{os.cpu_count()}\n", run("papiex", "-i").stdout)
    assert re.fullmatch(r"papikit [\d.]+, libpapi [\d.]+\n", run("papiex", "-V").stdout)
    assert os.listdir() == []


def test_memory_behind_a_wrapper_is_the_largest_processs(stat, subject):
    done = stat("-x", "sh", "-c", f"{subject} touch 10000; :")
    assert done.result["memory"]["peak_resident_kib"] >= 36000


def test_each_repeat_gets_the_same_input_file():
    Path("input").write_text("a\nb\n")
    assert run("sh", "-c", "papikit stat --repeat 2 wc -l <input").stdout == "2\n2\n"


@pytest.mark.parametrize(("program", "gaps"), [("cat", ["input"]), ("true", [])])
def test_repeats_that_share_a_pipe_are_incomplete(stat, program, gaps):
    result = stat("--repeat", 2, *FAULTS, program, input="a\n").result
    assert [gap["what"] for gap in result.get("gaps", [])] == gaps
    assert result["totals"]["PAGE_FAULTS"]["quality"] == ("estimated" if gaps else "exact")


def test_attaching_with_no_permission_until_the_process_ends(stat):
    script = "sh -c 'sleep 0.5' & papikit stat --json r.json --pid $! -e faults & wait"
    run(*machines.seccomp(), "sh", "-c", script)
    assert '"value": null' not in Path("r.json").read_text()


def test_totals_need_no_temporary_folder(stat, subject):
    assert thousands([stat(subject, "touch", "2000", env={"TMPDIR": "/nowhere"}).result]) == [2]
