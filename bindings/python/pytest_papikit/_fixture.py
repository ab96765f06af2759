"""What the `measure` fixture does."""

from __future__ import annotations

import os
import shlex
import warnings
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import pytest

import papikit
from papikit import _native
from papikit._baselines import Baseline, Measurement, Verdict, sample_for, with_functions
from papikit._calls import Calls
from papikit._compare import limit_list

from . import InconclusiveWarning
from ._names import file_name, shortened
from ._saving import PLUGIN_NAME
from ._session import COMPARED, NOTE, SUMMARY, folder

CALLS_UNSETTLED = 11  # one to warm up, and the runs


class Rules(NamedTuple):
    """What one measurement's baseline is called, and how it is judged."""

    label: str
    flags: int
    own_limits: str | None
    suite_limits: str

    def baseline(self, place: Path | None, flags: int) -> Baseline:
        options: _native.baseline_options = {
            "flags": self.flags | flags,
            "fail_over": self.own_limits,
            "suite_fail_over": self.suite_limits,
            "file": file_name(self.label) if place else "",
        }
        return Baseline(shortened(self.label), place or Path(), options)

    def to_compare(self, place: Path | None) -> Baseline:
        return self.baseline(place, _native.BASELINE_READ_ONLY)

    def to_save(self, place: Path) -> Baseline:
        return self.baseline(place, _native.BASELINE_ACCEPT)


AFTER_BODY = pytest.StashKey[Callable[[], None]]()  # called if the test function returns
DEFERRED = pytest.StashKey[list[tuple[Rules, Measurement, str]]]()  # for another process to judge
SHARES_PROCESS = pytest.StashKey[str]()  # why the test could not have one of its own


def marked(test: pytest.Item, keyword: str) -> Any:
    """An argument of the closest `papikit` marker that has it."""
    __tracebackhide__ = True
    for marker in test.iter_markers("papikit"):
        if marker.args or marker.kwargs.keys() - {"fail_over", "in_process"}:
            raise TypeError('the papikit marker takes fail_over="TOT_INS=5" and in_process=True')
        if keyword in marker.kwargs:
            return marker.kwargs[keyword]
    return None


def default_events() -> list[str] | None:
    """The core's default for a baseline is TOT_INS, which a native session may not have."""
    if os.environ.get("PAPIKIT_EVENTS", "").replace(",", "").strip():
        return None
    return list(papikit.counters())


