"""profile, sample, hotspots and compare."""

import asyncio
import gc
import json
import os
import statistics
from functools import partial

import pytest

import papikit
from papikit import PapiError, Status, compare, hotspots, profile, sample
from support import machines
from support.stacks import under


def test_profile_counts_one_call_after_its_warm_up(touch):
    pages = [1000, 10, 10]
    result = profile(lambda: touch(pages.pop()), ["PAGE_FAULTS", "TASK_CLOCK"], warmup=2)
    assert pages == []
    assert 1000 <= result["PAGE_FAULTS"] <= 1005
    assert result.runs == 1
    assert result.overhead["TASK_CLOCK"] is not None


def test_sample_keeps_every_run(touch):
    pages = [100, 500, 200, 400, 900]
    waiting = iter(pages)
    result = sample(lambda: touch(next(waiting)), "PAGE_FAULTS", runs=5)
    runs = result["faults"]
    assert runs.values == pytest.approx(pages, abs=5)
    assert (runs.min, runs.max) == (min(runs.values), max(runs.values))
    assert runs == runs.median == statistics.median(runs.values)
    assert runs.mean == pytest.approx(statistics.mean(runs.values))
    assert runs.stddev == pytest.approx(statistics.stdev(runs.values))
    assert str(runs) == str(int(runs))
    assert papikit.loads(result.format("json"))["faults"].values == runs.values


def test_a_time_budget_ends_sampling(work):
    result = sample(partial(work, b"spin", 10_000), "TASK_CLOCK", runs=1000, seconds=0.05)
    assert 1 <= result.runs <= 6


def test_collect_runs_before_each_call_and_outside_it():
    def full_collections():
        return gc.get_stats()[-1]["collections"]

    seen, before = [], full_collections()
    options = {"runs": 2, "collect": True, "split_gc": True}
    result = sample(lambda: seen.append(full_collections() - before), "TASK_CLOCK", **options)
    assert seen == [1, 2]
    assert result.gc["TASK_CLOCK"] == 0


@pytest.mark.parametrize("measure", [profile, sample, hotspots])
def test_an_exception_passes_and_leaves_nothing_open(measure):
    if measure is hotspots:
        require_overflows()

    def fail_and_count_descriptors():
        with pytest.raises(ZeroDivisionError):
            measure(lambda: 1 / 0, "TASK_CLOCK")
        papikit.release()
        return len(os.listdir("/proc/self/fd"))

    assert fail_and_count_descriptors() == fail_and_count_descriptors()


async def coroutine():
    pass


def generator():
    yield


@pytest.mark.parametrize("measure", [profile, hotspots])
@pytest.mark.parametrize("function", [None, coroutine, generator, lambda: coroutine()])
def test_what_would_do_no_work_is_refused(measure, function):
    if measure is hotspots:
        require_overflows()
    with pytest.raises(TypeError):
        measure(function, "TASK_CLOCK")


@pytest.mark.parametrize(
    "options", [{"runs": 0}, {"runs": -1}, {"seconds": float("nan")}, {"warmup": -1}], ids=repr
)
def test_bad_sampling_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sample(int, "TASK_CLOCK", **options)


def require_overflows():
    if not machines.perf_counts("task-clock:u"):
        pytest.skip("hotspots need perf_event_open, which this machine denies")


def test_hotspots_split_three_to_one(work):
    require_overflows()
    first, second = hotspots(partial(work, b"split", 400_000), period=500_000).hotspots[:2]
    assert (first.function, second.function) == ("three_quarters", "one_quarter")
    assert (first.share, second.share) == pytest.approx((0.75, 0.25), abs=0.05)
    assert first.module.endswith("libworkload.so")


def test_hotspots_count_what_they_lose(work):
    require_overflows()
    result = hotspots(partial(work, b"spin", 50_000), period=500_000, capacity=10)
    assert sum(spot.samples for spot in result.hotspots) == 10
    assert result.lost_samples > 50


