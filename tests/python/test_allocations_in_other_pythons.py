"""The tests of test_allocations.py, in Pythons that have no pytest."""

from pathlib import Path

import pytest

from support import pythons, run

RUN_EACH = """
import sys
names = {}
exec(open(sys.argv[1]).read(), names)
tests = [test for name, test in names.items() if name.startswith("test_")]
for test in tests:
    test()
print(len(tests))
"""


@pytest.mark.parametrize(
    "version",
    [
        pythons.NEWEST,
        pythons.FREE_THREADED,
        *(pytest.param(old, marks=pytest.mark.long) for old in [pythons.OLDEST, *pythons.BETWEEN]),
    ],
)
def test_allocations(version):
    python, env = pythons.with_package(version)
    tests = Path(__file__).with_name("test_allocations.py")
    assert int(run(python, "-c", RUN_EACH, tests, env=env).stdout) > 5
