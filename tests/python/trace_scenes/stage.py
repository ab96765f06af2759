"""What the scenes share. Each Python must run them, so they use no pytest."""

import contextlib
import ctypes
import sys
from functools import partial

import papikit

workload_run = ctypes.CDLL(sys.argv[1]).workload_run
workload_run.argtypes = ctypes.c_char_p, ctypes.c_int64
# Called as an operator, it has no row, so its count is its caller's own.
work = workload_run.__call__
touch = partial(work, b"touch")
# The interpreter's own allocations may meet a fresh page.
SLACK = 12
SHARES_HOOK = sys.version_info >= (3, 12)
SCENES = {}


def scene(function):
    SCENES[function.__name__] = function
    return function


def faults(function):
    return papikit.trace(function, "PAGE_FAULTS")


def all_named(result, name):
    return [f for f in result.functions if f.name == name or f.name.endswith(f".{name}")]


def the(result, name):
    found = all_named(result, name)
    assert len(found) == 1, (name, result.functions)
    return found[0]


def expect(result, name, calls, own, with_callees=None):
    found = the(result, name)
    assert found.calls == calls, found
    assert own <= found.self_count <= own + SLACK, found
    assert 0 <= found.count - (with_callees or own) <= 3 * SLACK, found


@contextlib.contextmanager
def raises(kind, words=""):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind}")


def assert_unhooked():
    assert sys.getprofile() is None
    if SHARES_HOOK:
        assert [sys.monitoring.get_tool(tool) for tool in range(6)] == [None] * 6
    expect(faults(leaf), "leaf", 1, 100)


def leaf():
    touch(100)


def branch():
    touch(50)
    leaf()
    leaf()