class Measurer:
    def __init__(self, test: pytest.Item, names: set[str]) -> None:
        self._test = test
        self._names = names
        self._option = test.config.option
        self._baseline = folder(test.config, "papikit_compare")
        self._destination = folder(test.config, "papikit_save")

    def __call__(
        self,
        function: Callable[[], object],
        events: str | Iterable[str] | None = None,
        *,
        name: str = "",
        without_gc: bool | None = None,
        trace: bool = True,
        fail_over: Mapping[str, float | None] | str | None = None,
        **options: Any,
    ) -> papikit.Samples:
        __tracebackhide__ = True
        rules = self.rules(name, without_gc, fail_over)
        setup, collect = options.pop("setup", None), options.pop("collect", False)
        if not options.setdefault("settle", "warmup" not in options) and "seconds" not in options:
            options.setdefault("runs", 10)
        with Calls(function, setup, collect=collect) as calls:
            measured = self.take(rules, calls, events, trace, **options)
        self.judge(rules, measured)
        return measured.asked()

    def rules(
        self,
        name: str = "",
        without_gc: bool | None = None,
        fail_over: Mapping[str, float | None] | str | None = None,
    ) -> Rules:
        __tracebackhide__ = True
        if name in self._names:
            raise ValueError("a test that measures more than once needs a distinct name= each time")
        self._names.add(name)
        # Node ids are unique, so a name that comes again is a test that is run again.
        flags = _native.BASELINE_NO_ENVIRONMENT | _native.BASELINE_RERUN
        if self._option.papikit_allow_inconclusive:
            flags |= _native.BASELINE_ALLOW_INCONCLUSIVE
        if without_gc is False:
            flags |= _native.BASELINE_WITH_GC
        elif without_gc or self._option.papikit_without_gc:
            flags |= _native.BASELINE_WITHOUT_GC
        return Rules(
            f"{self._test.nodeid}::{name}" if name else self._test.nodeid,
            flags,
            limit_list(marked(self._test, "fail_over") if fail_over is None else fail_over),
            limit_list(",".join(self._option.papikit_fail_over or ())) or "",
        )

    def take(
        self,
        rules: Rules,
        calls: Calls,
        events: str | Iterable[str] | None = None,
        trace: bool = True,
        **options: Any,
    ) -> Measurement:
        __tracebackhide__ = True
        scope = self._option.papikit_scope
        if scope and not options.keys() & {"scope", "pid", "descendants"}:
            options["descendants"] = scope == "descendants"
            options["scope"] = "process" if options["descendants"] else scope
        if rules.flags & _native.BASELINE_WITHOUT_GC:
            options["split_gc"] = True
        # Another process's collector cannot be told apart.
        is_elsewhere = options.get("pid") or options.get("scope") == "command"
        options.setdefault("split_gc", not (rules.flags & _native.BASELINE_WITH_GC or is_elsewhere))
        options["is_gated"] = is_gated = bool(self._baseline or self._destination)
        try:
            baseline = rules.to_compare(self._baseline)
            result = sample_for(baseline, calls, events or default_events(), **options)
        except Exception:
            if options.get("settle", True) and calls.finished >= CALLS_UNSETTLED:
                note = "a function failed only after many calls: restore its state with setup=, "
                self._record(NOTE, note + "or limit the calls with warmup=")
            raise
        if cause := self._test.stash.get(SHARES_PROCESS, ""):
            note = f"earlier tests may move the counts: it ran in the session's process, as {cause}"
            result = papikit.Samples(result._snapshot().noted("shared-process", note))
        if trace and is_gated:
            return with_functions(calls, result)
        return Measurement(result)

    def judge(self, rules: Rules, measured: Measurement, group: str = "") -> None:
        """Lists the measurement, compares it, and has it saved, as the options ask."""
        __tracebackhide__ = True
        if DEFERRED in self._test.stash:
            self._test.stash[DEFERRED].append((rules, measured, group))
            return
        baseline = rules.to_compare(self._baseline)
        verdict = baseline.check(measured)
        is_compared = verdict.outcome != _native.OUTCOME_NO_BASELINE
        is_accepted = self._is_accepted(rules.label)
        remark = "; accepted" if is_accepted else ""
        if self._baseline and not is_compared:
            remark += "; no baseline"
        heading = f"[{group}] {baseline.name}" if group else baseline.name
        self._record(SUMMARY, f"{heading}: {verdict.summary}{remark}")
        self._record_notes(measured.result)
        if is_compared:
            self._record(COMPARED, file_name(rules.label))
        if is_compared and not is_accepted:
            self._obey(verdict, self._how_to_accept(rules.label))
        for place in {self._destination, self._baseline if is_accepted else None}:
            if place:
                self._save_once_passed(rules.to_save(place), measured)

    def _is_accepted(self, label: str) -> bool:
        patterns = self._option.papikit_accept or ()
        return any(label == pattern or fnmatchcase(label, pattern) for pattern in patterns)

    def _how_to_accept(self, label: str) -> str:
        return f"\nto take this as the baseline, add --papikit-accept={shlex.quote(label)}"

    def _save_once_passed(self, baseline: Baseline, measured: Measurement) -> None:
        """So that no regression or wrong answer becomes a baseline."""

        def save() -> str:
            try:
                self._obey(baseline.check(measured))
            except Exception as error:  # It would end the session, as an error of pytest's.
                pytest.fail(f"{baseline.name} cannot be saved: {error}", pytrace=False)
            return str(baseline.options["file"])

        self._test.config.pluginmanager.getplugin(PLUGIN_NAME).after_passing(self._test, save)

    def _record(self, key: str, text: str) -> None:
        self._test.user_properties.append((key, text))

    def _record_notes(self, result: papikit.Result) -> None:
        snapshot = result._snapshot()
        for index, note in enumerate(result.notes):
            self._record(NOTE, note)
            if _native.result_note_kind(snapshot.core, index) in (
                "other-threads",
                "other-processes",
            ):
                self._record(NOTE, "--papikit-scope chooses the scope for every test")

    def _obey(self, verdict: Verdict, advice: str = "") -> None:
        __tracebackhide__ = True
        if verdict.outcome == _native.OUTCOME_FAILED:
            pytest.fail(verdict.message + advice, pytrace=False)
        if verdict.outcome == _native.OUTCOME_INCONCLUSIVE:
            warnings.warn(InconclusiveWarning(verdict.message), stacklevel=4)
