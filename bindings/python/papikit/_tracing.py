"""Counts by Python function."""

from __future__ import annotations

from collections.abc import Callable

from . import _native
from ._calls import require_plain
from ._result import Result, Snapshot, Stored
from ._tracer import REHEARSALS


def trace(function: Callable[[], object], event: str | None = None) -> Result:
    """Call `function`, and count `event` in each Python function and built-in, on every thread.

    The result's `functions` lists them, with their calls. The default event is TASK_CLOCK, or under
    the simulator TOT_INS. The hook's own work is left out, and `reason` says what remains of it.

    A process has one trace at a time, and another raises EISRUN. In a forked child it ends with
    EFORKED. An exception passes through, and there is no result. A debugger or coverage keeps
    running, and a note says that its work is in the counts. So does another profiler from Python
    3.12; before that, the caller's is paused, and a thread that keeps its own is a gap.
    """
    require_plain(function)
    return Stored(Snapshot(_native.trace_call(function, event, REHEARSALS)))
