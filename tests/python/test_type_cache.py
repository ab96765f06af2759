"""Python's cache of types' attributes, whose collisions depend on the heap."""

import sys
import sysconfig
from pathlib import Path

import pytest

from support import run
from support.baselines import SIMULATE

# A name's address chooses its entry, of 4,096. The interpreter does not specialise a descriptor.
COLLIDING = """
import sys, papikit

class Descriptor:
    def __get__(self, instance, owner): return 1
    def __set__(self, instance, value): pass

by_entry = {}
for name in [sys.intern(f"a{number}") for number in range(10000, 15000)]:
    by_entry.setdefault(id(name) >> 3 & 4095, []).append(name)
first, colliding = next(names for names in by_entry.values() if len(names) > 1)[:2]
other = next(names for names in by_entry.values() if first not in names)[0]
thing = type("Thing", (), dict.fromkeys([first, colliding, other], Descriptor()))()
for second in colliding, other:
    exec(f"def work():\\n for _ in 'x' * 100: thing.{first}; thing.{second}")
    plain = papikit.sample(work, "TOT_INS", runs=3, warmup=20)
    gated = papikit.check_baseline(work, second, accept=True)
    print(plain["TOT_INS"].min, gated["TOT_INS"].min)
"""


def may_inline_lookups():
    """A static interpreter, such as Debian's, may report the flags of its shared build."""
    is_static = "libpython" not in Path("/proc/self/maps").read_text()
    return is_static or "-flto" in sysconfig.get_config_var("PY_CORE_CFLAGS")


@pytest.mark.xfail(
    may_inline_lookups() or sys.version_info >= (3, 14),
    reason="this Python has no exported call of the lookup to price",
)
def test_a_collision_does_not_move_a_baseline(tmp_path):
    counts = run(*SIMULATE, sys.executable, "-c", COLLIDING, cwd=tmp_path).stdout.split()
    plain_colliding, colliding, plain, gated = map(int, counts)
    assert plain_colliding > plain + 200 * 100
    assert colliding == pytest.approx(gated, rel=0.005)
