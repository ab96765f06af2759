"""What the `measure` fixture does."""

from __future__ import annotations

import hashlib
import re
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest

import papikit

from . import COMPARED, SUMMARY, InconclusiveWarning, folder


def file_name(label: str) -> str:
    """Readable, and distinct for distinct labels."""
    digest = hashlib.sha256(label.encode(errors="backslashreplace")).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', label)[-100:].strip('-')}-{digest}.json"


def growth(change: papikit.Change) -> str:
    basis = "" if change.gc_after is None else " without the collector"
    verdict = ", inconclusive" if change.inconclusive else ""
    return f" ({change.percent:+.1f}%{basis}{verdict})"


def unsettled(label: str, comparison: papikit.Comparison) -> InconclusiveWarning:
    lines = [f"{change.event}: {change.statement}" for change in comparison.inconclusive]
    heading = f"{label} may have grown past its limit"
    return InconclusiveWarning("\n".join([heading, *lines, *comparison.notes]))


def amount(event: str, count: int | None) -> str:
    if count is None:
        return "not counted"
    return f"{count:,} ns" if event.startswith(("TASK_CLOCK", "CPU_CLOCK")) else f"{count:,}"


def summary(result: papikit.Result, changes: Iterable[papikit.Change] = ()) -> str:
    percents = {change.event: growth(change) for change in changes if change.percent is not None}
    return ", ".join(
        f"{event} {amount(event, count)}{percents.get(event, '')}"
        for event, count in result.items()
    )


class Measurer:
    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._config = request.config
        self._test = request.node
        self._names: set[str] = set()

    def __call__(
        self,
        function: Callable[[], object],
        events: str | Iterable[str] | None = None,
        *,
        name: str = "",
        without_gc: bool | None = None,
        **options: Any,
    ) -> papikit.Samples:
        __tracebackhide__ = True
        if name in self._names:
            raise ValueError("a test that measures more than once needs a distinct name= each time")
        self._names.add(name)
        label = f"{self._test.nodeid}::{name}" if name else self._test.nodeid
        if "seconds" not in options:
            options.setdefault("runs", 10)
        options.setdefault("warmup", 1)
        if without_gc is None:
            without_gc = self._config.getoption("papikit_without_gc")
        if without_gc:
            options["split_gc"] = True
        result = papikit.sample(function, events, **options)

        baseline = folder(self._config, "papikit_compare")
        if baseline is None:
            self._report(label, summary(result))
        elif (saved := baseline / file_name(label)).exists():
            self._check(label, saved, result, without_gc)
        else:
            self._report(label, f"{summary(result)}; no baseline")

        # After the check, so that a regression never becomes the baseline.
        if destination := folder(self._config, "papikit_save"):
            destination.mkdir(parents=True, exist_ok=True)
            result.save(destination / file_name(label))
        return result

    def _report(self, label: str, text: str) -> None:
        self._test.user_properties.append((SUMMARY, f"{label}: {text}"))

    def _check(self, label: str, baseline: Path, result: papikit.Result, without_gc: bool) -> None:
        __tracebackhide__ = True
        self._test.user_properties.append((COMPARED, baseline.name))
        limits = ",".join(self._config.getoption("papikit_fail_over") or ())
        try:
            comparison = papikit.compare(baseline, result, fail_over=limits, without_gc=without_gc)
        except papikit.PapiError as error:
            problem = f"cannot be compared with {baseline}: {error}"
        else:
            self._report(label, summary(result, comparison.changes))
            if not comparison.failures:
                if comparison.inconclusive:
                    warnings.warn(unsettled(label, comparison), stacklevel=3)
                return
            problem = f"grew past its limit:\n{comparison}"
        pytest.fail(f"{label} {problem}", pytrace=False)
