"""The command must not change the program: its signals, its stops, and its descriptors."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support import c_program, machines, run, wait_until
from support.results import count, note_figures, note_kinds, thousands

FAULTS = ("-e", "PAGE_FAULTS")
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
COMMANDS = {"stat": ["papikit", "stat", "--json", "r.json"], "papiex": ["papiex", "-n"]}


@pytest.fixture
def program():
    return c_program("tests/cli/programs/undisturbed.c")


def without_driver(*flags):
    return ["sh", "-c", run("papiex", "-s", *flags).stdout + 'exec "$@"', "sh"]


@contextlib.contextmanager
def as_job(*command):
    """In a process group of its own, as a shell starts it. `.program` is the pid that it prints."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(map(str, command), bufsize=0, preexec_fn=os.setpgrp, **pipes) as job:
        try:
            job.program = int(job.stdout.readline())
            yield job
            job.stdin.close()
            job.wait(30)
        finally:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)


def next_bytes(stream, size):
    assert select.select([stream], [], [], 30)[0], "nothing came"
    return os.read(stream.fileno(), size)


def signals_until_marker(job):
    """The marker goes through the command, behind anything that it has yet to pass on."""
    ctypes.CDLL(None).sigqueue(job.pid, signal.SIGRTMAX, ctypes.c_void_p(99))
    came = []
    while (pair := tuple(next_bytes(job.stdout, 2))) != (signal.SIGRTMAX, 99):
        came.append(pair[0])
    return came


def members_of(job):
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
    wait_until(lambda: len(children.read_text().split()) == 2, "the sentinel")
    return [job.pid, *map(int, children.read_text().split())]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("command", COMMANDS)
def test_every_signal_arrives_once(program, command, send):
    with as_job(*COMMANDS[command], program, "signals") as job:
        members_of(job)
        for number in CATCHABLE:
            send(job.pid, number)
            assert next_bytes(job.stdout, 2)[0] == number
            assert signals_until_marker(job) == []
    assert job.returncode == 0


def test_a_signal_to_each_process_arrives_once(program):
    """As from a scheduler, or from pkill -f."""

    def matches():
        found = [
            pid for pid in members_of(job) if words in Path(f"/proc/{pid}/cmdline").read_text()
        ]
        names = {Path(f"/proc/{pid}/comm").read_text() for pid in found}
        return len(names) == 3 and found

    words = f"{program}\0signals"
    with as_job("papikit", "stat", program, "signals") as job:
        for process in reversed(wait_until(matches, "the sentinel's name")):
            os.kill(process, signal.SIGRTMIN)
        assert signals_until_marker(job) == [signal.SIGRTMIN]


def test_real_time_signals_keep_their_number(program):
    with as_job("papikit", "stat", program, "signals") as job:
        members_of(job)
        for _ in range(300):
            os.kill(job.pid, signal.SIGRTMIN)
            os.killpg(job.pid, signal.SIGRTMIN + 1)
        came = signals_until_marker(job)
    assert [came.count(signal.SIGRTMIN + offset) for offset in (0, 1)] == [300, 300]


def test_only_the_command_answers_to_its_name(program):
    def names():
        places = [Path(f"/proc/{process}") for process in members_of(job)]
        return [(place / name).read_text() for place in places for name in ("comm", "cmdline")]

    with as_job("papikit", "stat", program, "signals") as job:
        wait_until(lambda: sum(name.startswith("papikit") for name in names()) == 2, "renaming")


@pytest.mark.parametrize("name", ["RTMIN", "PWR", "PROF", "VTALRM", "ABRT", "IO", "SEGV", "PIPE"])
def test_a_fatal_signal_kills_the_program_and_the_result_is_saved(program, load, name):
    number = getattr(signal, f"SIG{name}")
    with as_job(*COMMANDS["stat"], program, "raise", 0) as job:
        os.kill(job.pid, number)
        job.wait(30)
    assert (job.returncode, load("r.json")["signal"]) == (-number, number)


def next_stop(job):
    flags = os.WSTOPPED | os.WNOHANG
    return wait_until(lambda: os.waitid(os.P_PID, job.pid, flags), "the command to stop").si_status


@pytest.mark.parametrize("continued", ["group", "command", "program"])
@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN])
def test_the_command_stops_and_continues_with_the_program(program, load, number, continued):
    with as_job(*COMMANDS["stat"], program, "raise", int(number)) as job:
        assert next_stop(job) == number
        os.kill({"group": -job.pid, "command": job.pid}.get(continued, job.program), signal.SIGCONT)
    assert (job.returncode, load("r.json")["exit_status"]) == (0, 0)


def test_a_group_that_was_stopped_goes_on_when_the_command_is_continued(program):
    with as_job("papikit", "stat", program, "signals") as job:
        states = [Path(f"/proc/{member}/status") for member in members_of(job)]
        os.killpg(job.pid, signal.SIGSTOP)
        wait_until(lambda: all("(stopped)" in each.read_text() for each in states), "the stops")
        os.kill(job.pid, signal.SIGCONT)
        assert signals_until_marker(job) == [signal.SIGCONT]


