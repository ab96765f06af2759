"""papikit's pytest plugin: the `measure` fixture, baselines, and limits on growth.

It is a package of its own so that pytest loads neither papikit nor libpapi until a test asks.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Protocol

import pytest

from ._saving import PLUGIN_NAME, Saver
from ._session import Ledger, check_options

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Mapping

    from papikit import Samples

__all__ = ["InconclusiveWarning", "Measure"]

MARKER = "papikit(fail_over, in_process): this test's own limits, and whether not to fork for it"

# Before any conftest.py is loaded, they are pytest's or xdist's, and no test needs them.
THREADS_AT_START = frozenset(os.listdir("/proc/self/task") if os.path.isdir("/proc/self") else ())


class InconclusiveWarning(UserWarning):
    """A limit could not be checked, and inconclusive results are allowed."""


class Measure(Protocol):
    """The type of the `measure` fixture."""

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
    ) -> Samples: ...


@pytest.fixture
def _papikit_names() -> set[str]:
    """The names that this test has measured under, with any fixture. Each name is one file."""
    return set()


@pytest.fixture
def measure(request: pytest.FixtureRequest, _papikit_names: set[str]) -> Measure:
    """Call as papikit.sample, which here measures as for a baseline, unless it is given `warmup`.

    The result is saved and compared as the --papikit options ask, with the functions of one more
    call unless `trace` is false. A test that measures more than once gives each measurement a
    `name`. The collector's share is left out of comparisons, unless `without_gc` is false.
    `fail_over` gives it limits of its own.
    """
    from ._fixture import Measurer

    return Measurer(request.node, _papikit_names)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("papikit", "counting with papikit")
    group.addoption(
        "--papikit-simulate",
        action="store_true",
        help="run under the simulator with a fixed hash seed, and count instructions by default",
    )
    group.addoption(
        "--papikit-benchmarks",
        action="store_true",
        help="measure the `benchmark` fixture and marker of pytest-benchmark and pytest-codspeed",
    )
    group.addoption(
        "--papikit-scope",
        type=lambda word: word.strip().lower(),
        choices=("thread", "children", "process", "descendants"),
        help="whose work to count, unless a test says; by default the whole process's",
    )
    group.addoption("--papikit-save", metavar="DIR", help="save each measurement in DIR")
    group.addoption("--papikit-compare", metavar="DIR", help="compare with the baseline in DIR")
    group.addoption(
        "--papikit-fail-over",
        metavar="EVENT=PCT",
        action="append",
        help="fail a test whose EVENT grew by more than PCT percent over the baseline",
    )
    group.addoption(
        "--papikit-allow-inconclusive",
        action="store_true",
        help="only warn of a test whose limit could not be checked",
    )
    group.addoption(
        "--papikit-accept",
        metavar="TEST",
        action="append",
        help="replace the baseline of this test, or of those that match, and check the rest",
    )
    group.addoption(
        "--papikit-in-process",
        action="store_true",
        help="run gated tests in the session's own process, and not each in a forked copy",
    )
    group.addoption(
        "--papikit-without-gc",
        action="store_true",
        help="insist on leaving out the collector's share: refuse a baseline that lacks it",
    )


def needs_simulator(options: Any) -> bool:
    runs_no_test = any(getattr(options, name, False) for name in ("help", "version", "collectonly"))
    return bool(options.papikit_simulate) and not runs_no_test


def isolates_tests(options: Any) -> bool:
    gates = options.papikit_save is not None or options.papikit_compare is not None
    return gates and not options.papikit_in_process


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    """The earliest hook, before output is captured and any conftest.py is run."""
    if needs_simulator(early_config.known_args_namespace):
        from ._simulation import replace_process

        replace_process(early_config)
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not needs_simulator(config.option):
        return None
    from ._simulation import run_in_child

    return run_in_child(config)


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    check_options(config)
    config.addinivalue_line("markers", MARKER)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Ledger(config))
    if config.getoption("papikit_save") is not None or config.getoption("papikit_accept"):
        config.pluginmanager.register(Saver(), PLUGIN_NAME)
    if config.getoption("papikit_simulate"):
        from ._simulation import LongerTimeouts, count_instructions_by_default

        count_instructions_by_default(config)
        config.pluginmanager.register(LongerTimeouts())
        if isolates_tests(config.option):
            from ._isolation import Isolator

            config.pluginmanager.register(Isolator())
    if config.getoption("papikit_benchmarks"):
        # Of two plugins' fixtures with one name, the later registered wins.
        config.pluginmanager.import_plugin(f"{__name__}._benchmarks")
