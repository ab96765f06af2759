"""A session's options, and what it says of its measurements at the end."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest

# Measurements travel in each test's user_properties, which also come back from xdist's workers.
SUMMARY = "papikit"
NOTE = "papikit_note"
COMPARED = "papikit_compared"
SAVED = "papikit_saved"


def folder(config: pytest.Config, option: str) -> Path | None:
    """From where pytest was started, since a test may change directory."""
    given = config.getoption(option)
    return None if given is None else config.invocation_params.dir / str(given)


def check_options(config: pytest.Config) -> None:
    baseline = folder(config, "papikit_compare")
    if baseline and not baseline.is_dir():
        raise pytest.UsageError(f"no baseline at {baseline}: make one with --papikit-save")
    destination = folder(config, "papikit_save")
    if destination and destination.exists() and not destination.is_dir():
        raise pytest.UsageError(f"--papikit-save needs a folder, and {destination} is a file")
    limits = config.getoption("papikit_fail_over") or ()
    # The library takes a blank, as from an unset shell variable, for no limit. It refuses every
    # other bad limit itself, and two for one event in any spellings.
    if not all(limit.replace(",", "").strip() for limit in limits):
        raise pytest.UsageError("--papikit-fail-over has an empty limit: write EVENT=PERCENT")
    if limits and not baseline:
        raise pytest.UsageError("--papikit-fail-over needs --papikit-compare")
    if config.getoption("papikit_accept") and not baseline:
        raise pytest.UsageError("--papikit-accept needs --papikit-compare")


class Ledger:
    """Lists the measurements, and fails a run that was to save or check some and had none."""

    def __init__(self, config: pytest.Config) -> None:
        self._option = config.option
        self._lines: set[str] = set()
        self._tests_by_note: dict[str, set[str]] = {}
        self._has_compared = False
        self._destination = folder(config, "papikit_save")
        self._saved: set[str] = set()
        self._unpassed: set[str] = set()
        self._stale: list[Path] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._unpassed.add(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self._unpassed.add(report.nodeid)
        for key, value in report.user_properties:
            if key == SUMMARY:
                self._lines.add(str(value))
            elif key == NOTE:
                self._tests_by_note.setdefault(str(value), set()).add(report.nodeid)
            elif key == COMPARED:
                self._has_compared = True
            elif key == SAVED:
                self._saved.add(str(value))

    def _complaint(self) -> str | None:
        option = self._option
        if option.collectonly or getattr(option, "setuponly", False):
            return None
        if option.papikit_fail_over and not self._has_compared:
            return "no measurement had a baseline to check"
        if option.papikit_save is None or self._saved:
            return None
        if self._lines:
            return "nothing was saved: only a test that passes saves its measurements"
        if option.papikit_benchmarks:
            return "nothing was saved: no test measured anything with `measure` or `benchmark`"
        return (
            "nothing was saved: no test measured anything with `measure`; "
            "for the `benchmark` fixture, add --papikit-benchmarks"
        )

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK and self._complaint():
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._destination:
            from ._stale import mark_stale_files

            self._stale = mark_stale_files(self._destination, self._saved, self._unpassed)

    def _tell_of_stale_files(self, terminalreporter: Any) -> None:
        if self._stale:
            heading = "these files are from an earlier run, as their tests failed or were skipped"
            terminalreporter.write_line(f"papikit: {heading}:", yellow=True)
        for file in self._stale:
            terminalreporter.write_line(f"  {file}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("papikit")
        for line in sorted(self._lines):
            terminalreporter.write_line(line)
        for note, tests in sorted(self._tests_by_note.items()):
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            terminalreporter.write_line(f"note: {note} ({min(tests)}{others})")
        self._tell_of_stale_files(terminalreporter)
        if complaint := self._complaint():
            terminalreporter.write_line(f"papikit: {complaint}", red=True)
