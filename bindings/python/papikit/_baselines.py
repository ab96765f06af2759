"""The core's rules of baselines, for the pytest plugin."""

from __future__ import annotations

import gc
from pathlib import Path
from typing import NamedTuple

from . import _native
from ._calls import Calls
from ._result import Result
from ._tracing import trace


class Verdict(NamedTuple):
    outcome: int
    summary: str
    message: str


class Measurement(NamedTuple):
    name: str
    file: str
    result: Result
    functions: Result | None
    without_gc: bool

    def summary(self) -> str:
        return self._check(Path(), 0, "", file="").summary

    def compare(self, folder: Path, limits: str) -> Verdict:
        return self._check(folder, _native.BASELINE_READ_ONLY, limits, self.file)

    def save(self, folder: Path, limits: str) -> Verdict:
        return self._check(folder, _native.BASELINE_ACCEPT, limits, self.file)

    def _check(self, folder: Path, flags: int, limits: str, file: str) -> Verdict:
        flags |= _native.BASELINE_NO_ENVIRONMENT
        flags |= 0 if self.without_gc else _native.BASELINE_WITH_GC
        functions = None if self.functions is None else self.functions._snapshot().core
        limits = limits.encode(errors="backslashreplace").decode()
        options: _native.baseline_options = {"flags": flags, "fail_over": limits, "file": file}
        core = self.result._snapshot().core
        verdict = _native.check_baseline(self.name, core, functions, folder, options)
        told = _native.verdict_describe(verdict)
        return Verdict(told.outcome, told.summary, told.message)


def traced_call(calls: Calls, event: str, without_gc: bool) -> Result:
    """One more call, for its functions. A collection would be charged to whichever it fell in."""

    def traced() -> Result:
        was_enabled = gc.isenabled()
        if without_gc:
            gc.disable()
        try:
            return trace(calls.work, event)
        finally:
            if was_enabled:
                gc.enable()

    counted_value = calls.returned
    try:
        calls.prepare()
        functions = _native.call_unhooked(traced)
        calls.finish(None)
    finally:
        calls.returned = counted_value
    return functions
