"""Bringing the interpreter to the same state for a function, whatever ran before it."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from types import FunctionType
from typing import TypeVar

from . import _native
from ._calls import Calls
from ._counting import EventSet
from ._enums import Source
from ._machine import describe

__tracebackhide__ = True  # pytest then shows the measured function's frames, and not these.

T = TypeVar("T")

# A bytecode that failed to specialise waits up to 4,096 turns before it tries again, and until then
# the counts are level. In a long call, one that runs so seldom hardly matters, hence the budget.
MOST_CALLS = 4200
BUDGET_INSTRUCTIONS = 50_000_000
BUDGET_SECONDS = 0.02  # about as much, where instructions cannot be counted
MOST_SECONDS = 3  # for a function that mostly waits

# Evening out the heap is quick while the earlier times' blocks fill its holes, but each adds some.
MOST_HELD = 20


@functools.cache
def source_of_instructions() -> Source | None:
    instructions = describe("TOT_INS")
    return instructions.source if instructions.available else None


def is_simulated() -> bool:
    return source_of_instructions() is Source.VALGRIND


def repeat(calls: Calls, seconds: float, is_spent: Callable[[], bool]) -> None:
    deadline = time.monotonic() + seconds
    for _ in range(MOST_CALLS):
        if is_spent() or time.monotonic() > deadline:
            return
        calls.once()


def warm_up(calls: Calls) -> None:
    if source_of_instructions() is None:
        return repeat(calls, BUDGET_SECONDS, lambda: False)
    with EventSet(["TOT_INS"]) as spent:
        spent.start()
        repeat(calls, MOST_SECONDS, lambda: spent.read()[0] > BUDGET_INSTRUCTIONS)


def call(function: Callable[[], T]) -> T:
    return function()


# From Python 3.11, frames lie in chunks of 16 KiB, and a call that crosses into the next one maps
# and unmaps it. Which call does depends on the caller's depth. A frame of just over 256 KiB gets a
# chunk of twice that, and so leaves room for the calls below it.
call_with_room = FunctionType(call.__code__.replace(co_stacksize=2**15), globals())


def settle_and_record(calls: Calls, record: Callable[[Callable[[], None]], T]) -> T:
    def age() -> None:
        _native.call_ageing(calls.once)

    if not is_simulated():  # The heap stays as it is, since spare blocks would hide page faults.
        age()
        warm_up(calls)
        return record(calls.prepare)

    needs = _native.blocks_needed(age)
    held: list[object] = []

    def prepare() -> None:
        calls.prepare()
        if len(held) == MOST_HELD:
            held.clear()
        held.append(_native.even_out_heap(needs))

    warm_up(calls)
    return record(prepare)


def settled(calls: Calls, record: Callable[[Callable[[], None]], T]) -> T:
    """Warms up, and then gives `record` the function that prepares each call."""
    recorded: T = call_with_room(lambda: settle_and_record(calls, record))
    return recorded
