"""Measuring calls of a function."""

from __future__ import annotations

import gc
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._enums import Scope
from ._result import Result, Samples, Snapshot, Stored

if TYPE_CHECKING:
    from ._types import DomainChoice, Events, Options, ScopeChoice

# inspect's CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR, without its slow import.
SUSPENDS = 0x20 | 0x80 | 0x200


def nothing() -> None:
    """What it costs to call this is subtracted from every run."""


def require_plain(function: object) -> None:
    if not callable(function):
        raise TypeError(f"expected a function to call, such as `lambda: f(x)`, not {function!r}")
    if getattr(getattr(function, "__code__", None), "co_flags", 0) & SUSPENDS:
        raise TypeError(
            f"calling {function!r} does none of its work: "
            "measure a function that runs it to the end, or decorate it with @region"
        )


def require_positive(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not 0 < number < math.inf:
            raise ValueError(f"{name} must be above zero and finite, not {number!r}")


def sampled(
    function: Callable[[], object],
    events: Events,
    options: Options,
    runs: int | None,
    seconds: float | None,
    warmup: int,
    collect: bool,
) -> Snapshot:
    require_plain(function)
    require_positive(runs=runs, seconds=seconds)
    if warmup < 0:
        raise ValueError(f"warmup must not be negative, not {warmup!r}")
    budget_ns = math.ceil((seconds or 0) * 1e9)
    sampling: _native.sampling = {"runs": runs or 0, "budget_ns": budget_ns, "warmup": warmup}
    prepare = gc.collect if collect else None
    return Snapshot(_native.sample_calls(function, nothing, prepare, events, options, sampling))


def profile(
    function: Callable[[], object],
    events: Events = None,
    *,
    warmup: int = 0,
    collect: bool = False,
    scope: ScopeChoice = None,
    domain: DomainChoice = None,
    pid: int | None = None,
    multiplex: bool = False,
    skip_unavailable: bool = False,
    split_gc: bool = False,
    descendants: bool = False,
) -> Result:
    """Count one call of `function`, less the cost of measuring.

    `warmup` calls are made first and not counted. With `collect`, garbage is collected before each
    call. Events that do not fit on the counters together take one call for each pass. The other
    options are those of `counters`.
    """
    options = scope, domain, pid, multiplex, skip_unavailable, split_gc, descendants
    return Stored(sampled(function, events, options, 1, None, warmup, collect))


def sample(
    function: Callable[[], object],
    events: Events = None,
    *,
    runs: int | None = None,
    seconds: float | None = None,
    warmup: int = 0,
    collect: bool = False,
    scope: ScopeChoice = None,
    domain: DomainChoice = None,
    pid: int | None = None,
    multiplex: bool = False,
    skip_unavailable: bool = False,
    split_gc: bool = False,
    descendants: bool = False,
) -> Samples:
    """Count repeated calls of `function`, each as `profile` does.

    It ends after `runs` or `seconds`, whichever comes first; with neither, after a second or 1,000
    runs. `result[event]` has `median`, `min`, `max`, `mean`, `stddev` and `values`.
    """
    options = scope, domain, pid, multiplex, skip_unavailable, split_gc, descendants
    return Samples(sampled(function, events, options, runs, seconds, warmup, collect))


def hotspots(
    function: Callable[[], object],
    event: str = "TASK_CLOCK",
    period: int | None = None,
    *,
    capacity: int | None = None,
    scope: ScopeChoice = None,
) -> Result:
    """Call `function`, and note which native function runs after every `period` of `event`.

    The result's `functions` and `hotspots` list them. There is room for `capacity` samples, 262,144
    by default; `lost_samples` counts the rest. SIGPROF is borrowed meanwhile.

    With the scope "process" it samples every thread, as a pool's, and the processes that start
    meanwhile. That needs no capacity, and sends no signals.
    """
    require_plain(function)
    require_positive(period=period, capacity=capacity)
    scopes: dict[str | None, int] = {
        None: 0,
        **{word.value: number for number, word in enumerate(Scope)},
    }
    if scope not in scopes:
        raise ValueError(f"scope must be 'thread' or 'process', not {scope!r}")
    _native.hotspots_start(
        event, {"period": period or 0, "capacity": capacity or 0, "scope": scopes[scope]}
    )
    try:
        _native.call_work(function)
    finally:
        found = _native.hotspots_stop()
    return Stored(Snapshot(found))
