"""Regions: blocks, and the decorator on every kind of function."""

import asyncio
import concurrent.futures
import contextlib
import functools
import inspect
import io
import json
import threading
import warnings

import greenlet
import pytest

import papikit
from papikit import region, regions
from support import pythons, run, workload_library

pytestmark = pytest.mark.usefixtures("fresh_regions")


def tree(result=None, path=""):
    """Each region's calls and its faults to the nearest hundred, by path."""
    if result is None:
        result = regions()
        assert result.notes == []
    found = {}
    for name, part in result.regions.items():
        found[path + name] = part.calls, round(part["PAGE_FAULTS"], -2)
        found.update(tree(part, f"{path}{name}/"))
    return found


def test_blocks_nest_and_sum(touch):
    for _ in range(2):
        with region("solve"):
            touch(100)
            papikit.region_begin("sweep")
            touch(1000)
            papikit.region_end("sweep")
    assert tree() == {"solve": (2, 2200), "solve/sweep": (2, 2000)}
    assert round(regions(reset=True).regions["solve"].self_counts["faults"], -2) == 200
    assert tree() == {}


def test_threads_are_apart_and_summed(touch):
    job = region("job")(touch)
    thread = threading.Thread(target=job, args=(1000,))
    thread.start()
    thread.join()
    job(300)
    assert tree() == {"job": (2, 1300)}
    (mine,) = (part for part in regions().threads if part.tid == threading.get_native_id())
    assert tree(mine) == {"job": (1, 300)}


def test_the_decorator_keeps_the_function(touch):
    class Solver:
        @region
        def step(self, pages, *, fail=False):
            """One step."""
            touch(pages)
            return 1 / (not fail)

        @region("static")
        @staticmethod
        def helper(value):
            return value

    assert Solver().step(100) == Solver().helper(1) == 1
    with pytest.raises(ZeroDivisionError):
        Solver().step(200, fail=True)
    assert Solver.step.__doc__ == "One step."
    assert tree() == {Solver.step.__qualname__: (2, 300), "static": (1, 0)}


def test_a_coroutine_counts_only_its_own_steps(touch):
    @region("fetch")
    async def fetch(pages):
        touch(pages)
        with region("wait"):
            await asyncio.sleep(0)
            touch(100)
        return pages

    @region("request")
    async def request(pages):
        await asyncio.sleep(0)
        return await fetch(pages)

    async def bystander():
        for _ in range(4):
            touch(1000)
            await asyncio.sleep(0)

    async def main():
        return await asyncio.gather(request(200), bystander(), request(300))

    assert inspect.iscoroutinefunction(request)
    assert asyncio.run(main()) == [200, None, 300]
    assert tree() == {
        "request": (2, 700),
        "request/fetch": (2, 700),
        "request/fetch/wait": (2, 200),
    }


