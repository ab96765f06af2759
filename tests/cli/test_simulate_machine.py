"""A simulated program runs as it does natively, or its result names the difference."""

import platform
import signal
import subprocess
from pathlib import Path

import pytest

from support import c_program, run, skip_outside_ci
from support.results import count, note_figures, note_kinds

IS_X86 = platform.machine() == "x86_64"
USERFAULTFD, PTRACE = (323, 101) if IS_X86 else (282, 117)


@pytest.fixture
def simulate(stat):
    return lambda *words, **options: stat("--simulate", "-e", "TOT_INS", *words, **options)


@pytest.mark.parametrize("way", ["pause", "yield", "sleep"])
def test_spinning_threads_add_next_to_nothing(simulate, way):
    program = c_program("tests/cli/programs/spinners.c", "-static")
    assert 10000000 < count(simulate(program, way).result, "TOT_INS") < 10100000


def test_results_inside_get_the_notes_of_their_own_time(simulate):
    done = simulate(c_program("tests/cli/programs/troubles.c", "-lpapikit", "-lm"))
    notes = {line.split(":")[0]: line.split()[1:] for line in done.stdout.splitlines()}
    rounding = ["rounding-mode"] * IS_X86
    assert notes == {
        **{name: ["system-call"] for name in ("child", "during", "around", "regions")},
        **{name: [] for name in ("before", "after", "restored")},
        "rounding": rounding,
    }
    assert note_kinds(done.result) == [*rounding, "system-call"]
    assert note_figures(done.result, "system-call") == {"number": USERFAULTFD}


@pytest.mark.parametrize("flag", ["-q", "-w"])
def test_a_failure_has_its_cause_when_notes_are_not_shown(simulate, flag):
    program = c_program("tests/cli/programs/lifecycle.c", "-static", "-s")
    done = simulate(flag, program, "wide-vectors", check=False)
    assert done.returncode == -signal.SIGILL
    assert done.result["gaps"][0]["reason"] in done.stderr
    done = simulate(flag, program, "needs-a-missing-call", check=False)
    assert f"number {USERFAULTFD}" in done.result["gaps"][0]["reason"]
    assert done.result["gaps"][0]["reason"] in done.stderr
    assert "papikit" not in simulate(flag, "false", check=False).stderr


@pytest.fixture
def habits():
    return c_program("tests/cli/programs/native_habits.c", "-lpapikit")


@pytest.mark.parametrize(
    "job",
    [
        "limits",
        "names",
        "short-name",
        "long-name",
        "from-memory",
        "no-slash",
        "sbrk",
        "spawn",
        "new-calls",
        "file-lock",
        "own-file",
        "preload",
        "vfork-frame",
        "spawn-fifo",
        "spawn-threaded",
        "stop",
        "no-replace",
        "lock-pi2",
        "no-follow",
    ],
)
def test_a_program_does_what_it_does_natively(simulate, habits, job):
    limits = "prlimit", "--nofile=100:1000"
    Path("native").mkdir()
    native = run(*limits, habits, job, cwd="native")
    done = simulate(habits, job, prefix=limits)
    assert done.stdout == native.stdout
    assert (done.result["complete"], note_kinds(done.result)) == (True, [])


def test_a_script_has_its_own_name_and_its_interpreters_file(simulate):
    script = Path("script")
    script.write_text(
        "#!/bin/sh\nread name </proc/self/comm; echo $name $0 $1\n"
        "exec /proc/self/exe -c 'echo again'"
    )
    script.chmod(0o755)
    assert simulate("./script", "word").stdout == "script ./script word\nagain\n"


def test_what_cannot_be_given_is_named(simulate, habits):
    done = simulate(habits, "all-descriptors", prefix=["prlimit", "--nofile=200"])
    assert (done.result["complete"], note_kinds(done.result)) == (True, ["descriptor-limit"])


@pytest.mark.parametrize("job", ["terabyte", "far-sbrk", "raised-stack", "deep-stack"])
def test_a_lack_of_addresses_is_a_gap_if_the_simulator_caused_it(simulate, habits, job):
    done = simulate(habits, job, prefix=["prlimit", f"--stack={8 << 20}:"], check=False)
    is_ours = job != "deep-stack"
    assert done.returncode
    assert ("address-space" in note_kinds(done.result)) == is_ours
    assert done.result["complete"] != is_ours


@pytest.mark.parametrize(
    ("job", "kind", "figures"),
    [
        ("vfork-variable", "vfork-writes", {}),
        ("data-limit", "memory-limit", {}),
        ("address-limit", "memory-limit", {}),
        ("clone3", "system-call", {"number": 435}),
        ("rseq", "system-call", {"number": 334 if IS_X86 else 293}),
        ("probe", "handled-faults", {}),
        ("over-simulator", "system-call", {"number": 9 if IS_X86 else 222}),
        ("remap", "system-call", {"number": 25 if IS_X86 else 216}),
        ("disarm", "system-call", {"number": 131 if IS_X86 else 132}),
        ("last-handler", "system-call", {"number": 13 if IS_X86 else 134}),
        ("last-signal", "system-call", {"number": 62 if IS_X86 else 129}),
    ],
)
def test_a_difference_has_its_note(simulate, habits, job, kind, figures):
    result = simulate(habits, job).result
    assert (note_kinds(result), note_figures(result, kind)) == ([kind], figures)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-fsanitize=address"], "-fsanitize=address"),
        (["-fsanitize=address", "-static-libasan"], "-fsanitize=address"),
        (["-fsanitize=leak"], f"number {PTRACE}"),
    ],
)
def test_a_sanitizer_that_fails_is_a_gap(simulate, flags, cause):
    Path("empty.c").write_text("int main(void) { return 0; }")
    if run("cc", *flags, "empty.c", "-o", "sanitized", check=False).returncode:
        skip_outside_ci("the compiler lacks this sanitizer")
    (gap,) = simulate("./sanitized", check=False).result["gaps"]
    assert cause in gap["reason"]


@pytest.mark.long
def test_more_mappings_than_valgrind_can_track_are_a_gap(simulate, habits):
    (gap,) = simulate(habits, "many-mappings", check=False).result["gaps"]
    assert "more mappings than valgrind can track" in gap["reason"]


@pytest.mark.parametrize("job", ["poll-parent", "await-parent"])
def test_a_program_ends_with_its_parent(habits, job):
    command = "sh", "-c", f"papikit stat -w --simulate -e TOT_INS {habits} {job} & wait"
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as parent:
        seen = parent.stdout.readline()
        parent.kill()
        assert (int(seen), *parent.communicate()) == (parent.pid, "hello\n", "")


def test_a_thread_takes_under_half_a_megabyte(simulate):
    program = c_program("tests/cli/programs/lifecycle.c", "-static", "-s")
    few, many = (simulate("-r", program, "threads", n).result["rusage"] for n in (1, 101))
    assert many["max_resident_kib"] - few["max_resident_kib"] < 100 * 512
