"""ALLOC_BYTES and ALLOC_COUNT: the requests to the interpreter's allocators."""

import gc
import threading
import tracemalloc

import papikit

BOTH = "ALLOC_BYTES,ALLOC_COUNT"


def fill(kept, size=1000):
    for i in range(len(kept)):
        kept[i] = bytes(size)


def test_an_empty_block_reads_zero_and_so_does_one_around_it():
    gc.collect()  # This empties the free lists.
    with papikit.counters(BOTH) as outer, papikit.counters(BOTH) as inner:
        pass
    assert dict(inner) == dict(outer) == {"ALLOC_BYTES": 0, "ALLOC_COUNT": 0}


def test_an_outer_region_leaves_out_the_inner_ones_objects():
    papikit.configure_regions(BOTH)
    try:
        for _ in range(2):
            papikit.regions(reset=True)
            with papikit.region("outer"), papikit.region("inner"):
                pass
        assert dict(papikit.regions(reset=True).regions["outer"]) == dict.fromkeys(
            BOTH.split(","), 0
        )
    finally:
        papikit.configure_regions()


def test_bytes_agree_with_tracemalloc_on_objects_that_stay_alive():
    for size in 100, 100000:  # pymalloc passes the second on to the raw allocator.
        kept, traced = [None] * 200, [None] * 200
        with papikit.counters(BOTH) as counted:
            fill(kept, size)
        tracemalloc.start()
        fill(traced, size)
        alive, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert abs(counted["ALLOC_BYTES"] - alive) < 1000
        assert 200 <= counted["ALLOC_COUNT"] < 210


def test_only_the_scope_process_has_other_threads():
    worker = threading.Thread(target=bytes, args=(10**7,))
    with papikit.counters(BOTH, scope="process") as whole, papikit.counters(BOTH) as own:
        worker.start()
        worker.join()
    assert (whole["ALLOC_BYTES"] // 10**6, own["ALLOC_BYTES"] // 10**6) == (10, 0)


def test_losing_the_wrappers_to_tracemalloc_is_labelled_and_mended():
    tracemalloc.start()
    with papikit.counters(BOTH) as disturbed:
        tracemalloc.stop()
    with papikit.counters(BOTH) as later:
        bytes(10**6)
    assert disturbed.quality("ALLOC_BYTES") == "estimated"
    assert (later.quality("ALLOC_BYTES"), later["ALLOC_BYTES"] // 1000) == ("exact", 1000)


def test_a_trace_names_the_functions_that_allocate():
    def frugal(a=1, b=2, c=3, d=4, e=5, f=6):
        pass

    def greedy():
        return b"x" * size

    def work():
        for _ in range(100):
            frugal()
            greedy()

    size = 10000
    result = papikit.trace(work, "ALLOC_BYTES")
    own = {f.name.rpartition(".")[2]: f.self_count for f in result.functions}
    assert own["greedy"] // 10000 == 100
    assert own["frugal"] == 0
    assert own["work"] < 1000
