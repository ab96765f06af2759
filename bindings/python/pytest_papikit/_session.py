"""A session's options, and what it says of its measurements at the end."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

# Measurements travel in each test's user_properties, which also come back from xdist's workers.
SUMMARY = "papikit"
NOTE = "papikit_note"
COMPARED = "papikit_compared"
SAVED = "papikit_saved"

# For each test that has `measure` and has not passed yet. Before pytest 7 there is no stash.
waiting_to_pass: dict[pytest.Item, list[Callable[[], None]]] = {}


def after_passing(test: pytest.Item, action: Callable[[], None]) -> None:
    if test in waiting_to_pass:
        waiting_to_pass[test].append(action)
    else:  # A fixture measures as it is torn down.
        action()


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


class Ledger:
    """Lists the measurements, and fails a run that was to save or check some and had none."""

    def __init__(self, config: pytest.Config) -> None:
        self._option = config.option
        self._lines: set[str] = set()
        self._tests_by_note: dict[str, set[str]] = {}
        self._keys: set[str] = set()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for key, value in report.user_properties:
            if key == SUMMARY:
                self._lines.add(str(value))
            elif key == NOTE:
                self._tests_by_note.setdefault(str(value), set()).add(report.nodeid)
            elif key in (COMPARED, SAVED):
                self._keys.add(key)

    def _complaint(self) -> str | None:
        option = self._option
        if option.collectonly or getattr(option, "setuponly", False):
            return None
        if option.papikit_fail_over and COMPARED not in self._keys:
            return "no measurement had a baseline to check"
        if option.papikit_save is None or SAVED in self._keys:
            return None
        if self._lines:
            return "nothing was saved"
        if option.papikit_benchmarks:
            return "nothing was saved: no test measured anything with `measure` or `benchmark`"
        return (
            "nothing was saved: no test measured anything with `measure`; "
            "for the `benchmark` fixture, add --papikit-benchmarks"
        )

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK and self._complaint():
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("papikit")
        for line in sorted(self._lines):
            terminalreporter.write_line(line)
        for note, tests in sorted(self._tests_by_note.items()):
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            terminalreporter.write_line(f"note: {note} ({min(tests)}{others})")
        if any("use the scope process" in note for note in self._tests_by_note):
            terminalreporter.write_line("note: --papikit-scope chooses the scope for every test")
        if complaint := self._complaint():
            terminalreporter.write_line(f"papikit: {complaint}", red=True)
