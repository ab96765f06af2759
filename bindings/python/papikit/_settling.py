"""Bringing the interpreter to the same state for a function, whatever ran before it."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import TypeVar

from . import _native
from ._calls import Calls
from ._enums import Source
from ._hooks import MOST_FROZEN_AT_START
from ._machine import describe

__tracebackhide__ = True  # pytest then shows the measured function's frames, and not these.

T = TypeVar("T")


@functools.cache
def is_simulated() -> bool:
    instructions = describe("TOT_INS")
    return instructions.available and instructions.source is Source.VALGRIND


def call(function: Callable[[], T]) -> T:
    return function()


# From Python 3.11, frames lie in chunks of 16 KiB, and a call that crosses into the next one maps
# and unmaps it. Which call does depends on the caller's depth. A frame of just over 256 KiB gets a
# chunk of twice that, and so leaves room for the calls below it.
call_with_room = FunctionType(call.__code__.replace(co_stacksize=2**15), globals())


@contextmanager
def older_objects_frozen(calls: Calls) -> Iterator[None]:
    """A collection then costs what the function's own objects do, and not all that is alive."""
    # A function that asks for full collections pays for all. And thawing would undo the program's
    # own freeze.
    if calls.collects_all or gc.get_freeze_count() > MOST_FROZEN_AT_START:
        yield
        return
    gc.freeze()
    try:
        gc.collect()  # It also resets the counts that decide when the next ones come.
        yield
    finally:
        gc.unfreeze()


def settled(calls: Calls, record: Callable[[], T]) -> T:
    """Calls `record` once the interpreter has forgotten how others used the function's code."""

    def settle_and_record() -> T:
        _native.call_and_reset_code(calls.once_without_collector)
        return record()

    recorded: T = call_with_room(settle_and_record)
    return recorded
