"""Counting a block, and event sets."""

from __future__ import annotations

import sys

from . import _native
from ._result import Result, Snapshot, Stored, position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from typing_extensions import Self

    from ._types import Count, DomainChoice, Events, ScopeChoice

PLUMBING = ("this", "thisown", "own", "disown", "acquire", "append", "next")
WAITED = (
    "the block waited, so the counts include whatever else its thread ran meanwhile: "
    "@region counts a coroutine's own steps"
)


class Hidden:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> None:
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")


class Opaque:
    """Hides the pointer plumbing that every SWIG class inherits."""

    __slots__ = ()
    vars().update({name: Hidden() for name in PLUMBING})

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in PLUMBING]

    def __int__(self) -> int:
        raise TypeError(f"a {type(self).__name__!r} object is not a number")


def names(handle: int) -> list[str]:
    return [_native.set_value(handle, index).event for index in range(_native.set_size(handle))]


def monitoring_tools() -> list[int]:
    monitoring = getattr(sys, "monitoring", None)
    return [tool for tool in range(6) if monitoring.get_tool(tool)] if monitoring else []


def noting_hooks(core: _native.result, began_hooked: bool) -> Snapshot:
    """Blocks, sets and regions run the program's own code, whose hooks they must not pause."""
    if not began_hooked and not monitoring_tools():
        return Snapshot(core)
    note = "a tracer or profiler was on, and its work is in the counts"
    return Snapshot(core).noted("hook-on", note)


class counters(Result, Opaque, _native.counters):
    """Count a `with` block. The object is its result, which reads live inside the block.

        with counters(["TASK_CLOCK", Event.PAGE_FAULTS]) as c:
            work()
        print(c["PAGE_FAULTS"])

    It takes `events`, then keywords.

    - events: a list of names or Events, or one comma-separated string. With none, PAPIKIT_EVENTS
      or the default events that count here.
    - scope: "thread" (the default); "children" adds the threads and processes started inside the
      block; "process" adds the threads that already exist; "command" counts only the programs
      launched inside the block.
    - domain: "user", "kernel" or "all", which is then honoured or refused.
    - pid: count that process, and not the caller.
    - multiplex: let events take turns on the counters; their counts are then estimates.
    - skip_unavailable: give None for an event that cannot count here, instead of a PapiError.
    - split_gc: keep the garbage collector's share of each count in `gc`. That covers the cyclic
      collector on this thread, and not objects freed by reference counting. Its first use adds an
      entry to `gc.callbacks`, which stays.
    - descendants: with the scope "process", add the child processes that already exist, such as a
      warm pool's workers.

    Blocks nest, and an exception ends the count and passes through. Nothing is subtracted, so the
    counts include the interpreter's work to enter and leave the block. A block that awaits also
    counts whatever else its thread runs meanwhile, and gets a note.

    A forked child can leave a block that its parent entered, but reading it raises EFORKED. After
    a fork, the first write to each of the interpreter's pages is a fault, in parent and child.
    """

    __slots__ = ()

    def _snapshot(self) -> Snapshot:
        core = _native.set_result(self._handle)
        if self._has_waited and _native.result_describe(core).scope == _native.SCOPE_THREAD:
            _native.result_add_note(core, "other-tasks", WAITED)
        return noting_hooks(core, self._began_hooked)

    def __getitem__(self, event: str) -> Count:
        return _native.live_count(self._handle, position(_native.set_find, self._handle, event))

    def __iter__(self) -> Iterator[str]:
        return iter(names(self._handle))

    def __len__(self) -> int:
        return _native.set_size(self._handle)


class EventSet(Opaque, _native.Set):
    """Events that are started, read and stopped by hand. Leaving a `with` block closes the set.

    It starts empty unless `events` are given; None stands for the default events. The options are
    those of `counters`. While it runs, it belongs to the thread that started it.

    In the buffer of `read_into` or `accum_into`, a count that was not taken is -2**63 or NaN. A
    read-only buffer or one of another type raises TypeError, and a short one PapiError with EBUF.
    """

    __slots__ = ()

    def __init__(
        self,
        events: Events = (),
        *,
        scope: ScopeChoice = None,
        domain: DomainChoice = None,
        pid: int | None = None,
        multiplex: bool = False,
        skip_unavailable: bool = False,
        split_gc: bool = False,
        descendants: bool = False,
    ) -> None:
        options = scope, domain, pid, multiplex, skip_unavailable, split_gc, descendants
        if events is None or isinstance(events, str) or (events := list(events)):
            super().__init__(_native.set_open(events, options))
        else:
            super().__init__(_native.set_create(options))

    def result(self) -> Result:
        """The counts so far, with their origins and metrics."""
        return Stored(noting_hooks(_native.set_result(self._handle), self._began_hooked))

    def close(self) -> None:
        """Free the set, running or not, from any thread. Closing it again does nothing."""
        _native.set_destroy(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[str]:
        return iter(names(self._handle))

    def __len__(self) -> int:
        return _native.set_size(self._handle)

    def __contains__(self, event: str) -> bool:
        try:
            position(_native.set_find, self._handle, event)
        except KeyError:
            return False
        return True

    def __repr__(self) -> str:
        from ._errors import PapiError

        try:
            return f"<papikit.EventSet {list(self)}>"
        except PapiError as error:
            return f"<papikit.EventSet: {error.code.name}>"


for method in ("read", "read_into", "accum_into"):
    _native.own_method(EventSet, method)
