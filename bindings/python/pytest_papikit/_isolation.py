"""Running each gated test in a forked copy of the session's process.

A function's count depends on what earlier calls left behind: the order of a dict's keys, a cache's
entries. Runs in one process share all that, so they agree with each other and still move when the
tests are reordered. A copy ends with its test, and so leaves nothing for the next.
"""

from __future__ import annotations

import inspect
import io
import os
import pickle
import random
import signal
import sys
import threading
import traceback
import unittest
import warnings
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import pytest

import papikit
from papikit._baselines import Baseline, Measurement, sample_for, with_functions
from papikit._calls import Calls
from papikit._counting import monitoring_tools

from . import THREADS_AT_START
from ._fixture import AFTER_BODY, DEFERRED, SHARES_PROCESS, Measurer, Rules, marked

FAILURE = pytest.StashKey[object]()

BUFFERED_FILES = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom

Shown = tuple[str, type[Warning], str, int]  # the arguments of warnings.showwarning


class Outcome(NamedTuple):
    """All that a copy sends back."""

    measurements: list[tuple[Rules, str, str, str]]
    properties: list[tuple[str, object]]
    warned: list[Shown]
    unhandled: list[Warning]
    report: dict[str, Any]
    error: BaseException | None


def sendable(value: Any, otherwise: Any) -> Any:
    try:
        return pickle.loads(pickle.dumps(value))
    except Exception:
        return otherwise


class Ending(BaseException):
    """pytest's own outcomes claim to be built-ins, and so cannot be pickled."""

    def raise_again(self) -> NoReturn:
        how, reason = self.args
        raise getattr(pytest, how).Exception(reason)


def sendable_error(error: BaseException) -> BaseException:
    for how in ("xfail", "skip", "exit", "fail"):
        if isinstance(error, getattr(pytest, how).Exception):
            return Ending(how, getattr(error, "msg", ""))
    sent: BaseException = sendable(error, Ending("fail", repr(error)))
    return sent


def record_warnings() -> list[Shown]:
    """They are shown as well, since a fixture such as `recwarn` may be listening."""
    shown: list[Shown] = []
    show = warnings.showwarning

    def record(message: Any, category: Any, filename: str, lineno: int, *more: Any) -> None:
        shown.append((str(message), sendable(category, UserWarning), filename, lineno))
        show(message, category, filename, lineno, *more)

    warnings.showwarning = record  # type: ignore[assignment]
    return shown


def record_unhandled_exceptions() -> list[Warning]:
    """Those of threads and of `__del__`. pytest's own hooks would keep them in the copy."""
    unhandled: list[Warning] = []

    def recorder(category: type[Warning]) -> Callable[[Any], None]:
        def record(about: Any) -> None:
            lines = traceback.format_exception(about.exc_type, about.exc_value, about.exc_traceback)
            unhandled.append(category("".join(lines)))

        return record

    sys.unraisablehook = recorder(pytest.PytestUnraisableExceptionWarning)
    threading.excepthook = recorder(pytest.PytestUnhandledThreadExceptionWarning)
    return unhandled


def error_of(test: pytest.Item, call: pytest.CallInfo[None]) -> BaseException | None:
    if call.excinfo:
        return sendable_error(call.excinfo.value)
    # A plugin such as pytest-check holds its failures back until the report is made.
    report = test.ihook.pytest_runtest_makereport(item=test, call=call)
    if report.failed and not report.longreprtext.startswith("[XPASS(strict)]"):
        return Ending("fail", report.longreprtext)
    return None


def run_here(test: pytest.Item, run: Callable[[], None]) -> Outcome:
    def body() -> None:
        run()
        test.stash.get(AFTER_BODY, lambda: None)()

    deferred = test.stash[DEFERRED] = []
    earlier_properties = len(test.user_properties)
    shown, unhandled = record_warnings(), record_unhandled_exceptions()
    call = pytest.CallInfo.from_call(body, "call")
    properties = test.user_properties[earlier_properties:]
    error = error_of(test, call)
    report = pytest.TestReport.from_item_and_call(test, call)
    report.user_properties = []
    return Outcome(
        [
            (
                rules,
                result.format("json"),
                "" if functions is None else functions.format("json"),
                group,
            )
            for rules, (result, functions), group in deferred
        ],
        [(k, sendable(v, repr(v))) for k, v in properties],
        shown,
        unhandled,
        test.config.hook.pytest_report_to_serializable(config=test.config, report=report),
        error,
    )


def adopt(test: pytest.Item, outcome: Outcome) -> None:
    test.user_properties += outcome.properties
    for warning in outcome.warned:
        warnings.showwarning(*warning)  # The copy's filters have let it through.
    for rules, result, functions, group in outcome.measurements:
        samples = papikit.Samples(papikit.loads(result)._snapshot())
        measured = Measurement(samples, papikit.loads(functions) if functions else None)
        Measurer(test, set()).judge(rules, measured, group)
    if outcome.error is None:
        for exception in outcome.unhandled:
            warnings.warn(exception, stacklevel=1)
        return
    hook = test.config.hook.pytest_report_from_serializable
    test.stash[FAILURE] = hook(config=test.config, data=outcome.report).longrepr
    if isinstance(outcome.error, Ending):
        outcome.error.raise_again()
    raise outcome.error


