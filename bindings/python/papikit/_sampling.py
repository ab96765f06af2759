"""Measuring calls of a function."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._calls import Calls, require_plain
from ._enums import Scope
from ._hooks import without_hooks
from ._laziness import noting_laziness
from ._result import Result, Samples, Snapshot, Stored
from ._settling import settled
from ._trampolines import trampolines

if TYPE_CHECKING:
    from ._types import DomainChoice, Events, Options, ScopeChoice


def require_positive(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not 0 < number < math.inf:
            raise ValueError(f"{name} must be above zero and finite, not {number!r}")


def counting_options(
    scope: ScopeChoice = None,
    domain: DomainChoice = None,
    pid: int | None = None,
    multiplex: bool = False,
    skip_unavailable: bool = False,
    split_gc: bool = False,
    descendants: bool = False,
) -> Options:
    return scope, domain, pid, multiplex, skip_unavailable, split_gc, descendants


def sampling_plan(
    runs: int | None, seconds: float | None, warmup: int, flags: int
) -> _native.sampling:
    require_positive(runs=runs, seconds=seconds)
    if warmup < 0:
        raise ValueError(f"warmup must not be negative, not {warmup!r}")
    budget_ns = math.ceil((seconds or 0) * 1e9)
    return {"runs": runs or 0, "budget_ns": budget_ns, "warmup": warmup, "flags": flags}


def sampled(
    calls: Calls,
    events: Events,
    options: Options,
    settle: bool,
    take_steps: Callable[[Events], _native.result],
) -> Snapshot:
    # Sampling may start again, and an iterator would be spent.
    names = events if events is None or isinstance(events, (str, bytes)) else list(events)

    def record() -> Snapshot:
        return Snapshot(take_steps(names))

    def measure() -> Snapshot:
        if settle:
            calls.once()  # With the hooks on, so that coverage and debuggers see the function.
        recording = (lambda: settled(calls, record)) if settle else record
        return without_hooks(recording, other_threads=options[0] not in (None, "thread"))

    return noting_laziness(calls.awaiting_if_needed(measure), calls.returned)


def plainly_sampled(
    calls: Calls, events: Events, options: Options, plan: _native.sampling
) -> Snapshot:
    def take_steps(names: Events) -> _native.result:
        return _native.sample_calls(calls.steps(), names, options, plan)

    return sampled(calls, events, options, bool(plan["flags"]), take_steps)


def profile(
    function: Callable[[], object],
    events: Events = None,
    *,
    warmup: int = 0,
    setup: Callable[[], object] | None = None,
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

    `warmup` calls are made first and not counted. Before each call, `setup` is called uncounted,
    and with `collect` garbage is collected. Events that do not fit on the counters together take
    one call for each pass. Tracers and profilers are paused meanwhile, or a note says which were
    on. The other options are those of `counters`.
    """
    options = scope, domain, pid, multiplex, skip_unavailable, split_gc, descendants
    with Calls(function, setup, collect=collect, may_await=False) as calls:
        return Stored(plainly_sampled(calls, events, options, sampling_plan(1, None, warmup, 0)))


def sample(
    function: Callable[[], object],
    events: Events = None,
    *,
    runs: int | None = None,
    seconds: float | None = None,
    warmup: int = 0,
    settle: bool = False,
    setup: Callable[[], object] | None = None,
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

    With `settle`, it also warms up until the interpreter has adapted to the function, which for a
    short one takes thousands of calls. A coroutine function runs on an asyncio loop of its own.
    """
    options = scope, domain, pid, multiplex, skip_unavailable, split_gc, descendants
    plan = sampling_plan(runs, seconds, warmup, settle * (_native.SETTLE | _native.WARM_LONG))
    with Calls(function, setup, collect=collect) as calls:
        return Samples(plainly_sampled(calls, events, options, plan))


def hotspots(
    function: Callable[[], object],
    event: str = "TASK_CLOCK",
    period: int | None = None,
    *,
    capacity: int | None = None,
    scope: ScopeChoice = None,
) -> Result:
    """Call `function`, and note which native function runs after every `period` of `event`.

    From Python 3.12, the Python functions that it calls are in the profile too.

    The result's `functions` and `hotspots` list them. There is room for `capacity` samples, 262,144
    by default; `lost_samples` counts the rest. SIGURG is borrowed meanwhile.

    With the scope "process" it samples every thread, as a pool's, and the processes that start
    meanwhile. That needs no capacity, and sends no signals.

    Under the simulator the event is a simulated one, and TOT_INS stands in for a clock.
    """
    require_plain(function)
    require_positive(period=period, capacity=capacity)
    scopes: dict[str | None, int] = {
        None: 0,
        **{word.value: number for number, word in enumerate(Scope)},
    }
    if scope not in scopes:
        raise ValueError(f"scope must be 'thread' or 'process', not {scope!r}")
    trampolines.start()
    try:
        _native.hotspots_start(
            event, {"period": period or 0, "capacity": capacity or 0, "scope": scopes[scope]}
        )
        try:
            _native.call_work(function)
        finally:
            found = _native.hotspots_stop()
    finally:
        trampolines.stop()
    return Stored(Snapshot(found))
