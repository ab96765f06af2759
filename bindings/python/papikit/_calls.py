"""A function to measure, with what goes before and after each call of it."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import CoroutineType
from typing import TYPE_CHECKING, Any, Optional, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._event_loop import PrivateLoop

__tracebackhide__ = True  # pytest then shows the measured function's frames, and not these.

T = TypeVar("T")

# What native/sampling.c calls: a function or None, its arguments, and its keywords.
Call = tuple[Optional[Callable[..., object]], tuple[Any, ...], dict[str, Any]]
Steps = tuple[Callable[[], Call], Callable[[object], None], Callable[[], Call]]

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
    """Each call is `prepare`, the call that it gives, and `finish`. Only the second is counted."""

    def __init__(
        self,
        function: Callable[..., object],
        setup: Callable[[], object] | None = None,
        teardown: Callable[[], object] | None = None,
        *,
        collect: bool = False,
        may_await: bool = True,
        may_be_lazy: bool = False,
    ) -> None:
        self._awaits = may_await and is_coroutine_function(function)
        if not self._awaits and not (may_be_lazy and callable(function)):
            require_plain(function)
        if setup is not None and not callable(setup):
            raise TypeError(f"setup must be a function to call, not {setup!r}")
        self._function, self._setup, self._teardown = function, setup, teardown
        self._collect, self._may_await = collect, may_await
        self._loop: PrivateLoop | None = None
        self.returned: object = None
        self.finished = 0
        self.collects_all = False
        self.pass_arguments((), {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._loop:
            self._loop.close()

    def pass_arguments(self, arguments: Iterable[Any], keywords: Mapping[str, Any]) -> None:
        """For the calls from now on."""
        function, arguments, keywords = self._function, tuple(arguments), dict(keywords)
        while type(function) is partial:
            arguments, keywords = function.args + arguments, {**function.keywords, **keywords}
            function = function.func
        self._call: Call = function, arguments, keywords

    def _private_loop(self) -> PrivateLoop:
        from ._event_loop import PrivateLoop

        self._loop = self._loop or PrivateLoop()
        return self._loop

    def awaiting_if_needed(self, measure: Callable[[], T]) -> T:
        """Starts again if a call turns out to need a loop. That call did none of its work."""
        try:
            return measure()
        except NeedsAwaiting:
            self._awaits = True
        return measure()

    def complete(self, returned: object) -> object:
        """The value of an uncounted function, which may be a coroutine function."""
        if isinstance(returned, CoroutineType):
            return self._private_loop().call(lambda: returned)
        return returned

    def prepare(self) -> Call:
        self.returned = None
        if self._setup is not None:
            self.complete(self._setup())
        if self._collect:
            gc.collect()
        if not self._awaits:
            return self._call
        function, arguments, keywords = self._call
        return self._private_loop().call, (function, *arguments), keywords

    def prepare_empty(self) -> Call:
        """A call that costs what surrounds the function's own work. A built-in has no frame."""
        if self._awaits:
            return self._private_loop().call, (nothing_to_await,), {}
        return nothing if hasattr(self._call[0], "__code__") else None, (), {}

    def finish(self, returned: object) -> None:
        if self._teardown is not None:
            self.complete(self._teardown())
        self.returned = returned
        self.finished += 1
        if isinstance(returned, CoroutineType):
            returned.close()
            if self._may_await and not self._awaits:
                raise NeedsAwaiting
            raise TypeError(
                "the function returned a coroutine, whose work would not be counted: "
                "measure it with sample(), or decorate it with @region"
            )

    def steps(self) -> Steps:
        return self.prepare, self.finish, self.prepare_empty

    def prepared(self) -> Callable[[], object]:
        function, arguments, keywords = self.prepare()
        assert function is not None
        return partial(function, *arguments, **keywords)

    def once(self) -> None:
        self.finish(self.prepared()())

    def once_without_collector(self) -> None:
        """Any full collection meanwhile is one that the function asked for."""
        work, was_enabled = self.prepared(), gc.isenabled()
        gc.disable()
        before = gc.get_stats()[-1]["collections"]
        try:
            returned = work()
        finally:
            self.collects_all = gc.get_stats()[-1]["collections"] != before
            if was_enabled:
                gc.enable()
        self.finish(returned)
