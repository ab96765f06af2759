"""`with counters(...)`."""

import copy
import gc
import json
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import pytest

import papikit
from papikit import Event, PapiError, Status, counters
from support import machines

THOUSAND = range(1000, 1006)


def test_a_thousand_pages_read_a_thousand_faults(touch):
    with counters(["TASK_CLOCK", Event.PAGE_FAULTS]) as c:
        touch(1000)
    touch(1000)
    assert c["PAGE_FAULTS"] in THOUSAND
    assert 0 < c["TASK_CLOCK"] < 1.05 * c.elapsed_ns + 100_000


def test_nested_inside_other_events(touch):
    with counters(["TASK_CLOCK", "MINOR_FAULTS"]) as outer:
        touch(500)
        with counters(["PAGE_FAULTS"]) as inner:
            touch(1000)
        touch(500)
    assert inner["PAGE_FAULTS"] in THOUSAND
    assert 2000 <= outer["MINOR_FAULTS"] <= 2050


def test_sixteen_threads_at_once(touch):
    barrier = threading.Barrier(16)

    def count(_):
        touch(1)
        with counters(["PAGE_FAULTS"]) as c:
            barrier.wait()
            touch(1000)
        return c

    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(count, range(16)))
    assert [c["PAGE_FAULTS"] for c in results if c["PAGE_FAULTS"] not in THOUSAND] == []


def test_an_exception_passes_and_ends_the_count(touch):
    with pytest.raises(ZeroDivisionError), counters(["PAGE_FAULTS"]) as failed:
        touch(1000)
        raise ZeroDivisionError
    with counters(["PAGE_FAULTS"]) as after:
        touch(1000)
    assert failed["PAGE_FAULTS"] in THOUSAND
    assert after["PAGE_FAULTS"] in THOUSAND


def test_parent_and_child_after_a_fork(program):
    done = program("""
        def count():
            work(b"touch", 1)  # the workload's own pages are copied on write
            with papikit.counters(["PAGE_FAULTS"]) as c:
                work(b"touch", 1000)
            print(c["PAGE_FAULTS"], flush=True)

        count()
        if os.fork() == 0:
            count()
            os._exit(0)
        os.wait()
        count()
    """)
    assert [int(line) in THOUSAND for line in done.stdout.split()] == [True] * 3, done.stdout


