"""Scenes on one thread: the ways in which functions are called, and their names."""

import mmap
import sys
import weakref
from functools import partial

from stage import (
    SLACK,
    all_named,
    assert_unhooked,
    branch,
    expect,
    faults,
    leaf,
    raises,
    scene,
    the,
    touch,
    work,
    workload_run,
)

import papikit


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
    assert (found.module, found.file) == ("stage", leaf.__code__.co_filename)
    assert found.line == leaf.__code__.co_firstlineno
    assert the(result, "top").count == result["PAGE_FAULTS"]
    assert sum(function.self_count for function in result.functions) == result["PAGE_FAULTS"]
    assert (len(result.functions), result.complete) == (4, True)
    assert ["not the few" in note for note in result.notes] == [True]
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
    for event, words in [
        ("TOT_INZ", "TOT_INS"),
        ("faults,TASK_CLOCK", "one event"),
        (" ", "empty"),
    ]:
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
    expect(faults(partial(workload_run, b"touch", 100)), "workload_run", 1, 100)
    assert {function.name for function in faults(partial(branch)).functions} == {"branch", "leaf"}
    expect(faults([].sort), "list.sort", 1, 0)


@scene
def native_callables_are_functions():
    import ctypes
    from functools import lru_cache

    @lru_cache(maxsize=None)  # noqa: UP033
    def cached():
        touch(30)

    def top():
        workload_run(b"touch", 100), workload_run(*(b"touch", 100))
        with raises(ctypes.ArgumentError):
            workload_run(1.5, 1.5)
        cached(), cached()
        touch(50)

    kind = type(workload_run)
    before = kind.__flags__ & 1 << 11, ctypes.string_at(id(kind) + 128, 8)  # vectorcall, tp_call
    result = faults(top)
    expect(result, "workload_run", 3, 200)
    expect(result, "_lru_cache_wrapper.__call__", 2, 0, 30)
    expect(result, "cached", 1, 30)
    expect(result, "top", 1, 50, 280)
    assert before == (kind.__flags__ & 1 << 11, ctypes.string_at(id(kind) + 128, 8))


@scene
def a_function_that_was_called_never_reads_zero():
    def empty():
        pass

    def forward():
        empty(), len(()), (1).conjugate()

    def top():
        for _ in range(639):
            forward()

    for _ in range(20):
        assert all(function.self_count > 0 for function in papikit.trace(top).functions)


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
