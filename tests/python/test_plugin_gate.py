"""A simulated suite: each test has a process of its own, and reports as if it had none."""

import json
import re
import sys
from statistics import fmean

import pytest

from support import pythons, run
from support.pytests import pytest_in, python_with

# One simulated process runs all the sessions, since most of a session's time is its start.
SESSIONS = """
import os, pytest

def session(*options, **variables):
    os.environ.update(variables)
    flags = "-q", "-rA", "--papikit-simulate", "--papikit-benchmarks", "-p", "no:cacheprovider"
    print("\\nstatus", int(pytest.main([*flags, *options])))

session("test_costs.py", "--papikit-save=first")
session("test_costs.py", "--papikit-save=reversed", "-k", "cache", REVERSED="1")
gate = "--papikit-compare=first", "--papikit-fail-over=TOT_INS=2"
session("test_costs.py", "-k", "not cache", *gate, "--papikit-accept=*accepted", WORSE="1")
session("test_outcomes.py", "--papikit-save=outcomes")
session("test_unforked.py", "--papikit-save=unforked", "--tb=no")
"""

CONFTEST = """
import os, pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.when == "call" and hasattr(item.module, "soft_failure"):
        report.outcome, report.longrepr = "failed", vars(item.module).pop("soft_failure")

def pytest_collection_modifyitems(items):
    if "REVERSED" in os.environ:
        items.reverse()

def pytest_benchmark_update_json(config, benchmarks, output_json):
    raise AssertionError
"""

COSTS = """
import gc, os
import pytest

cache = {}
worse = lambda: "WORSE" in os.environ

def test_fills_the_cache(benchmark):
    benchmark(lambda: cache.update(dict.fromkeys(range(100))))

def test_reads_the_cache(benchmark):
    benchmark(lambda: [sorted(cache) for _ in range(100)])

def test_cycles(benchmark):
    parent = worse()
    def build():
        root = []
        root += ([root if parent else None] for _ in range(30))
    benchmark(lambda: [build() for _ in range(100)])

def test_collects(benchmark):
    collect = gc.collect if worse() else int
    benchmark.pedantic(lambda: (sum(range(50_000)), collect()), setup=int, rounds=2)

def test_small(benchmark):
    benchmark(sum, tuple(range(13 if worse() else 12)), start=0)

@pytest.mark.papikit(fail_over="TOT_INS=20")
def test_own_limit(benchmark):
    benchmark(sum, range(1100 if worse() else 1000))

def test_accepted(benchmark):
    benchmark(sum, range(2000 if worse() else 1000))
"""

OUTCOMES = """
import os, signal, threading, warnings
import pytest

def test_fails(benchmark):
    print("printed in the copy")
    assert benchmark.pedantic(str, [41]) == "42"

def test_skips(benchmark):
    pytest.skip("not today")

@pytest.mark.xfail(raises=KeyError, strict=True)
def test_expected(benchmark):
    {}[0]

def test_dies(benchmark):
    os.kill(os.getpid(), signal.SIGKILL)

def test_warns(benchmark, record_property):
    warnings.warn("from the copy", FutureWarning)

def test_stats(benchmark):
    benchmark.stats.stats.mean

@pytest.fixture
def helper():
    stop = threading.Event()
    threading.Thread(target=stop.wait).start()
    yield
    stop.set()

def test_beside_a_thread(benchmark, helper):
    benchmark.pedantic(sum, [range(100)])
"""

# Each name begins with the outcome that the test has when nothing is forked.
UNFORKED = """
import random, threading, warnings
import pytest

pytestmark = pytest.mark.filterwarnings("error")

@pytest.fixture
def finalized():
    calls = []
    yield calls
    assert calls

@pytest.fixture
def factory(request, finalized):
    return lambda: request.addfinalizer(lambda: finalized.append(1))

@pytest.fixture
def seeded():
    random.seed(1)

@pytest.fixture
def log(tmp_path):
    with open(tmp_path / "log", "w") as file:
        file.write("a")
        yield file
    assert (tmp_path / "log").read_text() == "ab"

def test_passed_with_a_seed(benchmark, seeded):
    assert random.random() == random.Random(1).random()

def test_passed_with_recwarn(benchmark, recwarn):
    warnings.warn("heard")
    assert len(recwarn) == 1

def test_passed_with_its_own_filter(benchmark):
    warnings.simplefilter("always")
    warnings.warn("no error")

def test_passed_with_a_finalizer(benchmark, request, finalized):
    request.addfinalizer(lambda: finalized.append(1))
    benchmark.pedantic(sum, [range(100)])

def test_passed_with_a_factory(benchmark, factory):
    factory()

def test_passed_with_a_file(benchmark, log):
    log.write("b")

def test_failed_softly(benchmark):
    globals()["soft_failure"] = "held back"

@pytest.mark.xfail(strict=True)
def test_failed_by_passing(benchmark):
    pass

def test_failed_in_a_thread(benchmark):
    thread = threading.Thread(target=lambda: 1 / 0)
    thread.start()
    thread.join()

def test_failed_in_a_destructor(benchmark):
    type("Doomed", (), {"__del__": lambda self: 1 / 0})()
"""


