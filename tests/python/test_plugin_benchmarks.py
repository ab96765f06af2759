"""--papikit-benchmarks, beside the real pytest-benchmark and pytest-codspeed. Counts are pages."""

import json
import re
import sys

import pytest

from support import pythons, run, workload_library
from support.pytests import pytest_in, python_with

FLAG = "--papikit-benchmarks"
PRELUDE = """
import asyncio, ctypes, os, random, unittest
import pytest

work = ctypes.CDLL(os.environ["WORKLOAD"]).workload_run
EXTRA = int(os.environ.get("EXTRA", 0))

def touch(pages, target=0):
    work(b"touch", pages + target)
    return pages
"""

TESTS = """
@pytest.mark.benchmark(group="pages", max_time=1)
def test_arguments(benchmark):
    assert benchmark(touch, 100, target=EXTRA) == 100
    benchmark.extra_info.update(size=3, odd={1: {2}, "nan": float("nan")})

def test_decorator(benchmark):
    benchmark.group = "late"
    @benchmark
    def result():
        return touch(110)
    assert result == 110

def test_setup(benchmark):
    log = []
    def setup():
        log.append("setup")
        return (touch(500) - 380,), {}
    def teardown(pages):
        log.append(touch(pages))
    assert benchmark.pedantic(touch, setup=setup, teardown=teardown, rounds=3) == 120
    assert log == ["setup", 120] * (len(log) // 2) and len(log) >= 6

def test_setup_with_arguments(benchmark):
    seen = []
    benchmark.pedantic(touch, args=(130,), setup=seen.append, rounds=2)
    assert set(seen) == {130}

def test_iterations(benchmark):
    benchmark.pedantic(touch, kwargs={"pages": 140}, rounds=4, iterations=50, warmup_rounds=1)

def test_once(benchmark):
    only = [None]
    benchmark.pedantic(only.pop)

def test_coroutine(codspeed_benchmark):
    async def fetch(pages):
        await asyncio.sleep(0)
        return touch(pages)
    assert codspeed_benchmark(fetch, 150) == 150

@pytest.mark.benchmark
@pytest.mark.parametrize("pages", [160])
def test_marker(pages):
    touch(pages)

class TestCase(unittest.TestCase):
    @pytest.mark.codspeed_benchmark
    def test_method(self):
        touch(170)

def test_random(benchmark):
    assert benchmark.pedantic(random.random) == random.Random(0).random()

def test_random_at_every_call(benchmark):
    drawn = set()
    benchmark(lambda: drawn.add(random.random()))
    assert len(drawn) == 1

def test_misuse(benchmark):
    with pytest.raises(ValueError, match="rounds"):
        benchmark.pedantic(int, rounds=0)
    with pytest.raises(ValueError, match="iterations"):
        benchmark.pedantic(int, setup=int, iterations=2)
    with pytest.raises(TypeError, match="not both"):
        benchmark.pedantic(int, args=(1,), setup=lambda: ((2,), {}))
    with pytest.raises(RuntimeError, match="only once"):
        benchmark(int)

@pytest.mark.xfail(strict=True)
def test_wrong(benchmark):
    assert benchmark(touch, 1) == 2

def test_ordinary():
    pass
"""
PAGES = {
    "test_arguments": 100,
    "test_decorator": 110,
    "test_setup": 120,
    "test_setup_with_arguments": 130,
    "test_iterations": 140,
    "test_coroutine": 150,
    "test_marker[160]": 160,
    "test_method": 170,
}
PLUGINS = [(), ("pytest-benchmark",), ("pytest-codspeed",), ("pytest-benchmark", "pytest-codspeed")]


@pytest.fixture
def session(tmp_path):
    def session(*options, plugins=(), tests=TESTS, **variables):
        (tmp_path / "test_it.py").write_text(PRELUDE + tests)
        _, env = python_with(pythons.OWN, *plugins)
        env.update(WORKLOAD=workload_library(), PAPIKIT_EVENTS="PAGE_FAULTS", **variables)
        command = sys.executable, "-B", "-m", "pytest", "--strict-markers"
        return pytest_in(tmp_path, *options, env=env, command=command)

    return session


