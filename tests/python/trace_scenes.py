"""Scenes that test_trace.py runs on each Python: trace_scenes.py LIBRARY SCENE..."""

import contextlib
import ctypes
import gc
import mmap
import os
import sys
import threading
import weakref
from functools import partial

import papikit

work = ctypes.CDLL(sys.argv[1]).workload_run
work.argtypes = ctypes.c_char_p, ctypes.c_int64
touch = partial(work, b"touch")
# The interpreter's own allocations may meet a fresh page.
SLACK = 12
SHARES_HOOK = sys.version_info >= (3, 12)
SCENES = {}


def scene(function):
    SCENES[function.__name__] = function
    return function


def faults(function):
    return papikit.trace(function, "PAGE_FAULTS")


def all_named(result, name):
    return [f for f in result.functions if f.name == name or f.name.endswith(f".{name}")]


def the(result, name):
    found = all_named(result, name)
    assert len(found) == 1, (name, result.functions)
    return found[0]


def expect(result, name, calls, own, with_callees=None):
    found = the(result, name)
    assert found.calls == calls, found
    assert own <= found.self_count <= own + SLACK, found
    assert 0 <= found.count - (with_callees or own) <= 3 * SLACK, found


@contextlib.contextmanager
def raises(kind, words=""):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind}")


def assert_unhooked():
    assert sys.getprofile() is None
    if SHARES_HOOK:
        assert [sys.monitoring.get_tool(tool) for tool in range(6)] == [None] * 6
    expect(faults(leaf), "leaf", 1, 100)


def leaf():
    touch(100)


def branch():
    touch(50)
    leaf()
    leaf()


@scene
def known_faults_by_function():
    def top():
        branch()
        leaf()
        memory.write(filling)

    memory, filling = mmap.mmap(-1, 500 * mmap.PAGESIZE), b"x" * 500 * mmap.PAGESIZE
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    result = faults(top)
    expect(result, "mmap.write", 1, 500)
    expect(result, "leaf", 3, 300)
    expect(result, "branch", 1, 50, 250)
    hottest, found = result.functions[0], the(result, "leaf")
    assert (hottest.name, hottest.module) == ("mmap.write", "mmap")
    assert (found.module, found.file) == ("__main__", __file__)
    assert found.line == leaf.__code__.co_firstlineno
    assert the(result, "top").count == result["PAGE_FAULTS"]
    assert sum(function.self_count for function in result.functions) == result["PAGE_FAULTS"]
    assert (len(result.functions), result.complete, result.notes) == (4, True, [])
    assert result.quality("PAGE_FAULTS") == "exact"
    assert papikit.loads(result.format("json")).functions == result.functions


@scene
def the_hooks_own_faults_are_left_out():
    """Its tables for 16,383 stacks take some hundreds of pages."""

    def left(depth):
        return depth and left(depth - 1) + right(depth - 1)

    def right(depth):
        return depth and left(depth - 1) + right(depth - 1)

    with papikit.counters("PAGE_FAULTS") as whole:
        result = faults(lambda: left(13))
    assert the(result, "left").calls + the(result, "right").calls == 2**14 - 1
    assert result["PAGE_FAULTS"] <= SLACK < 200 < whole["PAGE_FAULTS"], (result, whole)


@scene
def time_is_the_processors_and_not_the_walls():
    import time

    def spin():
        work(b"spin", 20_000)

    def many_calls():
        for _ in range(20_000):
            len(())

    def top():
        spin()
        time.sleep(0.05)
        many_calls()

    result = papikit.trace(top)
    assert the(result, "spin").self_count >= 19e6
    assert the(result, "sleep").self_count < 25e6
    assert result.overhead["TASK_CLOCK"] > 0
    assert result.quality("TASK_CLOCK") == "estimated"
    assert "taken off" in result.reason("TASK_CLOCK")


