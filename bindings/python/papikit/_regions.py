"""Named regions."""

from __future__ import annotations

from . import _native
from ._counting import Opaque, monitoring_tools
from ._result import Result, Snapshot, Stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar, overload

    from ._types import DomainChoice, Events, ScopeChoice

    Function = TypeVar("Function", bound=Callable[..., Any])


class Region(Opaque, _native.Region):
    """A context manager and a decorator. Threads may share one, and it may be entered again."""

    __slots__ = ()

    def __call__(self, function: Function) -> Function:
        from ._decorator import counted

        return counted(function, self._name)

    def __reduce__(self) -> tuple[type[Region], tuple[str]]:
        return Region, (self._name,)

    def __repr__(self) -> str:
        return f"papikit.region({self._name!r})"


# Making a Region for each `with` would cost more than the journal does.
_recent: dict[str, Region] = {}
_MOST_RECENT = 256


def _remember(name: str) -> Region:
    if len(_recent) >= _MOST_RECENT:
        _recent.clear()
    made = _recent[name] = Region(name)
    return made


if TYPE_CHECKING:

    @overload
    def region(name: str, /) -> Region: ...
    @overload
    def region(function: Function, /) -> Function: ...


def region(name: Any, /) -> Any:
    """Add a block's or a function's counts to a named region; `regions()` has the sums.

        with region("solve"): ...

        @region("solve")
        def solve(): ...

    A bare `@region` takes the function's qualified name. On a coroutine, a generator or an
    asynchronous generator, or a function that makes one, the decorator counts only the steps in
    which that one runs. Other work that is returned undone, such as a future, gets a note. A
    failure to count is never raised: it is in the result's `notes`.

    The regions inside such a function pause with it, and a task that it creates has regions of its
    own. Each step counts inside whatever regions are open when it runs, so a call that outlasts
    another task's `with region` is split between two rows.

    Elsewhere, a `with region` that waits counts all that its thread runs meanwhile, and is
    "estimated". Calls that tasks interleave are discarded, with a note. That rule holds for
    greenlets in either form, since their switches are no `await`.

    Regions and decorated functions can be pickled. A lone surrogate in a name, as from
    `os.fsdecode`, is spelled out with a backslash.
    """
    if type(name) is str:
        return _recent.get(name) or _remember(name)
    if callable(name):
        return Region(getattr(name, "__qualname__", type(name).__qualname__))(name)
    return Region(name)


def regions(reset: bool = False) -> Result:
    """The finished calls of every region so far: summed in `regions`, and apart in `threads`.

    With `reset` they are also cleared. It is safe while other threads run.
    """
    if monitoring_tools():
        _native.note_hooked_regions()
    return Stored(Snapshot(_native.regions_result(1 if reset else 0)))


def configure_regions(
    events: Events = None,
    *,
    scope: ScopeChoice = None,
    domain: DomainChoice = None,
    multiplex: bool = False,
    skip_unavailable: bool = False,
    descendants: bool = False,
) -> None:
    """Choose what all regions count, and clear their counts. No region may be open.

    The options are those of `counters`, and the scope is "thread" or "process".
    """
    options = scope, domain, None, multiplex, skip_unavailable, False, descendants
    _native.regions_configure(events, options)
