"""ALLOC_BYTES in Haskell."""

import pytest

from support import ghc, run


@pytest.mark.parametrize("runtime", ["plain", "threaded"])
def test_bytes_agree_with_the_threads_counter(runtime):
    flags = ["-O", "-threaded"] if runtime == "threaded" else ["-O"]
    main = ghc.HERE / "programs/Allocating.hs"
    built = ghc.program(f"allocating-{runtime}", main, *flags, objects="allocating")
    expected, block, empty, empty_region, region, outer = map(int, run(built).stdout.split())
    assert (empty, empty_region) == (0, 0)
    assert expected > 10_000_000
    # A new chunk of stack counts too, and the stack's depth differs.
    assert [block, region] == pytest.approx([expected] * 2, rel=0.01)
    assert outer - region < 100
