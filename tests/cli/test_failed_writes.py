"""A result that cannot be written: the command says so, and keeps the program's exit status."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import run

NO_ROOM = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh"]
ENDINGS = [("exit 7", 7), ("kill $$", -signal.SIGTERM), ("exit 0", 2)]
RANK = {"PMI_RANK": 0, "PMI_SIZE": 2, "PMI_JOBID": 1}


@pytest.mark.parametrize(("script", "status"), ENDINGS)
@pytest.mark.parametrize(
    ("flags", "env"),
    [("-n --json old", {}), ("-n --csv /dev/full", {}), ("-o old", {}), ("", {}), ("", RANK)],
)
def test_no_room_for_a_file(flags, env, script, status):
    Path("old").write_text("kept")
    words = ["papiex", "-w", *flags.split(), "-e", "PAGE_FAULTS", "sh", "-c", script]
    done = run(*NO_ROOM, *words, env=env, check=False)
    assert done.returncode == status
    assert done.stderr.count("cannot write") == 1
    assert "PAGE_FAULTS" in done.stderr
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["kept"]


@pytest.mark.parametrize(("script", "status"), ENDINGS)
def test_a_folder_that_can_no_longer_be_made(subject, script, status):
    Path("gone").mkdir()
    script = f"{subject} threads; rmdir gone; {script}"
    done = run("papiex", "-o", "gone/out", "sh", "-c", script, check=False)
    assert (done.returncode, "gone/out" in done.stderr) == (status, True)


def test_the_json_is_kept_if_a_summary_fails(load):
    done = run("papiex", "-f", "out", "sh", "-c", "cd out/*; mkdir task_0.summary", check=False)
    assert (done.returncode, "task_0.summary" in done.stderr) == (2, True)
    assert load(*Path("out").glob("*/result.json"))["exit_status"] == 0


@pytest.mark.parametrize(("script", "status"), ENDINGS)
def test_a_console_that_is_full_or_closed(script, status):
    command = ["papikit", "stat", "--interval", "1ms", "sh", "-c", script]
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stderr=full, check=False).returncode == status
    reading, writing = os.pipe()
    os.close(reading)
    closed = subprocess.run(command, stderr=writing, check=False)
    os.close(writing)
    assert closed.returncode == (0 if script == "exit 0" else status)


def test_the_other_commands_say_that_a_file_is_too_large():
    done = run(*NO_ROOM, "sh", "-c", "exec papikit --help >out", check=False)
    assert (done.returncode, "File too large" in done.stderr) == (2, True)


def test_the_program_still_dies_of_the_limit():
    done = run(*NO_ROOM, "papikit", "stat", "sh", "-c", "echo >out", check=False)
    assert done.returncode == -signal.SIGXFSZ
