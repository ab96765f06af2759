"""Scenes with threads, greenlets, forks and other hooks."""

import ctypes
import gc
import os
import sys
import threading

from stage import (
    SHARES_HOOK,
    all_named,
    assert_unhooked,
    branch,
    expect,
    faults,
    leaf,
    scene,
    the,
    touch,
)

import papikit


def in_threads(count, function):
    for _ in range(count):
        thread = threading.Thread(target=function)
        thread.start()
        thread.join()


@scene
def memory_grows_with_stacks_alone():
    class Allocator(ctypes.Structure):
        _fields_ = tuple((f"field{n}", ctypes.c_size_t) for n in range(10))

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
    assert [(gap.what, gap.count) for gap in result.gaps] == (
        [] if SHARES_HOOK else [("thread", 1)]
    )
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
        assert "branch" in seen and " had " in "".join(result.notes), result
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
