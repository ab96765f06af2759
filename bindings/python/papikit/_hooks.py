"""Keeping tracers and profilers out of a count, or saying that they were in it."""

from __future__ import annotations

import _tracemalloc
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from . import _native
from ._counting import monitoring_tools
from ._result import Snapshot
from ._trampolines import trampolines_paused

__tracebackhide__ = True  # pytest then shows the measured function's frames, and not these.

monitoring: Any = getattr(sys, "monitoring", None)

# Private, but nothing else tells of other threads' hooks.
events_anywhere = getattr(monitoring, "_all_events", dict)

# Python 3.12 starts with a few hundred frozen objects. gc.freeze() makes many thousands.
MOST_FROZEN_AT_START = 1000

CODE_ATTRIBUTES = {
    FunctionType: "__code__",
    GeneratorType: "gi_code",
    CoroutineType: "cr_code",
    AsyncGeneratorType: "ag_code",
}


def live_code() -> list[CodeType]:
    """The collector does not track code, so it is found through what runs it."""
    holders = (each for each in gc.get_objects() if type(each) in CODE_ATTRIBUTES)
    waiting = [getattr(holder, CODE_ATTRIBUTES[type(holder)]) for holder in holders]
    found: dict[int, CodeType] = {}
    while waiting:
        code = waiting.pop()
        if type(code) is CodeType and id(code) not in found:
            found[id(code)] = code
            waiting += code.co_consts
    return list(found.values())


@contextmanager
def local_events_paused() -> Iterator[None]:
    """A tool of sys.monitoring can also watch single functions, and nothing lists those."""
    tools = monitoring_tools()
    watched = [
        (tool, code, events)
        for code in (live_code() if tools else ())
        for tool in tools
        if (events := monitoring.get_local_events(tool, code))
    ]
    try:
        for tool, code, _ in watched:
            monitoring.set_local_events(tool, code, 0)
        yield
    finally:
        for tool, code, events in watched:
            with suppress(ValueError):  # The tool has given up its id meanwhile.
                monitoring.set_local_events(tool, code, events)


def hooks_in_new_threads() -> bool:
    threading = sys.modules.get("threading")
    return any(getattr(threading, hook, None) for hook in ("_trace_hook", "_profile_hook"))


def still_on(other_threads: bool) -> Iterator[str]:
    """What the pause did not stop."""
    if sys.gettrace() or sys.getprofile():
        yield "a tracer or profiler that the function started"
    # From Python 3.12, one thread's hook slows the bytecode that all threads share.
    elif events_anywhere() or (other_threads and hooks_in_new_threads()):
        yield "another thread's tracer or profiler"
    if monitoring_tools() and gc.get_freeze_count() > MOST_FROZEN_AT_START:
        yield "a tool of sys.monitoring, which cannot be paused in what gc.freeze() hides,"
    if _tracemalloc.is_tracing():
        yield "tracemalloc"


def without_hooks(measure: Callable[[], Snapshot], *, other_threads: bool) -> Snapshot:
    """`other_threads` says whether the count covers them."""

    def paused() -> Snapshot:
        with local_events_paused(), trampolines_paused():
            before = list(still_on(other_threads))
            measured = measure()
            hooks = dict.fromkeys([*before, *still_on(other_threads)])
        for hook in hooks:
            measured = measured.noted("hook-on", f"{hook} was on, and its work is in the counts")
        return measured

    return _native.call_unhooked(paused)
