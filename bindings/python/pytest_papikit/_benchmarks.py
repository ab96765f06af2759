"""--papikit-benchmarks: the fixtures and markers of pytest-benchmark and pytest-codspeed.

This module is a plugin of its own, which is registered only under that flag.
"""

from __future__ import annotations

import functools
import inspect
import os
import random
import sys
import unittest
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import pytest

from papikit._amending import amended
from papikit._baselines import Measurement
from papikit._calls import Calls, is_coroutine_function
from papikit._result import stored
from papikit._settling import is_simulated

from ._fixture import Measurer

T = TypeVar("T")

NAMES = "codspeed_benchmark", "benchmark"  # of both the fixtures and the markers
BENCHMARK = pytest.StashKey["Benchmark"]()


def marker_of(test: pytest.Item) -> pytest.Mark | None:
    return next(filter(None, map(test.get_closest_marker, NAMES)), None)


def has_fixture(test: pytest.Item, *names: str) -> bool:
    return any(name in getattr(test, "fixturenames", ()) for name in names)


def default_runs() -> int:
    return 5 if is_simulated() else 10


def require_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, int) or count < least:
        raise ValueError(f"{name} must be an int of at least {least}, not {count!r}")


def as_json(value: object) -> object:
    """extra_info may hold anything. What JSON cannot is kept as text."""
    if isinstance(value, Mapping):
        return {as_text(key): as_json(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_json(each) for each in value]
    is_number = isinstance(value, (int, float)) and abs(value) < 2**63
    return value if is_number or value is None else as_text(value)


def as_text(value: object) -> str:
    return str(value).encode(errors="backslashreplace").decode().replace("\0", "\\0")


def seed_random() -> None:
    """Suites that were written for pytest-codspeed rely on its seeding. Here it is before each
    call, since the number of warm-up calls varies."""
    random.seed(0)


@contextmanager
def random_restored() -> Iterator[None]:
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


class Round:
    """The arguments of `pedantic`'s next call, which its `setup` may supply."""

    def __init__(self, args: Any, kwargs: Any, setup: Callable[..., Any] | None) -> None:
        self.args, self.kwargs = self._given = args, kwargs
        self._setup = setup

    def set_up(self, complete: Callable[[object], Any]) -> None:
        seed_random()
        args, kwargs = self._given
        if self._setup is None:
            return
        # pytest-codspeed gives `setup` the arguments, and pytest-benchmark does not.
        wants_arguments = (args or kwargs) and not takes_no_arguments(self._setup)
        supplied = complete(self._setup(*args, **kwargs) if wants_arguments else self._setup())
        if supplied and (args or kwargs):
            raise TypeError("give `args` and `kwargs`, or a `setup` that returns them, not both")
        self.args, self.kwargs = supplied or self._given


def makes_a_generator(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def takes_no_arguments(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    except ValueError:  # A built-in that has no signature.
        pass
    return True


class Benchmark:
    """The `benchmark` fixture. It is judged after the test, which may yet add to `extra_info`."""

    enabled, disabled = True, False
    stats = None  # There are no times.

    def __init__(self, test: pytest.Item, names: set[str]) -> None:
        marker, callspec = marker_of(test), getattr(test, "callspec", None)
        self.name, self.fullname = test.name, test.nodeid
        self.param: str | None = callspec.id if callspec else None
        self.params: dict[str, object] | None = callspec.params if callspec else None
        self.group: object = marker.kwargs.get("group") if marker else None
        self.extra_info: dict[str, Any] = {}
        self._measurer = Measurer(test, names)
        self._measured: Measurement | None = None
        self._is_used = False

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """pytest-benchmark refuses a fixture of this name that is not of its own class."""
        theirs = sys.modules.get("pytest_benchmark.fixture")
        return getattr(theirs, "BenchmarkFixture", Benchmark)

    def __call__(self, target: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        __tracebackhide__ = True
        if makes_a_generator(target):
            return self.pedantic(target, args, kwargs, rounds=default_runs())  # It gets a note.
        calls = Calls(functools.partial(target, *args, **kwargs), seed_random)
        returned: T = self._take(calls, runs=default_runs())
        return returned

    def pedantic(
        self,
        target: Callable[..., T],
        args: Any = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[..., Any] | None = None,
        teardown: Callable[..., object] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> T:
        """Each round is one call: `iterations` is for timers that are too coarse for that."""
        __tracebackhide__ = True
        require_count("rounds", rounds, 1)
        require_count("warmup_rounds", warmup_rounds, 0)
        require_count("iterations", iterations, 1)
        if iterations > 1 and setup:
            raise ValueError("`setup` runs before each call, so it cannot go with `iterations`")
        this = Round(args, kwargs or {}, setup)

        def call() -> Any:
            return target(*this.args, **this.kwargs)

        async def call_and_await() -> Any:
            return await call()

        def tear_down() -> object:
            return teardown(*this.args, **this.kwargs) if teardown else None

        work = call_and_await if is_coroutine_function(target) else call
        calls: Calls = Calls(work, lambda: this.set_up(calls.complete), tear_down)
        # A test that asks for a single call may have a target that works only once.
        repeats = bool(setup) or (rounds, warmup_rounds, iterations) != (1, 0, 1)
        options = {"runs": rounds, "warmup": warmup_rounds, "settle": repeats, "trace": repeats}
        returned: T = self._take(calls, **options)
        if not repeats:
            self._amend(["pedantic asked for one call, so the count includes a cold start"])
        return returned

    def _take(self, calls: Calls, **options: Any) -> Any:
        __tracebackhide__ = True
        with calls, random_restored():
            if self._is_used:
                raise RuntimeError("the benchmark fixture can be used only once in a test")
            self._is_used = True
            self._measured = self._measurer.take(calls, **options)
            return calls.returned

    def _amend(self, notes: list[str], **keys: object) -> None:
        assert self._measured
        result = stored(amended(self._measured.result._snapshot(), notes, **keys))
        self._measured = self._measured._replace(result=result)

    def judge(self) -> None:
        __tracebackhide__ = True
        if self._measured is None:
            return
        group = "" if self.group is None else as_text(self.group)
        if group or self.extra_info:
            self._amend([], benchmark={"group": group, "extra_info": as_json(self.extra_info)})
        self._measurer.judge(self._measured, group=group)
        self._measurer.save_once_passed(self._measured)


def new_benchmark(test: pytest.Item, names: set[str]) -> Benchmark:
    test.stash[BENCHMARK] = Benchmark(test, names)
    return test.stash[BENCHMARK]


@pytest.fixture
def codspeed_benchmark(request: pytest.FixtureRequest, _papikit_names: set[str]) -> Benchmark:
    """Measures a function with papikit, and returns its value."""
    return new_benchmark(request.node, _papikit_names)


@pytest.fixture
def benchmark(codspeed_benchmark: Benchmark) -> Benchmark:
    """Measures a function with papikit, and returns its value."""
    return codspeed_benchmark


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("codspeed", False) or "CODSPEED_ENV" in os.environ:
        raise pytest.UsageError("--papikit-benchmarks and CodSpeed cannot both measure in one run")
    for name in NAMES:
        config.addinivalue_line("markers", f"{name}: measure this test with papikit")


def pytest_itemcollected(item: pytest.Item) -> None:
    """So that `-m benchmark` selects every benchmark."""
    is_benchmark = has_fixture(item, *NAMES) or marker_of(item)
    if is_benchmark and not item.get_closest_marker("benchmark"):
        item.add_marker("benchmark")


@contextmanager
def measuring_whole(test: Any) -> Iterator[None]:
    """A test with the marker and no fixture is itself what is measured."""
    if not marker_of(test) or has_fixture(test, *NAMES, "measure"):
        yield
        return
    function = test.obj

    def measured(*args: Any, **kwargs: Any) -> object:
        __tracebackhide__ = True
        return new_benchmark(test, set())(function, *args, **kwargs)

    test.obj = functools.wraps(function)(measured)
    try:
        yield
    finally:
        test.obj = function


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, None]:
    """By now a plugin for async tests has put in the function that runs one on its own loop."""
    with measuring_whole(pyfuncitem):
        yield


@pytest.hookimpl(hookwrapper=True, specname="pytest_runtest_call")
def pytest_runtest_call_of_unittest(item: pytest.Item) -> Generator[None, object, None]:
    is_unittest = issubclass(getattr(item, "cls", None) or object, unittest.TestCase)
    with measuring_whole(item) if is_unittest else nullcontext():
        yield


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs after pytest's own, so only if the test raised nothing."""
    if BENCHMARK in item.stash:
        used = item.stash[BENCHMARK]
        del item.stash[BENCHMARK]
        used.judge()
