"""--papikit-benchmarks: the fixtures and markers of pytest-benchmark and pytest-codspeed.

This module is a plugin of its own, which is registered only under that flag.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
import random
import sys
import unittest
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NoReturn, TypeVar

import pytest

import papikit
from papikit._baselines import Measurement
from papikit._calls import Call, Calls, is_coroutine_function

from ._fixture import AFTER_BODY, Measurer, Rules

T = TypeVar("T")

NAMES = "codspeed_benchmark", "benchmark"  # of both the fixtures and the markers
BODY = pytest.StashKey["SkippableBody"]()


def marker_of(test: pytest.Item) -> pytest.Mark | None:
    return next(filter(None, map(test.get_closest_marker, NAMES)), None)


def has_fixture(test: pytest.Item, *names: str) -> bool:
    return any(name in getattr(test, "fixturenames", ()) for name in names)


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


def with_keys(result: papikit.Samples, **keys: object) -> papikit.Samples:
    """The core keeps keys that it does not know."""
    return papikit.Samples(papikit.loads(json.dumps({**result.to_dict(), **keys}))._snapshot())


class Seeder:
    """Suites that were written for pytest-codspeed rely on its seeding. Here it is before each
    call, since their number varies. It is slow, so it stops if the first call draws nothing."""

    def __init__(self) -> None:
        self._calls, self._draws = 0, True
        self._seeded: object = None

    def __call__(self) -> None:
        self._calls += 1
        if self._calls == 2:
            self._draws = random.getstate() != self._seeded
        if self._draws:
            random.seed(0)
        if self._calls == 1:
            self._seeded = random.getstate()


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
        self._setup, self._seed = setup, Seeder()

    def set_up(self, complete: Callable[[object], Any]) -> None:
        self._seed()
        args, kwargs = self._given
        if self._setup is None:
            return
        # pytest-codspeed gives `setup` the arguments, and pytest-benchmark does not.
        wants_arguments = (args or kwargs) and not takes_no_arguments(self._setup)
        supplied = complete(self._setup(*args, **kwargs) if wants_arguments else self._setup())
        if supplied and (args or kwargs):
            raise TypeError("give `args` and `kwargs`, or a `setup` that returns them, not both")
        self.args, self.kwargs = supplied or self._given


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

    def __init__(self, test: pytest.Item, names: set[str]) -> None:
        marker, callspec = marker_of(test), getattr(test, "callspec", None)
        self.name, self.fullname = test.name, test.nodeid
        self.param: str | None = callspec.id if callspec else None
        self.params: dict[str, object] | None = callspec.params if callspec else None
        self.group: object = marker.kwargs.get("group") if marker else None
        self.extra_info: dict[str, Any] = {}
        self._measurer = Measurer(test, names)
        self._measured: tuple[Rules, Measurement] | None = None
        self._is_used = False

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """pytest-benchmark refuses a fixture of this name that is not of its own class."""
        theirs = sys.modules.get("pytest_benchmark.fixture")
        return getattr(theirs, "BenchmarkFixture", Benchmark)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"papikit's benchmark fixture has no `{name}`, since it takes counts and no times: "
            "use the `measure` fixture, which returns them, or leave out --papikit-benchmarks"
        )

    def __call__(self, target: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        __tracebackhide__ = True
        calls = Calls(target, Seeder(), may_be_lazy=True)
        calls.pass_arguments(args, kwargs)
        returned: T = self.take(calls)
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

        def set_up() -> None:
            this.set_up(calls.complete)
            calls.pass_arguments(this.args, this.kwargs)

        def tear_down() -> object:
            return teardown(*this.args, **this.kwargs) if teardown else None

        calls = Calls(target, set_up, tear_down, may_be_lazy=True)
        # A test that asks for a single call may have a target that works only once.
        repeats = bool(setup) or (rounds, warmup_rounds, iterations) != (1, 0, 1)
        options = {"runs": rounds, "warmup": warmup_rounds, "settle": repeats, "trace": repeats}
        returned: T = self.take(calls, **options)
        return returned

    def take(self, calls: Calls, **options: Any) -> Any:
        __tracebackhide__ = True
        with calls, random_restored():
            if self._is_used:
                raise RuntimeError("the benchmark fixture can be used only once in a test")
            self._is_used = True
            rules = self._measurer.rules()
            measured = self._measurer.take(rules, calls, **options)
            if not options.get("settle", True):
                note = "pedantic asked for one call, so the count includes a cold start"
                noted = measured.result._snapshot().noted("cold-start", note)
                measured = measured._replace(result=papikit.Samples(noted))
            self._measured = rules, measured
            return calls.returned

    def judge(self) -> None:
        __tracebackhide__ = True
        if self._measured is None:
            return
        rules, measured = self._measured
        group = "" if self.group is None else as_text(self.group)
        if group or self.extra_info:
            about = {"group": group, "extra_info": as_json(self.extra_info)}
            measured = measured._replace(result=with_keys(measured.result, benchmark=about))
        self._measurer.judge(rules, measured, group)


def new_benchmark(test: pytest.Item, names: set[str]) -> Benchmark:
    made = Benchmark(test, names)
    test.stash[AFTER_BODY] = made.judge
    return made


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


def pytest_plugin_registered(plugin: object, manager: pytest.PytestPluginManager) -> None:
    """Without pytest-benchmark, pytest would refuse its hooks as unknown. They are about times and
    its own reports, so none is called."""
    for caller in manager.get_hookcallers(plugin) or ():
        for hook in caller.get_hookimpls() if caller.name.startswith("pytest_benchmark_") else ():
            hook.optionalhook = True  # type: ignore[misc]


def pytest_itemcollected(item: pytest.Item) -> None:
    """So that `-m benchmark` selects every benchmark."""
    is_benchmark = has_fixture(item, *NAMES) or marker_of(item)
    if is_benchmark and not item.get_closest_marker("benchmark"):
        item.add_marker("benchmark")


def is_measured_whole(test: pytest.Item) -> bool:
    """A test with the marker and no fixture is itself what is measured."""
    return bool(marker_of(test)) and not has_fixture(test, *NAMES, "measure")


@contextmanager
def function_replaced(test: Any, replacement: Callable[..., object]) -> Iterator[None]:
    function = test.obj
    test.obj = functools.wraps(function)(replacement)
    try:
        yield
    finally:
        test.obj = function


class SkippableBody:
    """An async test's body. A plugin wraps it in a function that runs a loop, and calling that with
    the body skipped gives the wrapper's own cost."""

    def __init__(self, body: Callable[..., Any]) -> None:
        self.is_skipped = False

        async def run(*args: Any, **kwargs: Any) -> object:
            return await (skip if self.is_skipped else body)(*args, **kwargs)

        async def skip(*args: Any, **kwargs: Any) -> None:
            pass

        self.run = run


