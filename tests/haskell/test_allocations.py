"""ALLOC_BYTES in Haskell."""

import pytest

from support import ghc, run


def allocating(runtime):
    flags = ["-O", "-rtsopts", *["-threaded"] * (runtime == "threaded")]
    main = ghc.HERE / "programs/Allocating.hs"
    return ghc.program(f"allocating-{runtime}", main, *flags, objects="allocating")


@pytest.mark.parametrize("runtime", ["plain", "threaded"])
def test_bytes_agree_with_the_threads_counter(runtime):
    printed = run(allocating(runtime)).stdout.split()
    expected, block, empty, empty_region, region, outer, *live = map(int, printed)
    assert (empty, empty_region) == (0, 0)
    assert expected > 10_000_000
    # A new chunk of stack counts too, and the stack's depth differs.
    assert [block, region] == pytest.approx([expected] * 2, rel=0.01)
    assert live == pytest.approx([expected] * (runtime == "plain"), rel=0.01)
    assert outer - region < 100


def test_a_switch_of_threads_as_counting_starts_adds_nothing():
    assert run(allocating("plain"), "preempted", "+RTS", "-C0").stdout.split() == ["0"] * 7