def saved_in(folder):
    documents = [json.loads(path.read_text()) for path in folder.glob("*.json")]
    return {each["name"].partition("::")[2]: each for each in documents}


def instructions(document):
    return fmean(document["totals"]["TOT_INS"]["samples"])


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    suites = {"test_costs": COSTS, "test_outcomes": OUTCOMES, "test_unforked": UNFORKED}
    for name, text in {"conftest": CONFTEST, **suites}.items():
        (folder / f"{name}.py").write_text(text)
    command = "papikit", "stat", "-w", "--simulate", "-e", "TOT_INS", sys.executable
    done = pytest_in(folder, "-c", SESSIONS, command=command, env={"PYTHONHASHSEED": 0})
    return folder, re.findall(r"(.*?)^status (\d)", done.stdout, re.MULTILINE | re.DOTALL)


def test_a_simulated_suite(sessions):
    folder, [first, backwards, (worse, worse_status), (outcomes, _), _] = sessions
    assert (first[1], backwards[1], worse_status) == ("0", "0", "1"), first[0]
    baselines = saved_in(folder / "first")
    for name, again in saved_in(folder / "reversed").items():
        assert instructions(again) == pytest.approx(instructions(baselines[name]), rel=0.001)

    failed = re.findall(r"^FAILED \S+::(\w+)", worse, re.MULTILINE)
    assert sorted(failed) == ["test_collects", "test_cycles", "test_small"], worse
    assert re.search(r"^collector .* FAIL", worse, re.MULTILINE)
    assert instructions(baselines["test_accepted"]) > 1.9 * instructions(
        baselines["test_own_limit"]
    )

    assert "3 failed, 2 passed, 1 skipped, 1 xfailed" in outcomes, outcomes
    for words in (
        "AssertionError: assert '41' == '42'",
        "printed in the copy",
        "not today",
        "killed by SIGKILL",
        "FutureWarning: from the copy",
        "papikit's benchmark fixture has no `stats`",
    ):
        assert words in outcomes
    [shared] = saved_in(folder / "outcomes").values()
    assert "shared-process" in [note["kind"] for note in shared["note_kinds"]]


def test_forking_changes_no_outcome(sessions):
    output = sessions[1][-1][0]
    outcomes = re.findall(r"^([A-Z]+) test_unforked.py::(\w+)", output, re.MULTILINE)
    names = re.findall(r"def (test_\w+)", UNFORKED)
    assert sorted(outcomes) == sorted((name.split("_")[1].upper(), name) for name in names), output


ASYNC = """
import os, pytest

@pytest.mark.benchmark
@pytest.mark.asyncio
async def test_it():
    sum(range(int(os.environ["SIZE"])))
"""


@pytest.mark.long
def test_the_loop_of_a_plugin_for_async_tests_is_left_out(tmp_path):
    python, env = python_with(pythons.OWN, "pytest-asyncio")
    (tmp_path / "test_it.py").write_text(ASYNC)
    for size in 100, 200:
        flags = "--papikit-simulate", "--papikit-benchmarks", f"--papikit-save={size}"
        pytest_in(tmp_path, *flags, command=(python, "-m", "pytest"), env={**env, "SIZE": size})
    less, more = (instructions(saved_in(tmp_path / size)["test_it"]) for size in ("100", "200"))
    assert more > 1.4 * less


ONE_CALL = """
import mmap, sys, papikit

def touch(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1

try:
    result = papikit.check_baseline(lambda: touch(int(sys.argv[1])), "pages", "PAGE_FAULTS")
    print(result["PAGE_FAULTS"].median)
except papikit.BaselineFailure as failure:
    sys.exit(str(failure))
"""


def test_one_call_outside_pytest(tmp_path):
    def check(pages):
        return run(
            sys.executable, "-c", ONE_CALL, pages, cwd=tmp_path, env={"CI": None}, check=False
        )

    assert check(1000).stderr.startswith("pages is saved as ")
    same = check(1000)
    assert (float(same.stdout), same.stderr) == (1000, "")
    assert check(1030).stderr.startswith("pages grew past its limit:\n")
