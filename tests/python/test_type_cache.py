"""Python's cache of types' attributes, whose collisions depend on the heap."""

import sys

import pytest

from support import run
from support.baselines import SIMULATE
from support.pythons import BETWEEN, FREE_THREADED, NEWEST, OWN, with_package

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

# No table could hold these: each name is a new string, or the class has changed since.
UNAVOIDABLE = """
import papikit

def computing():
    for kind in "abcd" * 25: getattr(thing, "visit_" + kind, None)

def modifying():
    for _ in "x" * 100: Thing.calls = 1; thing.method()

def costs(work, depth):
    global Thing, thing
    Thing = type("Base", (), {"method": lambda self: 1})
    for _ in range(depth):
        Thing = type("Thing", (Thing,), {})
    thing = Thing()
    plain = papikit.sample(work, "TOT_INS", runs=3, warmup=20)
    gated = papikit.check_baseline(work, f"{work.__name__}{depth}", accept=True)
    return plain["TOT_INS"].min, gated["TOT_INS"].min

for work in computing, modifying:
    plain, gated = (deep - flat for deep, flat in zip(costs(work, 100), costs(work, 0)))
    print(gated / plain)
"""

# The cache does not own its values, so it keeps the addresses of these strings when they are freed.
FREED_VALUES = """
import sys
from papikit import _native

class Thing: pass

names = [sys.intern(f"a{number}") for number in range(300)]
for _ in range(200):
    for name in names: setattr(Thing, name, name.zfill(8))
    for name in names: getattr(Thing, name)
    for name in names: delattr(Thing, name)
    _native.call_pricing_allocations(int)
sys._clear_type_cache()
"""

each_version = pytest.mark.parametrize(
    "version",
    [OWN, NEWEST, *(pytest.param(v, marks=pytest.mark.long) for v in [*BETWEEN, FREE_THREADED])],
)


def test_freed_values_are_not_taken_for_the_cache():
    run(sys.executable, "-c", FREED_VALUES)


@each_version
def test_a_miss_that_no_heap_avoids_keeps_its_cost(version, tmp_path):
    python, env = with_package(version)
    env = {**env, "PYTHONHASHSEED": 0}
    ratios = run(*SIMULATE, python, "-c", UNAVOIDABLE, cwd=tmp_path, env=env).stdout.split()
    assert list(map(float, ratios)) == pytest.approx([1, 1], abs=0.03)


@each_version
def test_a_collision_does_not_move_a_baseline(version, tmp_path):
    python, env = with_package(version)
    counts = run(*SIMULATE, python, "-c", COLLIDING, cwd=tmp_path, env=env).stdout.split()
    plain_colliding, colliding, plain, gated = map(int, counts)
    assert plain_colliding > plain + 200 * 100
    # Without the GIL, a hit is dearer for an attribute that has a count of references, as this has.
    assert colliding == pytest.approx(gated, rel=0.01 if version == FREE_THREADED else 0.005)