def test_leaving_a_block_copies_no_pages_after_a_fork(program):
    done = program("""
        def count():
            with papikit.counters(["PAGE_FAULTS"]) as c:
                pass
            return c["PAGE_FAULTS"]

        count()
        if os.fork() == 0:
            os._exit(count())
        print(count(), os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert max(map(int, done.stdout.split())) <= 1, "one for bytecode that straddles two pages"


def test_a_forked_child_may_leave_the_block_but_not_read_it(program):
    done = program("""
        with papikit.counters(["PAGE_FAULTS"]) as c:
            if child := os.fork():
                os.wait()
                work(b"touch", 1000)
        try:
            print(c["PAGE_FAULTS"] >= 1000)
        except papikit.PapiError as error:
            print(error.code.name)
    """)
    assert done.stdout.split() == ["EFORKED", "True"]


def test_it_reads_live_and_starts_again_from_zero(touch):
    c = counters("page-faults")
    for _ in range(2):
        with c:
            touch(1000)
            live = c["PAGE_FAULTS"]
            touch(1000)
    assert live in THOUSAND
    assert 2000 <= c["PAGE_FAULTS"] <= 2005


def test_entering_twice_is_refused():
    with counters("PAGE_FAULTS") as c, pytest.raises(PapiError) as caught, c:
        pass
    assert caught.value.code is Status.EISRUN


def test_it_is_a_mapping_in_the_order_asked():
    with counters(["faults", "task-clock"]) as c:
        pass
    assert isinstance(c, Mapping)
    assert isinstance(c, papikit.Result)
    assert list(c) == ["PAGE_FAULTS", "TASK_CLOCK"]
    assert type(c["TASK_CLOCK"]) is int
    assert c["TASK_CLOCK"] == c[Event.TASK_CLOCK] == c["perf::TASK-CLOCK"]
    assert c == dict(c) == copy.deepcopy(c)
    assert (c != dict(c), c != {}) == (False, True)
    assert repr(c) == f"<papikit.counters {dict(c)}>"
    for absent in ("TOT_INS", "nonsense", "", "PAGE_FAULTS\0", 0, None):
        assert absent not in c
        with pytest.raises(KeyError):
            c[absent]


def test_every_value_says_where_it_came_from():
    with counters(["PAGE_FAULTS"]) as c:
        pass
    source = c.source("faults")
    assert source == "papi" if machines.libpapi_counts() else source in ("perf", "rusage")
    assert c.domain("faults") == ("all" if source == "rusage" else "user")
    assert c.quality("faults") is papikit.Quality.EXACT
    assert f"{c.quality('faults')} {c.scope}" == "exact thread"
    assert source in str(c)


@pytest.mark.parametrize(
    "events",
    [
        "TASK_CLOCK, PAGE_FAULTS,",
        ("TASK_CLOCK", Event.PAGE_FAULTS),
        {"TASK_CLOCK": 1, "PAGE_FAULTS": 2},
        ["TASK_CLOCK" + " " * 240, "PAGE_FAULTS" + " " * 1000],
    ],
    ids=["string", "tuple", "iterable", "long"],
)
def test_ways_to_give_events(events):
    assert list(counters(events)) == ["TASK_CLOCK", "PAGE_FAULTS"]


def test_twenty_sleeps_switch_twenty_times():
    with counters([Event.CONTEXT_SWITCHES]) as c:
        for _ in range(20):
            time.sleep(0.001)
    assert c["cs"] >= 20


def test_a_wrong_name_gets_the_nearest():
    with pytest.raises(PapiError, match="TOT_INS") as caught:
        counters(["TOT_INZ"])
    assert caught.value.code.name == "ENOEVNT"
    assert copy.copy(caught.value).code is Status.ENOEVNT


def test_an_unknown_status_is_carried_through():
    code = PapiError(-9999, "from a later release").code
    assert (code, code.name) == (-9999, "UNKNOWN")


@pytest.mark.parametrize(
    ("events", "options", "error"),
    [
        ([""], {}, PapiError),
        (["x" * 2**20], {}, PapiError),
        (["perf::PAGE-FAULTS:period=10"], {}, PapiError),
        ("PAGE_FAULTS\0,TOT_INZ", {}, ValueError),
        (["PAGE_FAULTS\0"], {}, ValueError),
        (["\ud800"], {}, ValueError),
        (b"PAGE_FAULTS", {}, TypeError),
        ([None], {}, TypeError),
        (7, {}, TypeError),
        (None, {"scope": "galaxy"}, ValueError),
        (None, {"domain": 1}, ValueError),
        (None, {"pid": 0}, ValueError),
        (None, {"pid": "1"}, TypeError),
        (None, {"pid": 2**70}, OverflowError),
        (None, {"colour": True}, TypeError),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_arguments_are_refused(events, options, error):
    with pytest.raises(error):
        counters(events, **options)


def test_an_object_that_was_never_initialised_does_not_crash():
    for kind in (counters, papikit.Region):
        with pytest.raises(TypeError), kind.__new__(kind):
            pass


def test_an_event_that_cannot_count_is_an_error_or_has_no_number():
    absent = next(event for event in Event if not papikit.describe(event).available)
    with pytest.raises(PapiError, match=absent):
        counters([absent])
    with counters([absent, "PAGE_FAULTS"], skip_unavailable=True) as c:
        pass
    assert c[absent] is None
    assert c.quality(absent) == "not-counted"
    assert c.source(absent) is papikit.Source.NONE
    assert c.domain(absent) in list(papikit.Domain)
    assert c.reason(absent)
    assert c.statistics(absent) is None


def test_children_adds_new_threads(touch):
    with counters("PAGE_FAULTS") as alone, counters("PAGE_FAULTS", scope="children") as together:
        thread = threading.Thread(target=touch, args=(5000,))
        thread.start()
        thread.join()
    assert alone["PAGE_FAULTS"] < 500
    assert 5000 <= together["PAGE_FAULTS"] < 5500


def test_a_matrix_product_agrees_with_the_process_clock(program):
    code = """
        import json, time, numpy

        def clocks():
            with open("/proc/stat") as stat:
                stolen = int(stat.readline().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")
            return numpy.array([time.process_time_ns(), time.thread_time_ns(), stolen])

        matrix = numpy.ones((1500, 1500))
        with papikit.counters(["TASK_CLOCK"], scope="process") as c:
            before = clocks()
            while (spent := clocks() - before)[0] < 6e8:
                matrix @ matrix
        print(json.dumps([c["TASK_CLOCK"], *spent, len(os.listdir("/proc/self/task"))]))
    """
    done = program(code, env={"OPENBLAS_NUM_THREADS": 2})
    counted, process, thread, stolen, threads = json.loads(done.stdout)
    # The task clock runs on while a hypervisor takes the processor away; the process's does not.
    assert 0.95 * process <= counted <= 1.05 * process + stolen
    assert threads == 1 or thread < 0.9 * process, "the product did not use the BLAS pool"


def test_forced_collections_are_the_collectors():
    with counters(["TASK_CLOCK"], split_gc=True) as c:
        gc.collect()
        gc.collect()
    assert 0.8 * c["TASK_CLOCK"] < c.gc["task-clock"] <= c["TASK_CLOCK"]


def test_a_block_that_allocates_nothing_has_no_collector_share(work):
    gc.collect()
    with counters(["TASK_CLOCK"], split_gc=True) as split, counters(["TASK_CLOCK"]) as whole:
        work(b"spin", 1000)
    assert dict(split.gc) == {"TASK_CLOCK": 0}
    assert dict(whole.gc) == {"TASK_CLOCK": None}


def test_the_collector_is_watched_once_and_only_when_asked(program):
    done = program("""
        import gc
        for split in (False, True, True):
            papikit.counters("TASK_CLOCK", split_gc=split)
            print(len(gc.callbacks))
    """)
    assert done.stdout.split() == ["0", "1", "1"]
