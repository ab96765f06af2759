"""Simulated counts across threads, processes and bad endings: right, or with a gap."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support import c_program, run
from support.results import count

LOOP = 10000000


@pytest.fixture
def program():
    """Stripped and static, so that nothing can depend on a symbol or a preloaded library."""
    return c_program("tests/cli/programs/lifecycle.c", "-static", "-s")


@pytest.fixture
def simulate(stat):
    return lambda *words, **options: stat("--simulate", "-e", "TOT_INS", *words, **options)


def instructions(node):
    return count(node, "TOT_INS")


def only_gap(done):
    """The reason, once a gate has refused the result."""
    (gap,) = done.result["gaps"]
    gate = run("papikit", "compare", "stat.json", "stat.json", "--fail-over", "2", check=False)
    assert (done.result["complete"], gate.returncode) == (False, 2)
    return gap["reason"]


@pytest.mark.parametrize(
    ("job", "loops"),
    [
        ("exec", 1),
        ("clones", 1),
        ("forks", 1),
        ("system", 1),
        ("thread-then-fork", 1.5),
        ("thread-then-exec", 1.5),
        ("bare-exec", 2),
        ("exec-through-proc", 2),
        ("kill-stopped", 2),
        ("straggler", 11),
    ],
)
def test_each_loop_is_counted_once(simulate, program, job, loops):
    result = simulate(program, job).result
    assert 0 < instructions(result) - loops * LOOP < 500000
    assert (result["complete"], result["totals"]["TOT_INS"]["quality"]) == (True, "simulated")
    assert not result.get("notes")


def test_the_simulators_share_of_memory_is_noted(simulate, program):
    assert "include the simulator's own" in simulate("-x", program).stderr


def test_a_simulation_inside_a_simulation_is_refused(simulate):
    done = simulate("papikit", "stat", "--simulate", "true", check=False)
    assert done.returncode != 0
    assert "inside another simulation" in done.stderr


def test_per_thread_figures_add_up(simulate, program):
    result = simulate("--per-thread", program, "thread-then-exec").result
    main, worker = result["threads"]
    assert (main["name"], worker["name"]) == (program.name[:15], "worker")
    assert main["pid"] == main["tid"] == worker["pid"] != worker["tid"]
    assert [instructions(thread) // 1000000 for thread in (main, worker)] == [10, 5]
    (process,) = result["processes"]
    assert (
        instructions(main) + instructions(worker) == instructions(process) == instructions(result)
    )
    forked = simulate("--per-thread", program, "forks").result["processes"]
    assert [instructions(process) // 1000 for process in forked[1:]] == [0, 0, 0]


def test_520_live_threads(simulate, program):
    result = simulate("--per-thread", program, "threads", 520).result
    assert [instructions(thread) // 10000 for thread in result["threads"][1:]] == [1] * 520
    assert result["complete"]


def test_a_temporary_folder_with_percent_p(simulate, program):
    Path("a%pb").mkdir()
    result = simulate(program, "exec", env={"TMPDIR": Path("a%pb").resolve()}).result
    assert instructions(result) // 500000 == 20


@pytest.mark.parametrize("limit", ["size=4k", "nr_inodes=2"])
def test_a_full_temporary_folder(simulate, program, limit):
    unshare = "unshare", "--map-root-user", "--mount"
    if run(*unshare, "mount", "-t", "tmpfs", "none", ".", check=False).returncode:
        pytest.skip("unshare cannot mount a tmpfs here")
    fill = f'mount -t tmpfs -o {limit} none "$TMPDIR" && head -c 4096 /dev/zero >"$TMPDIR/x"'
    prefix = *unshare, "sh", "-c", f'{fill} && exec "$@"', "sh"
    done = simulate(program, "exec", prefix=prefix, check=False)
    if limit == "size=4k":
        assert (done.returncode, instructions(done.result) // 500000) == (0, 20)
    else:
        assert instructions(done.result) is None
        assert "TMPDIR" in only_gap(done)


def test_status_passes_and_a_killed_program_keeps_its_counts(simulate, program):
    assert simulate("sh", "-c", "exit 3", check=False).returncode == 3
    done = simulate("sh", "-c", f"{program} loop; sh -c 'kill -9 $PPID'; :", check=False)
    assert (done.returncode, done.result["signal"]) == (-9, 9)
    assert instructions(done.result) > LOOP


def test_a_process_that_is_killed_as_it_runs(simulate, program):
    done = simulate(program, "kill-running")
    assert instructions(done.result) > 2 * LOOP
    assert "killed outright" in only_gap(done)


def test_a_process_that_outlives_the_program_is_a_gap(simulate, program):
    os.mkfifo("gate")
    with open("gate", "r+b", buffering=0):
        assert f"{program.name[:15]} outlived" in only_gap(simulate(program, "outlive", "gate"))


@pytest.mark.parametrize("shell", [False, True])
def test_wide_vectors_name_the_simulator_and_the_flag(simulate, program, shell):
    command = ("sh", "-c", f"{program} wide-vectors; :") if shell else (program, "wide-vectors")
    done = simulate(*command, check=False)
    assert done.returncode == (0 if shell else -signal.SIGILL)
    assert "the simulator cannot run" in only_gap(done)
    assert "-march=" in done.stderr
    assert done.result["totals"]["TOT_INS"]["quality"] == "estimated"
    assert instructions(done.result) > LOOP


def test_a_programs_own_trap_is_not_blamed_on_the_simulator(simulate, program):
    done = simulate(program, "trap", check=False)
    assert (done.returncode < 0, done.result["complete"]) == (True, True)


@pytest.mark.parametrize(
    ("job", "reason", "cure"),
    [
        (["threads", 20], "Max number of threads is too low", "OPTIONS=--max-threads=N"),
        (["odd-clone"], "Unsupported clone() flags", "only the clone flags"),
    ],
)
def test_when_valgrind_gives_up_its_reason_and_a_cure_are_shown(
    simulate, program, job, reason, cure
):
    env = {"PAPIKIT_VALGRIND_OPTIONS": "--max-threads=10"}
    done = simulate(program, *job, env=env, check=False)
    assert reason in only_gap(done)
    assert cure in done.stderr


def test_a_program_that_valgrind_cannot_start_is_a_gap(simulate, program):
    foreign = bytearray(program.read_bytes())
    foreign[4] = 1  # The ELF header's class: 32 bits.
    Path("foreign").write_bytes(foreign)
    Path("foreign").chmod(0o755)
    done = simulate("sh", "-c", "./foreign; :")
    assert "could not start" in only_gap(done)
    assert "valgrind:" in done.stderr


@pytest.mark.parametrize("mode", [0o4755, 0o2755, 0o111], ids=oct)
def test_a_program_that_valgrind_refuses_runs_natively_and_is_a_gap(simulate, mode):
    Path(shutil.copy("/bin/ls", "refused")).chmod(mode)
    blind = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if blind and run(*blind, "true", check=False).returncode:
        pytest.skip("setpriv cannot drop capabilities here")
    done = simulate("sh", "-c", "./refused /proc/self/fd && true", prefix=blind)
    assert done.stdout == run("ls", "/proc/self/fd").stdout
    assert "ran outside the simulator" in only_gap(done)
    assert "gains no privilege" in only_gap(simulate("./refused", prefix=blind, check=False))


def test_threads_past_the_end_of_the_table_are_a_gap(simulate, program):
    done = simulate(program, "threads", 100, prefix=["prlimit", "--fsize=16384"])
    assert "table is full" in only_gap(done)