def test_the_decorator_sees_through_wrappers_and_objects(touch):
    async def handler():
        await asyncio.sleep(0)
        touch(1000)

    def steps():
        yield touch(1000)

    class Application:
        async def __call__(self):
            await handler()

    def wrapping(function, then=lambda made: made):
        return functools.wraps(function)(lambda: then(function()))

    asyncio.run(region("passed on")(wrapping(handler))())
    asyncio.run(region("object")(Application())())
    region("run")(wrapping(handler, asyncio.run))()
    list(region("generator")(wrapping(steps))())
    found = regions().regions
    assert len(found) == 4
    for each in found.values():
        assert (each.calls, each["PAGE_FAULTS"] // 1000) == (1, 1)


def test_a_function_that_returns_its_work_undone_is_counted_to_the_end(touch):
    async def fetch():
        await asyncio.sleep(0)
        touch(1000)
        return "fetched"

    async def stream():
        await asyncio.sleep(0)
        yield touch(1000)

    def making(make):
        touch(200)
        return make()

    async def main():
        tasks = [region("coroutine")(making)(fetch) for _ in range(2)]
        assert await asyncio.gather(*tasks) == ["fetched"] * 2
        assert len([item async for item in region("stream")(making)(stream)]) == 1

    asyncio.run(main())
    lazy = region("generator")(making)(lambda: (touch(500) for _ in range(2)))
    assert inspect.isgenerator(lazy) and not inspect.isawaitable(lazy)
    assert len(list(lazy)) == 2
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        region("closed")(making)(fetch).close()
    assert warned == []
    assert tree() == {
        "coroutine": (2, 2400),
        "stream": (1, 1200),
        "generator": (1, 1200),
        "closed": (1, 200),
    }
    assert regions().complete
    assert regions().notes == []


def test_a_generator_that_others_hold_is_returned_as_it_is_with_a_note():
    kept = (number for number in range(3))
    assert region("getter")(lambda: kept)() is kept
    assert [note.kind for note in regions().typed_notes] == ["lazy-result"]


@pytest.mark.parametrize(
    ("make", "is_undone"),
    [
        (lambda: map(str, [1]), True),
        (concurrent.futures.Future, True),
        (contextlib.contextmanager(lambda: (yield)), True),
        (io.StringIO, False),
        (dict, False),
    ],
)
def test_other_work_that_is_returned_undone_has_a_note(make, is_undone):
    for _ in range(2):
        region("maker")(lambda: make())()
    assert [note.kind for note in regions().typed_notes] == ["lazy-result"] * is_undone


def test_a_block_in_which_a_task_waits_has_a_note():
    async def kinds(waits, **options):
        with papikit.counters("PAGE_FAULTS", **options) as block:
            if waits:
                await asyncio.sleep(0)
        return [note.kind for note in block.typed_notes if note.kind == "other-tasks"]

    with papikit.counters("PAGE_FAULTS") as around_the_loop:
        assert asyncio.run(kinds(True)) == ["other-tasks"]
        assert asyncio.run(kinds(False)) == []
        assert asyncio.run(kinds(True, scope="process")) == []
    assert "other-tasks" not in [note.kind for note in around_the_loop.typed_notes]


@pytest.mark.parametrize("version", [pythons.OWN, pythons.NEWEST])
def test_a_journal_says_that_a_profiler_was_on(version, tmp_path):
    """cProfile sets a profile function, or from Python 3.12 is a tool of sys.monitoring."""
    script = tmp_path / "script.py"
    script.write_text("import os, papikit\nwith papikit.region('work'): pass\nos._exit(0)")
    python, env = pythons.with_package(version)
    for folder, flags in ("on", ["-m", "cProfile"]), ("off", []):
        output = {"PAPIKIT_OUTPUT": f"{tmp_path / folder}/", "PAPIKIT_EVENTS": "PAGE_FAULTS"}
        run(python, *flags, script, env={**env, **output})
        kinds = [note.kind for note in papikit.load(tmp_path / folder).typed_notes]
        assert kinds.count("hook-on") == (folder == "on")


def test_greenlets_are_tasks(touch):
    main = greenlet.getcurrent()

    def request(name):
        with region(name):
            main.switch()

    first, second, lone = (greenlet.greenlet(request) for _ in range(3))
    with region("server"):
        first.switch("request")
        second.switch("request")
        second.switch()
        first.switch()
        lone.switch("lone")
        touch(1000)
        lone.switch()
    server = regions().regions["server"]
    assert server.quality("PAGE_FAULTS") == "exact"
    assert (server.regions["request"].calls, server.regions["request"].discarded) == (0, 1)
    assert server.regions["lone"].quality("PAGE_FAULTS") == "estimated"


def test_a_cancelled_coroutine_is_one_call(touch):
    @region("patient")
    async def patient():
        try:
            with region("wait"):
                await asyncio.Event().wait()
        finally:
            touch(300)

    async def main():
        task = asyncio.create_task(patient())
        await asyncio.sleep(0)
        touch(1000)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert tree() == {"patient": (1, 300), "patient/wait": (1, 0)}


def test_a_generator_does_not_count_its_consumer(touch):
    @region("produce")
    def produce():
        with region("inner"):
            touch((yield "first"))
        try:
            yield "second"
        except KeyError:
            touch(200)
        return "done"

    generator = produce()
    assert next(generator) == "first"
    touch(1000)
    assert generator.send(100) == "second"
    with pytest.raises(StopIteration, match="done"):
        generator.throw(KeyError())
    assert tree() == {"produce": (1, 300), "produce/inner": (1, 100)}


def test_an_abandoned_generator_is_one_call(touch):
    @region("endless")
    def endless():
        try:
            while True:
                yield touch(100)
        finally:
            touch(200)

    for _ in zip(range(3), endless()):
        touch(1000)
    assert tree() == {"endless": (1, 500)}


@pytest.mark.parametrize("wanted", [1, 3], ids=["left to the loop", "exhausted"])
def test_an_asynchronous_generator(touch, wanted, caplog):
    @region("stream")
    async def stream():
        try:
            with region("items"):
                for item in range(2):
                    await asyncio.sleep(0)
                    touch(100)
                    yield item
        finally:
            await asyncio.sleep(0)
            touch(300)

    async def main(generator):
        taken = []
        async for item in generator:
            touch(1000)
            taken.append(item)
            if len(taken) == wanted:
                break
        return taken

    assert inspect.isasyncgenfunction(stream)
    kept_for_the_loop_to_close = stream()
    taken = asyncio.run(main(kept_for_the_loop_to_close))
    assert taken == [0, 1][:wanted]
    assert tree() == {"stream": (1, 300 + 100 * len(taken)), "stream/items": (1, 100 * len(taken))}
    assert caplog.records == []


def test_a_coroutine_past_the_limits_leaves_nothing_open(touch):
    @region("deep")
    async def descend(levels):
        with region("x" * 2000 if levels == 0 else "level"):
            await (descend(levels - 1) if levels else asyncio.sleep(0))

    asyncio.run(descend(0))
    asyncio.run(descend(70))
    assert regions(reset=True).notes
    with region("after"):
        touch(100)
    assert tree() == {"after": (1, 100)}


def test_ending_out_of_order_is_reported_not_raised(touch):
    def undecorated():
        with region("left open"):
            yield

    with region("outer"):
        generator = undecorated()
        next(generator)
    generator.close()
    result = regions()
    assert (result.regions["outer"].calls, result.regions["outer"].discarded) == (0, 1)
    assert any("outer" in note for note in result.notes)


def test_tasks_that_overlap_in_one_region_are_reported_not_miscounted():
    async def undecorated():
        with region("request"):
            await asyncio.sleep(0)

    async def main():
        await asyncio.gather(undecorated(), undecorated())
        await undecorated()

    with region("main"):
        asyncio.run(main())
    result = regions()
    outer = result.regions["main"].regions["request"]
    assert (result.regions["main"].calls, outer.calls, outer.discarded) == (1, 1, 1)
    assert (outer.regions["request"].calls, outer.regions["request"].discarded) == (0, 1)
    assert any("another task" in note for note in result.notes)


def test_tasks_that_interleave_are_discarded_though_they_end_in_order():
    async def undecorated(name, waits):
        with region(name):
            for _ in range(waits):
                await asyncio.sleep(0)

    async def main(inner_waits):
        await asyncio.gather(undecorated("slow", 3), undecorated("quick", inner_waits))

    for inner_waits, calls in [(1, (0, 1)), (0, (1, 0))]:
        asyncio.run(main(inner_waits))
        slow = regions(reset=True).regions["slow"]
        assert [(r.calls, r.discarded) for r in (slow, slow.regions["quick"])] == [calls] * 2


def test_a_lone_block_that_waits_is_an_estimate(touch):
    async def undecorated():
        with region("waits"):
            await asyncio.sleep(0)
        with region("runs"):
            touch(100)

    async def bystander():
        touch(1000)

    async def main():
        await asyncio.gather(undecorated(), bystander())

    with region("loop"):
        asyncio.run(main())
    (loop,) = regions().to_dict()["regions"]
    waits, runs, whole = (part["totals"]["PAGE_FAULTS"] for part in [*loop["regions"], loop])
    assert (waits["quality"], round(waits["value"], -2)) == ("estimated", 1000)
    assert (runs["quality"], whole["quality"]) == ("exact", "exact")


def test_joblib_takes_every_kind_of_decorated_function(program):
    done = program(f"""
        import asyncio, pickle
        from joblib import Parallel, delayed

        def touch(pages):
            ctypes.CDLL({str(workload_library())!r}).workload_run(b"touch", ctypes.c_int64(pages))

        shared = papikit.region("block")
        plain = papikit.region("plain")(touch)

        @papikit.region
        def generator(pages):
            yield touch(pages)

        @papikit.region
        async def coroutine(pages):
            touch(pages)

        @papikit.region
        async def stream(pages):
            yield touch(pages)

        async def drain(pages):
            return [item async for item in stream(pages)], await coroutine(pages)

        def job(pages):
            papikit.configure_regions("PAGE_FAULTS")
            with shared:
                plain(pages), list(generator(pages)), asyncio.run(drain(pages))
            inner = papikit.regions().regions["block"].regions
            return os.getpid(), {{name: round(r["PAGE_FAULTS"], -2) for name, r in inner.items()}}

        [(worker, counts)] = Parallel(n_jobs=2)([delayed(job)(1000)])
        assert worker != os.getpid()
        assert pickle.loads(pickle.dumps(generator)) is generator
        print(sorted(counts), set(counts.values()))
    """)
    assert done.stdout == "['coroutine', 'generator', 'plain', 'stream'] {1000}\n"


def test_a_lone_surrogate_in_a_name_is_spelled_out(touch):
    name, spelled = "caf\udce9", r"caf\udce9"
    with region(name):
        touch(100)
    region(name)(touch)(100)
    list(region(name)(lambda: (yield touch(100)))())
    papikit.region_begin(name)
    papikit.region_end(name)
    assert tree() == {spelled: (4, 300)}
    text = json.dumps(regions().to_dict()).replace(r"caf\\udce9", name)
    assert name in text
    assert list(papikit.loads(text).regions) == [spelled]


@pytest.mark.parametrize(
    "use",
    [
        papikit.counters,
        lambda name: papikit.counters([name]),
        lambda name: papikit.EventSet().add(name),
        lambda name: papikit.hotspots(int, name),
        lambda name: papikit.compare(regions(), regions(), fail_over={name: 1}),
        papikit.configure_regions,
    ],
)
def test_a_lone_surrogate_in_an_event_is_refused_by_name(use):
    with pytest.raises((ValueError, papikit.PapiError), match="udce9"):
        use("caf\udce9")


def test_names_stay_text():
    name = '=1+1, "naïve"\n<b>名前</b>'
    with region(name):
        pass
    result = regions()
    assert list(result.regions) == [name] == [r["name"] for r in result.to_dict()["regions"]]
    assert "<b>名前" not in result._repr_html_()


@pytest.mark.parametrize("use", [region, papikit.region_begin, papikit.region_end])
def test_bad_names_are_refused(use):
    with pytest.raises(ValueError, match="NUL"):
        use("cut\0short")
    with pytest.raises(TypeError):
        use(None)


PROGRAM = """
    import asyncio

    @papikit.region("solve")
    async def solve():
        await asyncio.sleep(0)
        work(b"touch", 1000)

    asyncio.run(solve())
    print(len(papikit.regions().regions))
"""


@pytest.mark.parametrize("route", ["PAPIKIT_OUTPUT", "papikit stat"])
def test_regions_are_handed_over_at_exit(program, tmp_path, route):
    out = tmp_path / "out.json"
    if route == "PAPIKIT_OUTPUT":
        program(PROGRAM, env={route: out})
    else:
        program(PROGRAM, "papikit", "stat", "--json", out)
    (solve,) = json.loads(out.read_text())["regions"]
    assert (solve["name"], solve["calls"]) == ("solve", 1)
    assert 1000 <= solve["totals"]["PAGE_FAULTS"]["value"] <= 1010


def test_regions_can_be_turned_off(program):
    assert program(PROGRAM, env={"PAPIKIT_REGIONS": "off"}).stdout == "0\n"
