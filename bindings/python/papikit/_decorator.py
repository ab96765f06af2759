"""`@region` on functions, generators, coroutines and asynchronous generators."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, TypeVar, cast

from ._native import region_begin, region_end, task_create, task_resume, task_suspend
from ._regions import Region

Function = TypeVar("Function", bound=Callable[..., Any])


class Call:
    """One call of a function that can be suspended. Its regions are open only while it runs."""

    __slots__ = ("begun", "name", "task")

    def __init__(self, name: str) -> None:
        self.name = name
        self.begun = False
        self.task = task_create(False)

    def make(self, function: Callable[[], Any]) -> Any:
        """Call it. If that gives a coroutine or a generator, this call goes on with that."""
        task_resume(self.task)
        self.begun, goes_on = True, False
        try:
            region_begin(self.name)
            made = function()
            goes_on = inspect.iscoroutine(made) or inspect.isgenerator(made)
        finally:
            if not goes_on:
                region_end(self.name)
            task_suspend(self.task)
        if not goes_on:
            return made
        return self.awaited(made) if inspect.iscoroutine(made) else self.drive(made)

    async def awaited(self, steps: Any) -> Any:
        return await cast(Awaitable[Any], self.drive(steps))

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
                    region_end(self.name)
                return stop.value
            except BaseException:
                region_end(self.name)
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


def counted(function: Function, name: str) -> Function:
    block = Region(name)

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block:
            return function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from Call(name).drive(function(*args, **kwargs)))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await Call(name).drive(function(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        call, inner = Call(name), function(*args, **kwargs)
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

    def passing_on(*args: Any, **kwargs: Any) -> Any:
        return Call(name).make(lambda: function(*args, **kwargs))

    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(counted(function.__func__, name))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"@region decorates functions, not {function!r}")
    wrapper: Callable[..., Any] = plain
    called = function, type(function).__call__
    wrapped = inspect.unwrap(function)
    if any(map(inspect.iscoroutinefunction, called)):
        wrapper = coroutine
    elif any(map(inspect.isasyncgenfunction, called)):
        wrapper = async_generator
    elif any(map(inspect.isgeneratorfunction, called)):
        wrapper = generator
    elif inspect.iscoroutinefunction(wrapped) or inspect.isgeneratorfunction(wrapped):
        wrapper = passing_on  # Another decorator may hand on what it made, or run it.
    return cast(Function, functools.wraps(function)(wrapper))
