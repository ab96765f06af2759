"""papikit's pytest plugin: the `measure` fixture, baselines, and limits on growth.

It is a package of its own so that pytest loads neither papikit nor libpapi until a test asks.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from papikit import Samples

__all__ = ["InconclusiveWarning", "Measure"]

# Measurements travel in each test's user_properties, which also come back from xdist's workers.
SUMMARY = "papikit"
COMPARED = "papikit_compared"


class InconclusiveWarning(UserWarning):
    """A count grew past its limit, but the runs are too few or too noisy to be sure."""


class Measure(Protocol):
    """The type of the `measure` fixture."""

    def __call__(
        self,
        function: Callable[[], object],
        events: str | Iterable[str] | None = None,
        *,
        name: str = "",
        without_gc: bool | None = None,
        **options: Any,
    ) -> Samples: ...


@pytest.fixture
def measure(request: pytest.FixtureRequest) -> Measure:
    """Call as papikit.sample, which here defaults to 10 runs after one warm-up.

    The result is saved and compared as the --papikit options ask. A test that measures more than
    once gives each measurement a `name`. `without_gc` overrides --papikit-without-gc.
    """
    from ._fixture import Measurer

    return Measurer(request)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("papikit", "counting with papikit's `measure` fixture")
    group.addoption("--papikit-save", metavar="DIR", help="save each measurement in DIR")
    group.addoption("--papikit-compare", metavar="DIR", help="compare with the baseline in DIR")
    group.addoption(
        "--papikit-fail-over",
        metavar="EVENT=PCT",
        action="append",
        help="fail a test whose EVENT grew by more than PCT percent over the baseline",
    )
    group.addoption(
        "--papikit-without-gc",
        action="store_true",
        help="record the garbage collector's share, and compare each count less that share",
    )


def folder(config: pytest.Config, option: str) -> Path | None:
    """From where pytest was started, since a test may change directory."""
    given = config.getoption(option)
    return None if given is None else config.invocation_params.dir / str(given)


class Gate:
    """Keeps a run with limits from passing when it compared nothing."""

    compared = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.compared |= any(key == COMPARED for key, _ in report.user_properties)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK and not self.compared:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self.compared:
            terminalreporter.write_line("papikit: no measurement had a baseline to check", red=True)


def check_limits(options: list[str]) -> None:
    """Refuse a blank, as from an unset shell variable, which the library takes for no limit.

    It refuses every other bad limit itself, and two for one event in any spellings.
    """
    if not all(option.replace(",", "").strip() for option in options):
        raise pytest.UsageError("--papikit-fail-over has an empty limit: write EVENT=PERCENT")


def pytest_configure(config: pytest.Config) -> None:
    baseline = folder(config, "papikit_compare")
    if baseline and not baseline.is_dir():
        raise pytest.UsageError(f"no baseline at {baseline}: make one with --papikit-save")
    if limits := config.getoption("papikit_fail_over"):
        check_limits(limits)
        if not baseline:
            raise pytest.UsageError("--papikit-fail-over needs --papikit-compare")
        if not hasattr(config, "workerinput") and not config.getoption("collectonly"):
            config.pluginmanager.register(Gate())


def pytest_terminal_summary(terminalreporter: Any) -> None:
    lines = [
        line
        for outcome in ("passed", "failed")
        for report in terminalreporter.stats.get(outcome, ())
        for key, line in getattr(report, "user_properties", ())
        if key == SUMMARY
    ]
    if lines:
        terminalreporter.section("papikit")
        for line in sorted(lines):
            terminalreporter.write_line(line)
