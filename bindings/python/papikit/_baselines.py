"""Checking a function against its baseline. The protocol and the rules are the core's."""

from __future__ import annotations

import gc
import json
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._calls import Calls
from ._compare import limit_list
from ._result import Result, Samples, Snapshot, loads
from ._sampling import counting_options, sampled, sampling_plan
from ._settling import is_simulated, older_objects_frozen
from ._tracing import trace

if TYPE_CHECKING:
    from ._types import Events, Path

__tracebackhide__ = True  # pytest then shows the measured function's frames, and not these.


class BaselineFailure(AssertionError):
    """A count grew past its limit, or could not be checked. The message says which, and where."""


BaselineFailure.__module__ = "papikit"


class Measurement(NamedTuple):
    result: Samples
    functions: Result | None = None

    def asked(self) -> Samples:
        """Without the events that only the gate wanted."""
        saved = self.result.to_dict()
        asked = {k: v for k, v in saved["totals"].items() if not v.get("secondary")}
        if len(asked) == len(self.result):
            return self.result
        return Samples(loads(json.dumps({**saved, "totals": asked}))._snapshot())


class Baseline(NamedTuple):
    """The arguments of papikit_baseline_check."""

    name: str
    folder: Path
    options: _native.baseline_options

    def check(self, measured: Measurement) -> Verdict:
        functions = None if measured.functions is None else measured.functions._snapshot().core
        core = measured.result._snapshot().core
        verdict = _native.check_baseline(self.name, core, functions, self.folder, self.options)
        told = _native.verdict_describe(verdict)
        return Verdict(told.outcome, told.summary, told.message, bool(told.is_news))


class Verdict(NamedTuple):
    outcome: int
    summary: str
    message: str
    is_news: bool


def sample_for(
    baseline: Baseline,
    calls: Calls,
    events: Events,
    *,
    runs: int | None = None,
    seconds: float | None = None,
    warmup: int = 0,
    settle: bool = True,
    is_gated: bool = True,
    **options: Any,
) -> Samples:
    # Python's own functions come from a traced call, and not from the core's native profile.
    flags = _native.NO_HOTSPOTS | (0 if settle else _native.ONLY_CALLS_ASKED)
    flags |= 0 if is_gated else _native.ONLY_EVENTS_ASKED
    plan = sampling_plan(runs, seconds, warmup, flags)
    counting = counting_options(**{**options, "scope": options.get("scope") or "process"})

    def record(names: Events) -> _native.result:
        def take_steps() -> _native.result:
            return _native.sample_for_baseline(calls.steps(), names, counting, plan, *baseline)

        with older_objects_frozen(calls):
            return _native.call_pricing_allocations(take_steps) if is_simulated() else take_steps()

    return Samples(sampled(calls, events, counting, settle, record))


def event_to_trace(result: Result) -> str:
    counted = [event for event in result if result[event] is not None]
    return "TOT_INS" if "TOT_INS" in counted or not counted else counted[0]


def traced_call(calls: Calls, result: Result) -> Result:
    """A collection would be charged to whichever function it fell in."""
    work = calls.prepared()
    was_enabled = gc.isenabled()
    if any(share is not None for share in result.gc.values()):
        gc.disable()
    try:
        functions = _native.call_unhooked(lambda: trace(work, event_to_trace(result)))
    finally:
        if was_enabled:
            gc.enable()
    calls.finish(None)
    return functions


def with_functions(calls: Calls, result: Samples) -> Measurement:
    """Makes one more call, traced."""
    counted_value = calls.returned
    try:
        return Measurement(result, traced_call(calls, result))
    except Exception as error:  # The counts stand, though one more call was too many.
        note = f"there are no functions, since the traced call raised {error!r}"
        noted: Snapshot = result._snapshot().noted("no-functions", note)
        return Measurement(Samples(noted))
    finally:
        calls.returned = counted_value


def is_interactive() -> bool:
    return hasattr(sys, "ps1") or bool(sys.flags.interactive)


def check_baseline(
    function: Callable[[], object],
    name: str,
    events: Events = None,
    *,
    fail_over: Mapping[str, float | None] | str | None = None,
    folder: Path = "",
    accept: bool = False,
    with_gc: bool = False,
    allow_inconclusive: bool = False,
    setup: Callable[[], object] | None = None,
    **options: Any,
) -> Samples:
    """Measure `function`, and check it against the baseline `name`, or save it if there is none.

    It counts TOT_INS, unless `events` or PAPIKIT_EVENTS name others, and raises BaselineFailure
    unless that passes. `fail_over` sets limits in percent, as for `compare`: by default 2 on each
    event. `folder` is "baselines" by default, and `accept` saves a new baseline. `with_gc` leaves
    the collector's share in the count, and `allow_inconclusive` lets a check pass that could not
    be settled. The other options are those of `sample`.
    """
    flags = (
        accept * _native.BASELINE_ACCEPT
        | with_gc * _native.BASELINE_WITH_GC
        | allow_inconclusive * _native.BASELINE_ALLOW_INCONCLUSIVE
        | is_interactive() * _native.BASELINE_RERUN
    )
    baseline = Baseline(name, folder, {"flags": flags, "fail_over": limit_list(fail_over)})
    options.setdefault("split_gc", not with_gc and not options.get("pid"))
    with Calls(function, setup, collect=options.pop("collect", False)) as calls:
        measured = with_functions(calls, sample_for(baseline, calls, events, **options))
    verdict = baseline.check(measured)
    if verdict.outcome == _native.OUTCOME_FAILED:
        raise BaselineFailure(verdict.message)
    if verdict.is_news:
        print(verdict.message, file=sys.stderr)
    return measured.asked()
