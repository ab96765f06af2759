"""What the `measure` fixture does."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest

import papikit
from papikit import _native
from papikit._amending import amended
from papikit._baselines import Measurement, Verdict, traced_call
from papikit._calls import Calls
from papikit._result import stored
from papikit._sampling import sample_of

from . import InconclusiveWarning
from ._names import file_name, shortened
from ._saving import PLUGIN_NAME
from ._session import COMPARED, NOTE, SUMMARY, folder

CALLS_UNSETTLED = 11  # one to warm up, and the runs


def event_to_trace(result: papikit.Result) -> str:
    counted = [event for event in result if result[event] is not None]
    return "TOT_INS" if "TOT_INS" in counted or not counted else counted[0]


def has_collectors_share(result: papikit.Result) -> bool:
    return any(share is not None for share in result.gc.values())


class Measurer:
    def __init__(self, test: pytest.Item, names: set[str]) -> None:
        self._test = test
        self._names = names
        self._baseline = folder(test.config, "papikit_compare")
        self._destination = folder(test.config, "papikit_save")
        self._limits = ",".join(test.config.getoption("papikit_fail_over") or ())
        self._insists_without_gc: bool = test.config.getoption("papikit_without_gc")
        self._scope: str | None = test.config.getoption("papikit_scope")

    def __call__(
        self,
        function: Callable[[], object],
        events: str | Iterable[str] | None = None,
        *,
        name: str = "",
        without_gc: bool | None = None,
        trace: bool = True,
        **options: Any,
    ) -> papikit.Samples:
        __tracebackhide__ = True
        setup, collect = options.pop("setup", None), options.pop("collect", False)
        with Calls(function, setup, collect=collect) as calls:
            measured = self.take(calls, events, name, without_gc, trace, **options)
        self.judge(measured, without_gc)
        self.save_once_passed(measured)
        assert isinstance(measured.result, papikit.Samples)
        return measured.result

    def _insists(self, without_gc: bool | None) -> bool:
        return self._insists_without_gc if without_gc is None else without_gc

    def _sample(
        self, calls: Calls, events: str | Iterable[str] | None, options: dict[str, Any]
    ) -> papikit.Result:
        __tracebackhide__ = True
        try:
            return sample_of(calls, events, **options)
        except Exception:
            if options["settle"] and calls.finished >= CALLS_UNSETTLED:
                note = "a function failed only after many calls: restore its state with setup=, "
                self._record(NOTE, note + "or limit the calls with warmup=")
            raise

    def take(
        self,
        calls: Calls,
        events: str | Iterable[str] | None = None,
        name: str = "",
        without_gc: bool | None = None,
        trace: bool = True,
        **options: Any,
    ) -> Measurement:
        __tracebackhide__ = True
        if name in self._names:
            raise ValueError("a test that measures more than once needs a distinct name= each time")
        self._names.add(name)
        label = f"{self._test.nodeid}::{name}" if name else self._test.nodeid
        if "seconds" not in options:
            options.setdefault("runs", 10)
        options.setdefault("settle", "warmup" not in options)
        if self._scope and not options.keys() & {"scope", "pid", "descendants"}:
            options["descendants"] = self._scope == "descendants"
            options["scope"] = "process" if options["descendants"] else self._scope
        if self._insists(without_gc):
            options["split_gc"] = True
        # Another process's collector cannot be told apart.
        options.setdefault("split_gc", without_gc is None and not options.get("pid"))
        leaves_out_gc = bool(options["split_gc"]) and without_gc is not False
        if leaves_out_gc and options["settle"] and options.get("scope") not in (None, "thread"):
            calls.postpone_collections()
        result = self._sample(calls, events, options)

        functions = None
        if trace and (self._baseline or self._destination):
            try:
                functions = traced_call(calls, event_to_trace(result), leaves_out_gc)
            except Exception as error:  # The counts stand, though one more call was too many.
                note = f"there are no functions, since the traced call raised {error!r}"
                result = stored(amended(result._snapshot(), [note]))
        return Measurement(shortened(label), file_name(label), result, functions, leaves_out_gc)

    def judge(self, measured: Measurement, without_gc: bool | None = None, group: str = "") -> None:
        """Lists the measurement, and compares it as the options ask."""
        __tracebackhide__ = True
        verdict = measured.compare(self._baseline, self._limits) if self._baseline else None
        summary = verdict.summary if verdict else measured.summary()
        is_new = verdict is not None and verdict.outcome == _native.OUTCOME_NO_BASELINE
        heading = f"[{group}] {measured.name}" if group else measured.name
        self._record(SUMMARY, f"{heading}: {summary}{'; no baseline' if is_new else ''}")
        for note in measured.result.notes:
            self._record(NOTE, note)

        if self._baseline and verdict and not is_new:
            self._record(COMPARED, measured.file)
            if self._limits and self._insists(without_gc):
                self._require_collectors_share(measured, self._baseline / measured.file, verdict)
            self._obey(verdict)

    def save_once_passed(self, measured: Measurement) -> None:
        """So that no regression or wrong answer becomes a baseline."""
        if destination := self._destination:
            saver = self._test.config.pluginmanager.getplugin(PLUGIN_NAME)
            saver.after_passing(self._test, lambda: self._save(measured, destination))

    def _save(self, measured: Measurement, destination: Path) -> str:
        try:
            self._obey(measured.save(destination, self._limits))
        except Exception as error:  # It would otherwise end the session, as an error of pytest's.
            pytest.fail(f"{measured.name} cannot be saved: {error}", pytrace=False)
        return measured.file

    def _record(self, key: str, text: str) -> None:
        self._test.user_properties.append((key, text))

    def _require_collectors_share(
        self, measured: Measurement, saved: Path, verdict: Verdict
    ) -> None:
        __tracebackhide__ = True
        is_readable = verdict.outcome != _native.OUTCOME_FAILED
        if is_readable and not has_collectors_share(papikit.load(saved)):
            problem = f"cannot be compared without the collector: {saved} lacks its share"
            pytest.fail(f"{measured.name} {problem}, so save it again", pytrace=False)

    def _obey(self, verdict: Verdict) -> None:
        __tracebackhide__ = True
        if verdict.outcome == _native.OUTCOME_FAILED:
            pytest.fail(verdict.message, pytrace=False)
        if verdict.outcome == _native.OUTCOME_INCONCLUSIVE:
            warnings.warn(InconclusiveWarning(verdict.message), stacklevel=4)
