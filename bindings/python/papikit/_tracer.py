"""What the call hook needs from Python. It loads nothing that a traced script might."""

from __future__ import annotations

import os

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# The hook's cost is measured on these, one for each kind of call in swig/trace.h. Each turn makes
# several calls, since a hook can also slow the loop around them.
TURNS = range(40)


def call_classes() -> None:
    call, argument = float, 1.0
    for _ in TURNS:
        call(argument)
        call(argument)
        call(argument)
        call(argument)


def empty(argument: object) -> None:
    pass


def call_functions() -> None:
    call, argument = empty, None
    for _ in TURNS:
        call(argument)
        call(argument)
        call(argument)
        call(argument)


def yielding() -> Iterator[None]:
    for _ in TURNS:
        yield
        yield
        yield
        yield


def resume_generators() -> None:
    for _, _, _, _ in zip(*[yielding()] * 4):
        pass


def call_builtins() -> None:
    call, argument = callable, None
    for _ in TURNS:
        call(argument)
        call(argument)
        call(argument)
        call(argument)


def call_methods() -> None:
    owner: list[None] = []
    for _ in TURNS:
        owner.count(None)
        owner.count(None)
        owner.count(None)
        owner.count(None)


REHEARSALS = call_classes, call_functions, resume_generators, call_builtins, call_methods

os.register_at_fork(after_in_child=_native.trace_abandon)
