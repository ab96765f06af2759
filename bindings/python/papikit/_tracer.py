"""What the call hook needs from Python. It loads nothing that a traced script might."""

from __future__ import annotations

import os
from _operator import attrgetter

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

# The hook's cost is measured on these, one for each kind of call in native/trace.h. Python 3.10 and
# 3.11 slow every bytecode under a hook, and whatever a rehearsal loses is taken off each call. So
# the calls are nested, which leaves almost no bytecodes but those that every call must run.
TURNS = range(10)


def call_classes() -> None:
    f, x = float, 1.0
    for _ in TURNS:
        f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(x))))))))))))))))


def empty(argument: object) -> object:
    return argument


def call_functions() -> None:
    f = empty
    for _ in TURNS:
        f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(None))))))))))))))))


def yielding() -> Generator[object, object, None]:
    for _ in TURNS:
        yield (yield (yield (yield (yield (yield (yield (yield (yield (yield (yield None))))))))))


def resume_generators() -> None:
    _ = True in yielding()  # This runs it to the end, with no bytecodes.


def call_builtins() -> None:
    f = callable
    for _ in TURNS:
        f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(None))))))))))))))))


def call_methods() -> None:
    one = 1
    for _ in TURNS:
        (one.conjugate().conjugate().conjugate().conjugate().conjugate().conjugate()
            .conjugate().conjugate().conjugate().conjugate().conjugate().conjugate()
            .conjugate().conjugate().conjugate().conjugate())  # fmt: skip


def call_natives() -> None:
    f = attrgetter("real")
    for _ in range(2):  # The hook is slow to name these.
        f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(f(1))))))))))))))))


REHEARSALS = (
    call_classes,
    call_functions,
    resume_generators,
    call_builtins,
    call_methods,
    call_natives,
)

os.register_at_fork(after_in_child=_native.trace_abandon)