@pytest.mark.parametrize("plugins", PLUGINS, ids=lambda names: "+".join(names) or "neither")
def test_the_fixtures_and_markers_are_served(session, tmp_path, plugins):
    done = session(FLAG, "--papikit-save=saved", "-m", "benchmark", plugins=plugins)
    assert "12 passed, 1 deselected, 1 xfailed in" in done.stdout, done.stdout
    documents = [json.loads(path.read_text()) for path in (tmp_path / "saved").iterdir()]
    saved = {each["name"].split("::")[-1]: each for each in documents}
    assert saved.keys() == {*PAGES, "test_once", "test_random", "test_random_at_every_call"}
    assert {name: saved[name]["totals"]["PAGE_FAULTS"]["value"] for name in PAGES} == PAGES
    assert saved["test_iterations"]["runs"] == 4
    extra_info = {"size": 3, "odd": {"1": "{2}", "nan": "nan"}}
    assert saved["test_arguments"]["benchmark"] == {"group": "pages", "extra_info": extra_info}
    assert "[late] test_it.py::test_decorator: PAGE_FAULTS 110\n" in done.stdout
    assert re.search(r"note: .*cold start \(test_it.py::test_once and 1 more\)", done.stdout)


def test_a_benchmark_is_gated(session):
    chosen = FLAG, "-k", "test_arguments or marker"
    session(*chosen, "--papikit-save=saved")
    gate = "--papikit-compare=saved", "--papikit-fail-over=PAGE_FAULTS=2"
    done = session(*chosen, *gate, "-n1", EXTRA=5)
    assert "1 failed, 1 passed" in done.stdout
    assert re.search(r"changed most.*\n.*\n +workload_run .* \+5 ", done.stdout)


@pytest.mark.parametrize("plugins", PLUGINS[:3], ids=lambda names: "+".join(names) or "neither")
def test_without_the_flag_they_are_left_alone(session, plugins):
    tests = """
def test_theirs(benchmark):
    print("served by", type(benchmark).__module__)
"""
    done = session("-s", "--papikit-save=saved", plugins=plugins, tests=tests)
    owner = f"served by {plugins[0].replace('-', '_')}." if plugins else "'benchmark' not found"
    assert owner in done.stdout
    assert done.returncode == 1
    assert "add --papikit-benchmarks" in done.stdout


def test_measure_and_benchmark_do_not_share_a_file(session):
    tests = """
def test_measure_first(measure, benchmark):
    measure(int, warmup=0)
    with pytest.raises(ValueError, match="distinct name="):
        benchmark(int)

def test_benchmark_first(measure, benchmark):
    benchmark.pedantic(int)
    with pytest.raises(ValueError, match="distinct name="):
        measure(int)
    measure(int, name="other", warmup=0)
"""
    done = session(FLAG, tests=tests)
    assert done.returncode == 0, done.stdout


LAZY = """
import io, itertools

def generator():
    yield touch(10)

async def async_generator():
    yield touch(10)

def finished():
    pages = generator()
    list(pages)
    return pages

import concurrent.futures

class Countdown:
    def __next__(self): ...

TARGETS = {
    "lazy_generator": generator,
    "lazy_async": async_generator,
    "lazy_map": lambda: map(touch, [10]),
    "lazy_chain": lambda: itertools.chain(generator()),
    "lazy_reversed": lambda: reversed([1]),
    "lazy_own": Countdown,
    "lazy_in_a_tuple": lambda: (1, generator()),
    "lazy_future": concurrent.futures.Future,
    "finished": finished,
    "file": io.StringIO,
}

# Each also touches pages at once, so that a stray fault is within the limit.
@pytest.mark.parametrize("name", TARGETS)
def test_it(benchmark, name):
    benchmark.pedantic(lambda: touch(500) and TARGETS[name](), setup=int, rounds=3)

def test_measure(measure):
    measure(lambda: touch(500) and zip(generator()), name="lazy_zip", warmup=3)
"""


def test_a_lazy_result_is_inconclusive_under_a_limit(session, tmp_path):
    saved = session(FLAG, "--papikit-save=saved", tests=LAZY)
    assert "11 passed in" in saved.stdout, saved.stdout
    gate = "--papikit-compare=saved", "--papikit-fail-over=PAGE_FAULTS=2"
    done = session(FLAG, *gate, tests=LAZY)
    warned = re.findall(r"^\S*?(\w+)]? is checked only in part", done.stdout, re.M)
    assert set(warned) == set(re.findall(r"lazy_\w+", LAZY)), done.stdout
    assert "note: the function returned a lazy iterator (map)" in done.stdout
    assert done.returncode == 1
    compare = "papikit", "compare", "saved", "saved", "--fail-over=PAGE_FAULTS=2"
    folders = run(*compare, cwd=tmp_path, check=False)
    assert folders.returncode == 3
    assert "9 changes are inconclusive: some of the work was not counted" in folders.stdout


def test_two_measurers_are_refused(session):
    done = session(FLAG, "--codspeed", plugins=["pytest-codspeed"])
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "cannot both measure" in done.stderr
