"""`@region` on functions, generators, coroutines and asynchronous generators."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast

from ._laziness import is_lazy, is_made_by_contextlib, may_be_lazy
from ._native import (
    region_begin,
    region_end,
    region_pause,
    regions_add_note,
    task_create,
    task_resume,
    task_suspend,
)
from ._regions import Region

Function = TypeVar("Function", bound=Callable[..., Any])

SUSPENDABLE = frozenset((types.CoroutineType, types.GeneratorType, types.AsyncGeneratorType))
SHARED = 'region "{}" returned a shared or started generator or coroutine, whose steps it lacks'
UNDONE = 'region "{}" returned its work undone ({}), and does not count that work'

# Types that are known to be done when they are returned, so that most calls make one lookup.
EAGER: set[type] = {type(None)}
MOST_EAGER = 256


class Call:
    """One call of a function that can be suspended. Its regions are open only while it runs."""

    __slots__ = ("begun", "end", "name", "task")

    def __init__(self, name: str, end: Callable[[str], None] = region_end) -> None:
        self.name = name
        self.end = end
        self.begun = False
        self.task = task_create(False)

    @types.coroutine
    def drive(self, steps: Any, *, last: bool = True) -> Generator[Any, Any, Any]:
        """Do `yield from steps`. Unless it is the `last` part of the call, more will follow."""
        advance, argument = steps.send, None
        while True:
            task_resume(self.task)
            try:
                if not self.begun:
                    self.begun = True
                    region_begin(self.name)
                yielded = advance(argument)
            except StopIteration as stop:
                if last:
                    self.end(self.name)
                return stop.value
            except BaseException:
                self.end(self.name)
                raise
            finally:
                task_suspend(self.task)
                argument = None  # a thrown exception would hold this frame in a cycle
            try:
                advance, argument = steps.send, (yield yielded)
            except BaseException as error:  # GeneratorExit too, so that cleaning up is counted
                advance, argument = steps.throw, error


def first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Start it unknown to the event loop, which would close it behind its wrapper's back."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def async_steps(
    function: Callable[..., Any], new_call: Callable[[], Call]
) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        call, inner = new_call(), function(*args, **kwargs)
        step = first_step(inner)
        while True:
            try:
                item = await call.drive(step, last=False)
            except StopAsyncIteration:
                return
            try:
                step = inner.asend((yield item))
            except BaseException as error:
                step = inner.athrow(error)

    return async_generator


class Rest:
    """The rest of a call that returned a coroutine or a generator, and so has been counted once."""

    __slots__ = ("call", "steps")

    def __init__(self, name: str, steps: Any) -> None:
        self.call, self.steps = Call(name, region_pause), steps

    def __del__(self) -> None:
        # A wrapper that is closed unstarted cannot pass that on, and Python would warn of this one.
        if inspect.iscoroutine(self.steps):
            self.steps.close()

    async def coroutine(self) -> Any:
        return await self.call.drive(self.steps)

    def generator(self) -> Generator[Any, Any, Any]:
        return (yield from self.call.drive(self.steps))


def is_unstarted(steps: Any) -> bool:
    if inspect.iscoroutine(steps):
        return inspect.getcoroutinestate(steps) == inspect.CORO_CREATED
    if inspect.isgenerator(steps):
        return inspect.getgeneratorstate(steps) == inspect.GEN_CREATED
    # Only from Python 3.12 does an asynchronous generator tell whether it has started.
    return steps.ag_frame is not None and not getattr(steps, "ag_suspended", False)


def counting_steps(steps: Any, name: str) -> Any:
    """An object of the same kind, whose steps add to the region."""
    wrapper: Any
    if inspect.iscoroutine(steps):
        wrapper = Rest(name, steps).coroutine()
    elif inspect.isasyncgen(steps):
        wrapper = async_steps(lambda: steps, lambda: Call(name, region_pause))()
    elif inspect.isawaitable(steps):  # a generator of types.coroutine
        wrapper = Call(name, region_pause).drive(steps)
    else:
        wrapper = Rest(name, steps).generator()
    wrapper.__name__, wrapper.__qualname__ = steps.__name__, steps.__qualname__
    return wrapper


def note_if_undone(made: object, name: str) -> None:
    kind = type(made)
    if not may_be_lazy(kind):
        if len(EAGER) >= MOST_EAGER:
            EAGER.clear()
        EAGER.add(kind)
    elif is_lazy(made) or is_made_by_contextlib(kind):
        regions_add_note("lazy-result", UNDONE.format(name, kind.__name__))


def counted(function: Function, name: str) -> Function:
    block = Region(name)

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block:
            made = function(*args, **kwargs)
        if type(made) in EAGER:
            return made
        if type(made) not in SUSPENDABLE:
            note_if_undone(made, name)
            return made
        # One that something else holds, such as an attribute, must keep its identity and lifetime.
        unshared = object()
        is_shared = sys.getrefcount(made) > sys.getrefcount(unshared)
        if not is_shared and is_unstarted(made):
            return counting_steps(made, name)
        regions_add_note("lazy-result", SHARED.format(name))
        return made

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from Call(name).drive(function(*args, **kwargs)))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await Call(name).drive(function(*args, **kwargs))

    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(counted(function.__func__, name))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"@region decorates functions, not {function!r}")
    wrapper: Callable[..., Any] = plain
    called = function, type(function).__call__
    if any(map(inspect.iscoroutinefunction, called)):
        wrapper = coroutine
    elif any(map(inspect.isasyncgenfunction, called)):
        wrapper = async_steps(function, lambda: Call(name))
    elif any(map(inspect.isgeneratorfunction, called)):
        wrapper = generator
    return cast(Function, functools.wraps(function)(wrapper))
