"""A simulated program runs as it does natively, or its result names the difference."""

import platform
import signal

import pytest

from support import c_program, run
from support.results import count, note_figures, note_kinds

IS_X86 = platform.machine() == "x86_64"
USERFAULTFD = 323 if IS_X86 else 282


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
