"""Sixteen threads at once, for test_free_threading.py: python crowd_scenes.py LIBRARY SCENE..."""

import ctypes
import gc
import os
import sys
import sysconfig
import threading
import traceback
from functools import partial

import papikit

THREADS = 16
ROUNDS = 20 if os.environ.get("PAPIKIT_STRESS") == "long" else 1
SLACK = 12  # The interpreter's own allocations may meet a fresh page.
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

work = ctypes.CDLL(sys.argv[1]).workload_run
work.argtypes = ctypes.c_char_p, ctypes.c_int64
touch = partial(work, b"touch")
SCENES = {}


def scene(function):
    SCENES[function.__name__] = function
    return function


def together(function):
    """Calls function(number) on each thread at once, and gives the values."""
    barrier, values = threading.Barrier(THREADS), {}

    def run(number):
        try:
            touch(1)
            barrier.wait()
            values[number] = function(number)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    threads = [threading.Thread(target=run, args=(n,)) for n in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [values[number] for number in range(THREADS)]


def pages_of(number):
    """Far enough apart that no thread's count can pass for another's."""
    return 20 * (number + 1)


def near(count, pages):
    return pages <= count <= pages + SLACK


@scene
def first_uses():
    def use(number):
        names = papikit.__all__[number:] + papikit.__all__[:number]
        with papikit.counters("PAGE_FAULTS", split_gc=True):
            return {name: getattr(papikit, name) for name in names[:: 1 if number % 2 else -1]}

    seen = together(use)
    assert all(names == seen[0] for names in seen)
    assert len(gc.callbacks) == 1


@scene
def blocks():
    def count(number):
        pages = pages_of(number)
        for _ in range(10):
            with papikit.counters(["PAGE_FAULTS", "TASK_CLOCK"]) as outer:
                with papikit.counters("faults") as inner:
                    touch(pages)
                touch(pages)
            assert near(inner["PAGE_FAULTS"], pages), (pages, inner)
            assert 0 <= outer["PAGE_FAULTS"] - 2 * pages <= 3 * SLACK, (pages, outer)
        return inner

    finished = together(count)
    counts = [block["PAGE_FAULTS"] for block in finished]
    read = together(lambda _: [papikit.loads(b.format("json"))["PAGE_FAULTS"] for b in finished])
    assert read == [counts] * THREADS


@scene
def samples():
    def sample(number):
        return papikit.sample(partial(touch, pages_of(number)), "PAGE_FAULTS", runs=9, warmup=1)

    medians = [runs["PAGE_FAULTS"].median for runs in together(sample)]
    assert medians == [pages_of(number) for number in range(THREADS)], medians


@scene
def regions():
    papikit.configure_regions("PAGE_FAULTS")
    shared = papikit.region("shared")(touch)

    @papikit.region("steps")
    def steps():
        for _ in range(5):
            yield touch(10)

    def mark(number):
        for turn in range(20):
            with papikit.region(f"thread {number}"):
                shared(pages_of(number))
            # More names than `region` remembers, so that it forgets them under other threads.
            with papikit.region(f"name {number} {turn}"):
                pass
            if turn == number:
                papikit.regions()
        for _ in steps():
            touch(100)

    together(mark)
    result = papikit.regions(reset=True)
    assert result.complete and len(result.regions) == 21 * THREADS + 1, result.notes
    for number in range(THREADS):
        inner = result.regions[f"thread {number}"].regions["shared"]
        assert inner.calls == 20 and near(inner["PAGE_FAULTS"], 20 * pages_of(number)), inner
    assert result.regions["steps"].calls == THREADS
    assert near(result.regions["steps"]["PAGE_FAULTS"] / THREADS, 50), result.regions["steps"]


@scene
def regions_around_event_loops():
    import asyncio

    papikit.configure_regions("PAGE_FAULTS")

    async def request():
        await asyncio.sleep(0)
        with papikit.region("request"):
            touch(50)

    async def serve():
        await asyncio.gather(request(), request())

    def run_loop(_):
        with papikit.region("loop"):
            asyncio.run(serve())

    together(run_loop)
    result = papikit.regions(reset=True)
    loop = result.regions["loop"]
    assert (loop.calls, loop.quality("PAGE_FAULTS")) == (THREADS, "exact"), result
    assert loop.regions["request"].calls == 2 * THREADS
    assert near(loop.regions["request"]["PAGE_FAULTS"] / (2 * THREADS), 50), result


@scene
def regions_in_greenlets():
    from greenlet import getcurrent, greenlet

    papikit.configure_regions("PAGE_FAULTS")

    def waits():
        with papikit.region("waits"):
            getcurrent().parent.switch()

    def mark(_):
        for _ in range(100):
            other = greenlet(waits)
            other.switch()
            other.switch()
            with papikit.region("runs"):
                pass

    together(mark)
    found = papikit.regions(reset=True).regions
    assert {name: (r.calls, r.quality("PAGE_FAULTS")) for name, r in found.items()} == {
        "waits": (100 * THREADS, "estimated"),
        "runs": (100 * THREADS, "exact"),
    }, found


@scene
def the_collectors_share():
    class Cycle:
        def __del__(self):
            touch(100)

    def collect(_):
        with papikit.counters("PAGE_FAULTS", split_gc=True) as block:
            cycle = Cycle()
            cycle.itself = cycle
            del cycle
            gc.collect()
            touch(300)
        return block["PAGE_FAULTS"], block.gc["PAGE_FAULTS"]

    gc.disable()
    counts = together(collect)
    # Any thread may free any cycle, and a collection is skipped while another runs.
    assert all(0 <= whole - share - 300 <= 3 * SLACK for whole, share in counts), counts
    assert sum(share for _, share in counts) >= 100, counts
    gc.enable()


@scene
def one_set_and_one_list_for_all():
    names = ["PAGE_FAULTS", "TASK_CLOCK"]
    shared = papikit.EventSet(names)

    def change(number):
        for _ in range(3000):
            if number == 0:
                shared.remove("TASK_CLOCK")
                shared.add("TASK_CLOCK")
                assert len(shared.read()) == 2
            elif number == 1:
                del names[1:]
                names.append("task_clock".upper())
            elif number < 6:
                assert len(papikit.counters(names)) in (1, 2)
            else:
                assert shared.read() in ((0,), (0, 0))

    together(change)


def leaf(pages):
    touch(pages)


@scene
def one_trace_of_all():
    import math

    builtins = math.sin, math.cos, math.atan, math.erf, abs, round

    def job(number):
        for function in fresh:
            function()
        for _ in range(100):
            for builtin in builtins:
                builtin(1.0)
        own = {"__name__": "own", "leaf": leaf}
        exec(f"def thread_{number}(): leaf({pages_of(number)})", own)
        for _ in range(5):
            own[f"thread_{number}"]()

    made = {"__name__": "fresh"}
    exec("\n".join(f"def f{n}(): pass" for n in range(300)), made)
    fresh = [made[f"f{n}"] for n in range(300)]
    result = papikit.trace(lambda: together(job), "PAGE_FAULTS")
    assert result.complete, result.gaps
    found = {(function.module, function.name): function for function in result.functions}
    assert {found["fresh", f"f{n}"].calls for n in range(300)} == {THREADS}
    for builtin in builtins:
        assert found[builtin.__module__, builtin.__name__].calls == 100 * THREADS, builtin
    for number in range(THREADS):
        own = found["own", f"thread_{number}"]
        assert own.calls == 5 and near(own.count, 5 * pages_of(number)), own


@scene
def traces_of_code_that_is_freed():
    def job(number):
        for turn in range(40):
            code = (lambda: None).__code__.replace(co_firstlineno=1 + 40 * number + turn)
            type(job)(code, {"__name__": "made"})()
            addresses.add(id(code))
            if turn % 16 == number:
                gc.collect()

    addresses = set()
    made = [f for f in papikit.trace(lambda: together(job)).functions if f.module == "made"]
    assert len(addresses) < 40 * THREADS, "no address was used again"
    assert sorted((f.line, f.calls) for f in made) == [(n + 1, 1) for n in range(40 * THREADS)]


@scene
def traces_that_end_while_threads_run():
    def job(number):
        try:
            for _ in range(0 if number else 3):
                result = papikit.trace(lambda: leaf(100), "PAGE_FAULTS")
                (found,) = (f for f in result.functions if f.name == "leaf")
                assert found.calls == 1 and near(found.count, 100), found
            while number and not done.wait(0.0005):
                sorted(map(pages_of, range(50)))
        finally:
            done.set()

    done = threading.Event()
    together(job)


@scene
def traces_that_compete():
    def compete(number):
        own = {"__name__": "own", "leaf": leaf}
        exec(f"def thread_{number}(): leaf({pages_of(number)})", own)
        while True:
            try:
                result = papikit.trace(own[f"thread_{number}"], "PAGE_FAULTS")
            except papikit.PapiError as error:
                assert error.code is papikit.Status.EISRUN, error
                threading.Event().wait(0.002)
                continue
            (found,) = (f for f in result.functions if f.name.startswith("thread_"))
            assert (found.name, found.calls) == (f"thread_{number}", 1), found
            assert near(found.count, pages_of(number)), found
            return

    together(compete)
    assert [sys.monitoring.get_tool(tool) for tool in range(6)] == [None] * 6


sys.setswitchinterval(1e-4)
for name in sys.argv[2:] * ROUNDS:
    SCENES[name]()
assert sys._is_gil_enabled() != FREE_THREADED
with papikit.counters("PAGE_FAULTS") as last:
    pass
assert last.environment["runtime"].endswith(" free-threaded") == FREE_THREADED