@scene
def recursion_is_counted_once():
    def down(depth):
        touch(10)
        return depth and up(depth)

    def up(depth):
        down(depth - 1)

    def endless():
        endless()

    def overflow():
        with raises(RecursionError):
            endless()
        leaf()

    result = faults(lambda: down(9))
    expect(result, "down", 10, 100)
    expect(result, "up", 9, 0, 90)
    result = faults(overflow)
    assert the(result, "endless").calls > 900
    assert the(result, "overflow").count >= the(result, "endless").count + 100
    assert the(result, "endless").count == the(result, "endless").self_count


@scene
def generators_count_only_their_own_steps():
    def inner():
        for _ in range(3):
            touch(20)
            yield

    def outer():
        yield from inner()

    def consumer():
        for _ in outer():
            touch(100)

    result = faults(consumer)
    expect(result, "inner", 4, 60)
    expect(result, "outer", 4, 0, 60)
    expect(result, "consumer", 1, 300, 360)


@scene
def coroutines_count_only_their_own_steps():
    import asyncio

    async def small():
        for _ in range(3):
            touch(20)
            await asyncio.sleep(0)

    async def large():
        touch(200)
        try:
            await asyncio.sleep(60)
        finally:
            touch(200)

    async def main():
        cancelled = asyncio.ensure_future(large())
        await asyncio.gather(small(), small())
        cancelled.cancel()
        await asyncio.wait([cancelled])

    asyncio.run(main())
    result = faults(lambda: asyncio.run(main()))
    expect(result, "small", 8, 120)
    expect(result, "large", 2, 400)
    for refused in main, lambda: main():
        with raises(TypeError, "runs it"):
            faults(refused)


@scene
def exceptions_unwind_the_stack():
    def fails():
        touch(30)
        {}.pop("absent")

    def passes_on():
        sorted([1], key=lambda _: fails())

    def catches():
        for _ in range(2):
            try:
                passes_on()
            except KeyError:
                touch(100)

    result = faults(catches)
    expect(result, "fails", 2, 60)
    expect(result, "sorted", 2, 0, 60)
    expect(result, "dict.pop", 2, 0)
    expect(result, "catches", 1, 200, 260)


@scene
def a_failure_leaves_no_hook():
    import signal

    for kind, function in [
        (ZeroDivisionError, lambda: 1 / 0),
        (SystemExit, sys.exit),
        (KeyboardInterrupt, lambda: signal.raise_signal(signal.SIGINT)),
    ]:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with raises(kind):
            faults(function)
        assert_unhooked()
    for event, words in [("TOT_INZ", "TOT_INS"), ("faults,TASK_CLOCK", "one event"), (" ", "empty")]:
        with raises(papikit.PapiError, words):
            papikit.trace(leaf, event)
    for function, event in [(None, "faults"), (leaf, ["faults"])]:
        with raises(TypeError):
            papikit.trace(function, event)
    assert_unhooked()


@scene
def a_nested_trace_is_refused_and_the_outer_goes_on():
    def outer():
        with raises(papikit.PapiError, "EISRUN"):
            faults(leaf)
        with papikit.counters("PAGE_FAULTS,CONTEXT_SWITCHES", skip_unavailable=True):
            branch()

    result = faults(outer)
    expect(result, "branch", 1, 50, 250)
    assert result.complete


@scene
def any_callable_will_do():
    expect(faults(partial(touch, 100)), "partial.__call__", 1, 100)
    expect(faults(partial(branch)), "partial.__call__", 1, 0, 250)
    expect(faults([].sort), "list.sort", 1, 0)


class Cat:
    def speak(self):
        touch(10)

    @property
    def legs(self):
        touch(30)


class Dog:
    @staticmethod
    def speak():
        touch(200)


