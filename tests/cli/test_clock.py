"""--clock: a simulated program's clocks advance with a count."""

import os
import signal
import subprocess
import time

import pytest

from support import c_program, run
from support.results import count, note_figures, note_kinds

SOURCE = "tests/cli/programs/clocks.c"
AN_HOUR_AHEAD = "TOT_INS=1000000"  # after 4 million instructions


@pytest.fixture
def play(stat):
    def play_scene(scene, clock="TOT_INS", events="TOT_INS", program=None):
        program = program or c_program(SOURCE, "-static")
        return stat("--simulate", "--clock", clock, "-e", events, program, scene, timeout=120)

    return play_scene


def test_every_way_to_read_time_counts(play):
    began = time.time()
    done = play("reads", clock=" papi_tot_ins")
    assert began - 1 <= int(done.stdout) <= time.time() + 1
    assert (done.result["environment"]["clock"], note_kinds(done.result)) == ("TOT_INS", [])


def test_waits_take_their_time_and_are_no_work(play):
    done = play("waits")
    assert max(map(int, done.stdout.split())) < 5000
    assert note_figures(done.result, "clock-waited")["waited_ns"] > 149e6


@pytest.mark.parametrize("clock", ["FP_OPS", "TOT_INS=20000"])
def test_deadlines_hold_when_the_clock_is_behind_or_ahead(play, clock):
    assert 0.14e9 < play("waits", clock).result["elapsed_ns"] < 50e9


@pytest.mark.parametrize(
    "scene",
    [
        "sleeping-threads",
        "sleeps-in-order",
        "brief-spins",
        "children",
        "alarm-ends-work",
        "repeating-timer",
        "closed-timer",
        "never-backwards",
    ],
)
def test_scene(play, scene):
    play(scene)


def test_a_timeout_outlasts_work_that_is_slow_to_simulate(play):
    play("timeout-outlasts-work", events="TOT_CYC")


@pytest.mark.parametrize(
    ("clock", "ns"),
    [("BR_CN", 3e6), ("BR_CN=3,TOT_INS=2", 21e6)],
)
def test_any_event_drives_it(play, clock, ns):
    first, second = (play("one-piece", clock).stdout for _ in range(2))
    assert first == second
    assert [int(word) for word in first.split()] == pytest.approx([ns, ns], abs=500)


@pytest.mark.parametrize("scene", ["one-sleep", "sleep-beside-naps"])
def test_waiting_has_a_weight_too(play, scene):
    assert int(play(scene, "waiting=7,TOT_INS").stdout) == pytest.approx(21e6, abs=20000)


def test_cycles_read_as_time(play):
    done = play("one-piece", "TOT_CYC", "TOT_CYC")
    ns, steps = map(int, done.stdout.split())
    assert 3 * ns == pytest.approx(steps, abs=2000)
    assert 0.9 < steps / count(done.result, "TOT_CYC") < 1


def test_polling_a_clock_whose_event_never_occurs_ends(play):
    assert note_kinds(play("polls", "FP_OPS").result) == ["clock-stalled"]
    assert note_kinds(play("polls").result) == []


@pytest.mark.long
def test_a_sleep_ends_beside_work_in_the_kernel(stat):
    script = "dd if=/dev/zero of=/dev/null bs=64M & sleep 5; kill $!; wait"
    done = stat(
        "--simulate", "--clock", "TOT_INS", "-e", "TOT_INS", "sh", "-c", script, timeout=300
    )
    assert note_figures(done.result, "clock-waited")["waited_ns"] > 4e9


def test_papikits_own_times_stay_real(play):
    program = c_program(SOURCE, "-DWITH_PAPIKIT", "-lpapikit", name="clocks-with-papikit")
    result = play("own-times", AN_HOUR_AHEAD, program=program).result
    assert result["elapsed_ns"] < 600e9
    assert note_figures(result, "clock-drifted")["drift_ns"] > 3400e9


@pytest.mark.long
def test_dates_that_have_fallen_behind_catch_up_when_input_comes():
    command = (
        "papikit",
        "stat",
        "--simulate",
        "--clock",
        "TOT_INS",
        "-w",
        c_program(SOURCE, "-static"),
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "dates"], **pipes) as running:
        program = int(running.stdout.readline())
        time.sleep(62)
        os.kill(program, signal.SIGCONT)
        time.sleep(3)
        sent = time.time()
        dates = running.communicate("\n")[0].split()
    assert [sent - 1 <= int(date) <= time.time() for date in dates] == [True, True]


def test_each_program_has_a_seed_that_repeats(stat):
    script = f"{c_program(SOURCE, '-static')} seed; " * 2
    command = "--simulate", "--clock", "TOT_INS", "-e", "TOT_INS", "sh", "-c", script
    first, second = (stat(*command).stdout.split() for _ in range(2))
    assert first == second
    assert len(set(first)) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--clock", "TOT_INS"], "--simulate"),
        (["--simulate", "--clock", "PAGE_FAULTS"], "PAGE_FAULTS"),
        (["--simulate", "--clock", "TOT_INS=0.5"], "0.5"),
        (["--simulate", "--clock", "LD_INS,SR_INS,BR_CN"], "at most 2"),
        (["--simulate", "--clock", "waiting=2"], "name of an event"),
    ],
)
def test_bad_flags(flags, cause):
    done = run("papikit", "stat", *flags, "true", check=False)
    assert (done.returncode, cause in done.stderr) == (2, True)
