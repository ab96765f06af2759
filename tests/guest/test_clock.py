"""The counting clock on arm64, which has its own counter and lacks the older system calls."""

import pytest

from support import ROOT, run

SCENES = """reads waits sleeping-threads brief-spins children alarm-ends-work repeating-timer
    closed-timer never-backwards"""


@pytest.mark.long
def test_every_scene_and_an_exact_piece_of_work():
    play = "papikit stat --simulate --clock TOT_INS -w -e TOT_INS /bin/clocks"
    steps = [f"{play} {scene} >/dev/null" for scene in SCENES.split()] + [f"{play} one-piece"] * 2
    programs = ROOT / "tests/cli/programs/clocks.c", ROOT / "tests/guest/shell.c"
    done = run(ROOT / "dev", "guest", "--with", *programs, " && ".join(steps))
    first, second = done.stdout.splitlines()
    assert first == second
    assert [int(word) for word in first.split()] == pytest.approx([6e6, 6e6], abs=500)