class CallsThroughWrapper(Calls):
    body: SkippableBody

    def prepare(self) -> Call:
        self.body.is_skipped = False
        return super().prepare()

    def prepare_empty(self) -> Call:
        self.body.is_skipped = True
        return self._call


def measuring_whole(test: Any) -> AbstractContextManager[None]:
    if not is_measured_whole(test):
        return nullcontext()
    function = test.obj

    def measured(*args: Any, **kwargs: Any) -> object:
        __tracebackhide__ = True
        if BODY not in test.stash or is_coroutine_function(function):
            return new_benchmark(test, set())(function, *args, **kwargs)
        calls = CallsThroughWrapper(function, Seeder())
        calls.body = test.stash[BODY]
        calls.pass_arguments(args, kwargs)
        return new_benchmark(test, set()).take(calls)

    return function_replaced(test, measured)


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, None]:
    """By now a plugin for async tests has put in the function that runs one on its own loop."""
    with measuring_whole(pyfuncitem):
        yield


@pytest.hookimpl(hookwrapper=True, specname="pytest_runtest_call")
def pytest_runtest_call_before_wrappers(item: Any) -> Generator[None, object, None]:
    if issubclass(getattr(item, "cls", None) or object, unittest.TestCase):
        replacing = measuring_whole(item)
    elif is_measured_whole(item) and is_coroutine_function(getattr(item, "obj", None)):
        item.stash[BODY] = SkippableBody(item.obj)
        replacing = function_replaced(item, item.stash[BODY].run)
    else:
        replacing = nullcontext()
    with replacing:
        yield


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs after pytest's own, so only if the test raised nothing."""
    if AFTER_BODY in item.stash:
        judge = item.stash[AFTER_BODY]
        del item.stash[AFTER_BODY]
        judge()