@scene
def functions_of_one_name_stay_apart():
    class Stack(list):
        def append(self, item):
            super().append(item)

    def top():
        Cat().speak(), Dog.speak(), Cat().legs, Stack().append(1), dict.fromkeys(())
        (lambda: touch(40))()
        (lambda: touch(80))()
        for place in "/one/place.py", "/another/place.py":
            exec(compile("pass", place, "exec"), {})

    result = faults(top)
    expect(result, "Cat.speak", 1, 10)
    expect(result, "Dog.speak", 1, 200)
    expect(result, "Cat.legs", 1, 30)
    expect(result, "list.append", 1, 0)
    expect(result, "dict.fromkeys", 1, 0)
    large, small = all_named(result, "<lambda>")
    assert (large.self_count // 40, small.self_count // 40, large.line - small.line) == (2, 1, 1)
    assert [function.module for function in all_named(result, "<module>")] == ["place.py"] * 2


@scene
def freed_code_is_not_kept_or_mistaken_for_the_next():
    addresses, survivors = [], []

    def top():
        for number in range(200):
            code = (lambda: None).__code__.replace(co_name=f"f{number}", co_firstlineno=number + 1)
            type(leaf)(code, {"__name__": f"\udce9{number}"})()
            addresses.append(id(code))
            survivors.append(weakref.ref(code))
            del code
        assert not any(survivor() for survivor in survivors)

    made = [f for f in faults(top).functions if f.module.startswith("\\udce9")]
    assert len(set(addresses)) < 100, "no address was used again"
    assert sorted((f.line, f.calls) for f in made) == [(n + 1, 1) for n in range(200)]


def in_threads(count, function):
    for _ in range(count):
        thread = threading.Thread(target=function)
        thread.start()
        thread.join()


@scene
def memory_grows_with_stacks_alone():
    class Allocator(ctypes.Structure):
        _fields_ = [(f"field{n}", ctypes.c_size_t) for n in range(10)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Allocator
    held = []

    def turn():
        in_threads(150, lambda: None)
        for _ in range(3000):
            eval("len(())", {})
        gc.collect()
        now = mallinfo()
        held.append(now.field7 + now.field4)  # in use, and mapped

    papikit.trace(lambda: [turn() for _ in range(3)])
    assert held[2] - held[1] < 30_000, held


@scene
def new_threads_are_traced():
    import _thread

    def top():
        in_threads(3, branch)
        done = _thread.allocate_lock()
        done.acquire()
        _thread.start_new_thread(lambda: (leaf(), done.release()), ())
        done.acquire()

    result = faults(top)
    expect(result, "branch", 3, 150, 750)
    expect(result, "leaf", 7, 700)
    assert the(result, "top").count < 100, "it has the other threads' counts"
    assert result.complete, result


@scene
def a_warm_pool_is_traced_each_time():
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        pool.submit(branch).result()
        for _ in range(2):
            result = faults(lambda: pool.submit(branch).result())
            expect(result, "branch", 1, 50, 250)
            expect(result, "_worker", 0, 0, 250)
            assert result.complete, result


@scene
def a_thread_that_outlives_the_call_is_counted_to_the_end():
    state = {"touched": False, "finish": False}

    def lingers():
        touch(300)
        state["touched"] = True
        while not state["finish"]:
            pass
        leaf()

    def top():
        thread.start()
        while not state["touched"]:
            os.sched_yield()

    thread = threading.Thread(target=lingers)
    try:
        result = faults(top)
    finally:
        state["finish"] = True
        thread.join()
    expect(result, "lingers", 1, 300)
    assert result.complete and not all_named(result, "leaf"), result


@scene
def a_native_thread_is_traced_or_missed_openly():
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: leaf())
    create, join, place = libc.pthread_create, libc.pthread_join, ctypes.byref(thread)
    result = faults(lambda: (create(place, None, body, None), join(thread, None)))
    if SHARES_HOOK:
        expect(result, "leaf", 1, 100)
    assert [(gap.what, gap.count) for gap in result.gaps] == ([] if SHARES_HOOK else [("thread", 1)])
    assert result.complete == SHARES_HOOK


@scene
def a_forked_child_is_not_traced_and_may_trace():
    parent = os.getpid()

    def top():
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
            branch()
        else:
            assert the(faults(leaf), "leaf").self_count >= 100

    status = 1
    try:
        result = faults(top)
    except papikit.PapiError as error:
        status = error.code != papikit.Status.EFORKED
        raise
    finally:
        if os.getpid() != parent:
            os._exit(status)
    assert the(result, "leaf").calls == 2
    assert result.complete


@scene
def other_hooks_are_put_back_and_noted():
    seen = []

    def hook(frame, event, argument):
        seen.append(frame.f_code.co_name)

    for install, installed in (sys.setprofile, sys.getprofile), (sys.settrace, sys.gettrace):
        install(hook)
        result = faults(leaf)
        branch()
        assert installed() is hook
        install(None)
        assert the(result, "leaf").calls == 1
        assert "branch" in seen and "hook" in "".join(result.notes), result
        seen.clear()
    assert_unhooked()


@scene
def cprofile_around_and_inside():
    import cProfile

    with cProfile.Profile() as profiler:
        assert the(faults(branch), "leaf").calls == 2
        in_threads(0, None)
    assert in_threads.__code__ in [entry.code for entry in profiler.getstats()]

    result = faults(lambda: cProfile.Profile().runcall(branch))
    assert result["PAGE_FAULTS"] >= 250
    assert result.complete == SHARES_HOOK == bool(all_named(result, "leaf")), result
    assert_unhooked()


@scene
def greenlets_have_their_own_stacks():
    from greenlet import greenlet

    def old():
        while True:
            main.switch()
            leaf()

    def young():
        touch(30)
        main.switch()
        touch(30)

    def top():
        second = greenlet(young)
        for other in second, first, second, first:
            other.switch()
            touch(200)

    main, first = greenlet.getcurrent(), greenlet(old)
    first.switch()
    result = faults(top)
    expect(result, "leaf", 2, 200)
    assert the(result, "old").count >= 200
    assert the(result, "young").count >= 60 and the(result, "young").calls == 1
    assert 800 + 60 > the(result, "top").count >= 800


@scene
def calls_agree_with_cprofile():
    import ast
    import cProfile
    import difflib
    import json
    import pathlib
    import tokenize
    from collections import Counter

    source = pathlib.Path(json.__file__).read_text()

    def program():
        lines = source.splitlines(keepends=True)
        tokens = list(tokenize.generate_tokens(iter(lines).__next__))
        json.loads(json.dumps([token[:4] for token in tokens], indent=1))
        list(difflib.unified_diff(lines, ast.unparse(ast.parse(source)).splitlines(True)))

    program()
    gc.collect()
    gc.disable()
    profiler, theirs, ours = cProfile.Profile(), Counter(), Counter()
    profiler.runcall(program)
    for entry in profiler.getstats():
        if not isinstance(entry.code, str):
            theirs[entry.code.co_filename, entry.code.co_firstlineno] += entry.callcount
        elif "_lsprof" not in entry.code:
            name = entry.code.split("'")[1] if "'" in entry.code else entry.code.split()[2]
            theirs[name.strip(">").split(".")[-1]] += entry.callcount
    for function in faults(program).functions:
        key = (function.file, function.line) if function.file else function.name.split(".")[-1]
        ours[key] += function.calls
    gc.enable()
    assert len(ours) > 80 and sum(ours.values()) > 10_000
    assert ours == theirs, (ours - theirs, theirs - ours)


@scene
def simulated_counts_are_near_the_untraced():
    """It runs only under the simulator, and prints each shape's untraced and traced count."""
    import json

    numbers = [n * 7919 % 1009 for n in range(1000)]

    def add(number):
        return number + 1

    def counter():
        for number in numbers:  # noqa: UP028
            yield number

    def native():
        work(b"loop", 500_000)

    def sorting():
        sorted(numbers)

    def arithmetic():
        for number in numbers:
            number = (number + 1) & 255

    def calls():
        for number in numbers:
            add(number)

    def builtins():
        stack = []
        for _ in numbers:
            stack.append(len(stack))

    def generator():
        for _ in counter():
            pass

    counts = {}
    for shape in native, sorting, arithmetic, calls, builtins, generator:
        untraced = papikit.profile(shape, "TOT_INS", warmup=2)["TOT_INS"]
        result = papikit.trace(shape)
        assert result.quality("TOT_INS") == "simulated" and "hook" in result.reason("TOT_INS")
        counts[shape.__name__] = untraced, the(result, shape.__name__).count, result.overhead["TOT_INS"]
    print(json.dumps([counts, result.reason("TOT_INS")]))


if __name__ == "__main__":
    touch(1)
    for name in sys.argv[2:]:
        SCENES[name]()