def test_attaching_ends_with_a_result_at_any_fatal_signal(program, load):
    with as_job(program, "raise", 0) as job:
        command = ["papikit", "stat", "--json", "r.json", "--interval", "10ms", "--pid", job.pid]
        with subprocess.Popen(map(str, command), stderr=subprocess.PIPE) as attached:
            attached.stderr.readline()
            attached.send_signal(signal.SIGPWR)
            attached.stderr.read()
    assert (attached.returncode, load("r.json")["pid"]) == (0, job.pid)


def test_a_signal_to_the_group_follows_a_program_that_has_left_it():
    with as_job("papikit", "stat", "timeout", "60", "sh", "-c", "echo $$; exec sleep 60") as job:
        members_of(job)
        os.killpg(job.pid, signal.SIGTERM)
        assert job.wait(30) in (-signal.SIGTERM, 128 + signal.SIGTERM)


RANK = {"PMI_RANK": "0", "PMI_SIZE": "2", "PMI_JOBID": "1"}


@pytest.mark.parametrize("descriptor", [0, 1, 2, 7])
@pytest.mark.parametrize("route", ["stat", "rank", "no driver"])
def test_a_descriptor_that_the_program_closes_is_closed(program, route, descriptor):
    flags = ["-n", "-w"] if descriptor == 2 else ["-n"]
    command = without_driver(*flags) if route == "no driver" else ["papiex", *flags]
    reading, writing = os.pipe()
    ours, theirs = (writing, reading) if descriptor == 0 else (reading, writing)
    os.mkfifo("seen")
    with subprocess.Popen(
        [*command, program, "close", str(descriptor)],
        env={**os.environ, **(RANK if route == "rank" else {})},
        stderr=subprocess.DEVNULL,
        close_fds=False,
        preexec_fn=lambda: os.dup2(os.dup(theirs), descriptor),
    ) as running:
        os.close(theirs)
        hang_up = select.poll()
        hang_up.register(ours, 0)
        is_closed = hang_up.poll(60_000)
        open("seen", "w").close()
    os.close(ours)
    assert is_closed
    assert running.returncode == 0


def test_a_stream_that_the_report_goes_to_is_kept():
    for path in "-", "/dev/stdout", "/proc/self/fd/1":
        assert '"format": "papikit"' in run("papikit", "stat", "--json", path, "true").stdout


@pytest.mark.parametrize("how", ["process 1", "subreaper"])
def test_a_program_that_adopts_orphans_finds_only_its_own_children(program, load, how):
    prefix = [program, "as-subreaper"]
    if how == "process 1":
        prefix = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
        if run(*prefix, "true", check=False).returncode:
            pytest.skip("this user may not make a pid namespace")
    done = run(*prefix, *without_driver("-n", "--json", "r.json"), program, "reap", timeout=30)
    assert (done.stdout, load("r.json")["exit_status"]) == ("1\n", 0)


@pytest.mark.parametrize("closed", ["<&- >&-", "<&-", ">&-", "<&- >&- 2>&-", "2>&-"])
@pytest.mark.parametrize("route", ["stat", "no driver"])
def test_closed_standard_streams(subject, load, route, closed):
    flags = ["-n", "--json", "r.json", *FAULTS]
    command = without_driver(*flags) if route == "no driver" else ["papiex", *flags]
    run("sh", "-c", f'exec "$@" {closed}', "sh", *command, subject, "touch", 3000)
    assert 3000 <= count(load("r.json")) <= 3200


def test_a_closed_stream_stays_closed_for_the_program():
    script = "test ! -e /proc/$$/fd/0 && test ! -e /proc/$$/fd/1"
    run("sh", "-c", 'exec "$@" <&- >&-', "sh", "papiex", "-n", "sh", "-c", script)


def test_a_killed_child_has_its_own_elapsed_time(stat, program):
    result = stat("--per-thread", *FAULTS, program, "killed-child").result
    parent, _, *killed = result["threads"]
    assert thousands(killed) == [1, 0]
    for part in [*killed, result["processes"][1]]:
        assert part["elapsed_ns"] <= parent["elapsed_ns"] - 50_000_000


@pytest.mark.parametrize("static", [False, True])
def test_only_work_that_no_thread_has_gets_the_note(stat, static):
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("perf_event_open is denied here")
    hidden = c_program("tests/cli/programs/subject.c", "-static", "-fopenmp", name="cli-static")
    step = f"{hidden} touch 500" if static else "ls -l /"
    Path("Makefile").write_text("all:\n\t@sleep 0.1\n" + f"\t@{step}\n" * 10)
    result = stat("--per-thread", *FAULTS, "make").result
    if static:
        assert note_figures(result, "threads-missing") == {"threads": 10}
    else:
        assert not {"threads-missing", "threads-short"} & set(note_kinds(result))


def test_with_no_count_of_threads_from_the_kernel_their_sum_is_checked(stat, subject):
    script = f"sleep 0.1; env -i {subject} threads"
    result = stat("--per-thread", *FAULTS, "sh", "-c", script, prefix=machines.seccomp()).result
    assert "threads-short" in note_kinds(result)