def test_compare_applies_limits(touch, tmp_path):
    before, after = (sample(partial(touch, n), "PAGE_FAULTS", runs=5) for n in (1000, 1100))
    before.save(tmp_path / "before.json")
    assert compare(before, after, fail_over="faults=12").failures == []
    found = compare(tmp_path / "before.json", after, fail_over={papikit.Event.PAGE_FAULTS: 2})
    (change,) = found.failures
    assert (change.region, change.event, change.limit) == ("", "PAGE_FAULTS", 2)
    assert change.percent == pytest.approx(10, abs=0.5)
    assert change.low <= change.percent <= change.high
    assert "PAGE_FAULTS" in str(found)
    found.save(tmp_path / "change.md")
    assert (tmp_path / "change.md").read_text() == found.format("markdown")


def test_single_runs_have_no_interval(touch):
    (change,) = compare(*(profile(partial(touch, 100), "faults") for _ in range(2))).changes
    assert (change.low, change.high, change.limit, change.failed) == (None, None, None, False)


def test_compare_refuses_what_differs():
    with pytest.raises(PapiError) as caught:
        compare(profile(int, "TASK_CLOCK"), profile(int, "PAGE_FAULTS"))
    assert caught.value.code is Status.EMISMATCH


@pytest.mark.parametrize("scope", ["thread", "process"])
def test_hotspots_have_stacks(work, scope, tmp_path):
    """The thread has room for the stacks of only a few of its samples."""
    require_overflows()
    result = hotspots(partial(work, b"split", 200_000), capacity=1000, scope=scope)
    result.save(tmp_path / "r.json")
    saved = json.loads((tmp_path / "r.json").read_text())
    for name, time in (("three_quarters", 150e6), ("one_quarter", 50e6)):
        assert under(saved, name) == pytest.approx(time, rel=0.2)
    assert under(saved, "ffi_call;.*;three_quarters") == pytest.approx(150e6, rel=0.2)
    with pytest.raises(ValueError, match="scope"):
        hotspots(int, scope="pool")


@pytest.mark.parametrize("measure", [profile, partial(sample, runs=1)])
def test_setup_runs_uncounted_before_each_call(measure, touch):
    log = []

    def setup():
        log.append("setup")
        touch(500)

    result = measure(lambda: log.append(touch(100) and 0), "PAGE_FAULTS", setup=setup, warmup=2)
    assert log[::2] == ["setup"] * 3
    assert len(log) == 6
    assert result["PAGE_FAULTS"] == pytest.approx(100, abs=3)
    with pytest.raises(TypeError, match="setup"):
        measure(int, setup=3)


@pytest.mark.parametrize("inside_a_loop", [False, True])
@pytest.mark.parametrize("wrap", [partial, lambda function, n: lambda: function(n)])
def test_sample_runs_a_coroutine_to_its_end(wrap, inside_a_loop, touch):
    loops = set()

    async def in_halves(pages):
        touch(pages // 2)
        loops.add(asyncio.get_running_loop())
        await asyncio.create_task(asyncio.sleep(0))
        touch(pages // 2)

    def measure():
        events = iter(["PAGE_FAULTS"])
        return sample(wrap(in_halves, 200), events, runs=3, setup=partial(in_halves, 600))

    async def measure_and_go_on():
        task = asyncio.current_task()
        result = measure()
        await asyncio.sleep(0)
        assert asyncio.current_task() is task
        return result

    result = asyncio.run(measure_and_go_on()) if inside_a_loop else measure()
    assert dict(result) == {"PAGE_FAULTS": pytest.approx(200, abs=3)}
    assert [loop.is_closed() for loop in loops] == [True]


def test_a_coroutines_exception_passes_and_its_tasks_end():
    tasks = []

    async def fail():
        tasks.append(asyncio.create_task(asyncio.sleep(500)))
        raise KeyError

    with pytest.raises(KeyError):
        sample(fail, "PAGE_FAULTS")
    assert [task.cancelled() for task in tasks] == [True]


def test_settling_goes_on_while_counts_fall(touch):
    dear = iter(range(200, 10, -10))
    result = sample(lambda: touch(next(dear, 10)), "PAGE_FAULTS", runs=3, settle=True)
    assert result["PAGE_FAULTS"].max == pytest.approx(10, abs=2)
