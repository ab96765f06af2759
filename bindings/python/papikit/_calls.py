"""A function to measure, with what goes before and after each call of it."""

from __future__ import annotations

import gc
from collections.abc import Callable
from functools import partial
from types import CoroutineType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._event_loop import PrivateLoop

__tracebackhide__ = True  # pytest then shows the measured function's frames, and not these.

T = TypeVar("T")

# inspect's CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR, without its slow import.
COROUTINE = 0x80
SUSPENDS = 0x20 | COROUTINE | 0x200


def nothing() -> None:
    """What it costs to call this is subtracted from every run."""


async def nothing_to_await() -> None:
    """Likewise for a coroutine, so that the loop's own work is subtracted."""


def code_flags(function: object) -> int:
    while isinstance(function, partial):
        function = function.func
    return getattr(getattr(function, "__code__", None), "co_flags", 0)


def is_coroutine_function(function: object) -> bool:
    return bool(code_flags(function) & COROUTINE)


def require_plain(function: object) -> None:
    if not callable(function):
        raise TypeError(f"expected a function to call, such as `lambda: f(x)`, not {function!r}")
    if code_flags(function) & SUSPENDS:
        raise TypeError(
            f"calling {function!r} does none of its work: "
            "measure a function that runs it to the end, or decorate it with @region"
        )


class NeedsAwaiting(Exception):
    """The function looked plain, but returned a coroutine, as `lambda: fetch(url)` does."""


class Calls:
    """Each call is `prepare`, `work` and `finish`, of which only `work` is to be counted."""

    work: Callable[[], object]
    nothing: Callable[[], object]

    def __init__(
        self,
        function: Callable[[], object],
        setup: Callable[[], object] | None = None,
        teardown: Callable[[], object] | None = None,
        *,
        collect: bool = False,
        may_await: bool = True,
    ) -> None:
        awaits = may_await and is_coroutine_function(function)
        if not awaits:
            require_plain(function)
        if setup is not None and not callable(setup):
            raise TypeError(f"setup must be a function to call, not {setup!r}")
        self._function, self._setup, self._teardown = function, setup, teardown
        self._collect, self._may_await = collect, may_await
        self._loop: PrivateLoop | None = None
        self.work, self.nothing = function, nothing
        self.returned: object = None
        self.finished = 0
        self._postpones_collections = False
        if awaits:
            self._await_calls()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._postpones_collections:
            gc.enable()
        if self._loop:
            self._loop.close()

    def postpone_collections(self) -> None:
        """The collector then runs only between calls, for its work on other threads cannot be
        told apart."""
        self._postpones_collections = gc.isenabled()
        gc.disable()

    def _private_loop(self) -> PrivateLoop:
        from ._event_loop import PrivateLoop

        self._loop = self._loop or PrivateLoop()
        return self._loop

    def _await_calls(self) -> None:
        self.work = partial(self._private_loop().call, self._function)
        self.nothing = partial(self._private_loop().call, nothing_to_await)

    def awaiting_if_needed(self, measure: Callable[[], T]) -> T:
        """Starts again if a call turns out to need a loop. That call did none of its work."""
        try:
            return measure()
        except NeedsAwaiting:
            self._await_calls()
        return measure()

    def complete(self, returned: object) -> object:
        """The value of an uncounted function, which may be a coroutine function."""
        if isinstance(returned, CoroutineType):
            return self._private_loop().call(lambda: returned)
        return returned

    def prepare(self) -> None:
        self.returned = None
        if self._setup is not None:
            self.complete(self._setup())
        if self._collect:
            gc.collect()
        elif self._postpones_collections:
            gc.collect(0)  # All that the calls have made is still young.

    def finish(self, returned: object) -> None:
        if self._teardown is not None:
            self.complete(self._teardown())
        self.returned = returned
        self.finished += 1
        if isinstance(returned, CoroutineType):
            returned.close()
            if self._may_await and self.work is self._function:
                raise NeedsAwaiting
            raise TypeError(
                "the function returned a coroutine, whose work would not be counted: "
                "measure it with sample(), or decorate it with @region"
            )

    def once(self) -> None:
        self.prepare()
        self.finish(self.work())
