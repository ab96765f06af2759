"""--papikit-save: holding a test's measurements back until its reports say that it passed."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

import pytest

from ._session import SAVED

PLUGIN_NAME = "papikit-saver"

Save = Callable[[], str]  # writes one measurement, and returns the name of its file


def has_passed(reports: list[pytest.TestReport]) -> bool:
    """A subtest may be skipped. Each has a "call" report, which comes before the test's own."""
    if any(each.failed or (each.skipped and hasattr(each, "wasxfail")) for each in reports):
        return False
    last_of_phase = {each.when: each for each in reports}
    return "call" in last_of_phase and all(each.passed for each in last_of_phase.values())


def save_or_fail(saves: list[Save], teardown: pytest.TestReport) -> None:
    """The report is not logged yet, so what is put in it reaches xdist's controller too."""
    try:
        for save in saves:
            teardown.user_properties.append((SAVED, save()))
    except pytest.fail.Exception as refusal:
        teardown.outcome, teardown.longrepr = "failed", str(refusal)


class Saver:
    """A plugin. Only reports show a failed unittest assertion, subtest or teardown."""

    def __init__(self) -> None:
        self._reports: dict[pytest.Item, list[pytest.TestReport]] = {}
        self._waiting: dict[pytest.Item, list[Save]] = {}

    def after_passing(self, test: pytest.Item, save: Save) -> None:
        self._waiting.setdefault(test, []).append(save)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """The outermost wrapper, so that it sees what `xfail` made of the report."""
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        self._reports.setdefault(item, []).append(report)
        if report.when == "teardown":
            saves = self._waiting.pop(item, [])
            if has_passed(self._reports.pop(item)):
                save_or_fail(saves, report)