def has_child_processes() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def has_other_threads() -> bool:
    timers = {
        str(t.native_id) for t in threading.enumerate() if t.name.startswith("pytest_timeout")
    }
    return bool(set(os.listdir("/proc/self/task")) - THREADS_AT_START - timers)


def is_buffered_output(value: object) -> bool:
    """Both processes would write what is in its buffer, and neither what the copy adds."""
    return isinstance(value, BUFFERED_FILES) and not value.closed and value.writable()


def adds_finalizers_later(value: object) -> bool:
    """A factory that a fixture gives, and that registers each thing's teardown as it makes it."""
    return "addfinalizer" in getattr(getattr(value, "__code__", None), "co_names", ())


def obstacle(test: pytest.Item) -> str | None:
    """What a copy would lack, or could not report."""
    is_unittest = issubclass(getattr(test, "cls", None) or object, unittest.TestCase)
    if is_unittest or "subtests" in getattr(test, "fixturenames", ()):
        return "it may have subtests"
    if "request" in inspect.signature(getattr(test, "obj", test.runtest)).parameters:
        return "it may add fixtures, finalizers or markers through `request`"
    if any(map(is_buffered_output, getattr(test, "funcargs", {}).values())):
        return "a fixture gives it a file with a buffer"
    if any(map(adds_finalizers_later, getattr(test, "funcargs", {}).values())):
        return "a fixture gives it a function that adds finalizers"
    if sys.gettrace() or monitoring_tools() or test.config.getoption("usepdb", False):
        return "a tracer or debugger is on"
    return "that has child processes" if has_child_processes() else None


def live_as_copy(test: pytest.Item, run: Callable[[], None], orders: int, results: int) -> NoReturn:
    try:
        if os.read(orders, 1):
            outcome = run_here(test, run)
            sys.stdout.flush()
            sys.stderr.flush()
            with open(results, "wb") as pipe:
                pickle.dump(outcome, pipe)
    finally:
        os._exit(0)


def fail_for_death(status: int) -> NoReturn:
    __tracebackhide__ = True
    code = os.waitstatus_to_exitcode(status)
    if code >= 0:
        pytest.fail(f"the test's process exited with status {code}", pytrace=False)
    cause = ""
    if -code == signal.SIGILL:
        cause = ", as it is by an instruction that the simulator lacks, such as those of AVX-512"
    pytest.fail(f"the test's process was killed by {signal.Signals(-code).name}{cause}", False)


def run_in_copy(test: pytest.Item, run: Callable[[], None]) -> bool:
    """False if it cannot be, because of threads."""
    __tracebackhide__ = True
    (orders, orders_end), (results_end, results) = os.pipe(), os.pipe()
    sys.stdout.flush()
    sys.stderr.flush()
    random_state = random.getstate()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of threads, which are checked below
        alarm, copy = signal.getitimer(signal.ITIMER_REAL), os.fork()
    if not copy:
        signal.setitimer(signal.ITIMER_REAL, *alarm)  # A fork clears it.
        random.setstate(random_state)  # Python seeds it afresh after a fork.
        os.close(orders_end)
        live_as_copy(test, run, orders, results)
    os.close(orders)
    os.close(results)
    outcome = None
    try:
        with open(results_end, "rb") as pipe, open(orders_end, "wb", 0) as ordering:
            # Only now, since OpenBLAS and others end their threads at a fork.
            if has_other_threads():
                return False
            ordering.write(b"!")
            with suppress(EOFError, pickle.UnpicklingError):
                outcome = pickle.load(pipe)
    except BaseException:
        os.kill(copy, signal.SIGKILL)
        raise
    finally:
        status = os.waitpid(copy, 0)[1]
    if outcome is None:
        fail_for_death(status)
    adopt(test, outcome)
    return True


def rehearse() -> None:
    """The simulator translates the code that every copy needs here once, and not in each."""
    unsaved = Baseline("rehearsal", "", {"file": ""})
    for _ in range(2):  # The first time changes how code is translated.
        with Calls(lambda: sorted(str(number) for number in range(300))) as calls:
            measured = with_functions(
                calls, sample_for(unsaved, calls, None, runs=1, split_gc=True)
            )
    pickle.dumps(papikit.loads(measured.result.format("json")).format("json"))


class Isolator:
    """A plugin."""

    def __init__(self) -> None:
        self._has_rehearsed = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, object, None]:
        is_benchmark = item.config.option.papikit_benchmarks and item.get_closest_marker(
            "benchmark"
        )
        measures = is_benchmark or "measure" in getattr(item, "fixturenames", ())
        if not measures or marked(item, "in_process"):
            yield
            return
        run = item.runtest

        def run_isolated() -> None:
            __tracebackhide__ = True
            cause = obstacle(item)
            if not cause and not self._has_rehearsed:
                self._has_rehearsed = True
                with suppress(papikit.PapiError):  # The test may name other events.
                    rehearse()
            if cause or not run_in_copy(item, run):
                item.stash[SHARES_PROCESS] = cause or "that has other threads"
                run()

        item.runtest = run_isolated
        yield
        del item.runtest

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """An exception's traceback stays behind in the copy, which has formatted it."""
        outcome = yield
        if FAILURE in item.stash:
            outcome.get_result().longrepr = item.stash[FAILURE]
            del item.stash[FAILURE]
