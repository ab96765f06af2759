"""What measuring costs from Python, beside raw libpapi. Run with EVENTS LIBRARY."""

from __future__ import annotations

import ctypes
import subprocess
import sys
from collections.abc import Callable
from itertools import repeat
from time import perf_counter_ns

BATCH = 200
SECONDS_EACH = 0.7


def command() -> list:
    return [sys.executable, __file__]


def best_of(ours: Callable[[], float], raw: Callable[[], float], seconds: float) -> list[float]:
    rounds = []
    deadline = perf_counter_ns() + seconds * 1e9
    while perf_counter_ns() < deadline:
        rounds.append((ours(), raw()))
    return [min(column) for column in zip(*rounds)]


def each_ns(loop: Callable[[int], None]) -> float:
    loop(1)
    began = perf_counter_ns()
    loop(BATCH)
    return (perf_counter_ns() - began) / BATCH


def process_ns(code: str) -> float:
    began = perf_counter_ns()
    subprocess.run([sys.executable, "-c", code], check=True)
    return perf_counter_ns() - began


def main(events: str, library: str) -> None:
    from papikit import EventSet, configure_regions, counters, region

    raw_papi_ns = ctypes.CDLL(library).raw_papi_ns
    raw_papi_ns.argtypes = ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int64
    raw_papi_ns.restype = ctypes.c_double
    names = events.split(",")
    configure_regions(names)

    def raw(what: str, times: int = 1) -> Callable[[], float]:
        return lambda: times * raw_papi_ns(events.encode(), what.encode(), BATCH)

    def scopes(times: int) -> None:
        for _ in repeat(None, times):
            with counters([*names]):
                pass

    def regions(times: int) -> None:
        for _ in repeat(None, times):
            with region("inner"):
                pass

    def read() -> float:
        def reads(times: int) -> None:
            for _ in repeat(None, times):
                running.read()

        with EventSet(names) as running:
            running.start()
            return each_ns(reads)

    def nested_scope() -> float:
        with counters(names):
            return each_ns(scopes)

    def nested_region() -> float:
        with region("outer"):
            return each_ns(regions)

    first_count = f"import papikit\nwith papikit.counters({names}) as c: pass\nc[{names[0]!r}]"
    for name, ours, theirs, seconds in [
        ("read", read, raw("read"), SECONDS_EACH),
        ("scope", lambda: each_ns(scopes), raw("start-stop"), SECONDS_EACH),
        ("nested scope", nested_scope, raw("read", 2), SECONDS_EACH),
        ("region", lambda: each_ns(regions), raw("start-stop"), SECONDS_EACH),
        ("nested region", nested_region, raw("read", 2), SECONDS_EACH),
        ("import", lambda: process_ns(first_count), lambda: process_ns("pass"), 1.5),
    ]:
        print(name, *(f"{ns:.0f}" for ns in best_of(ours, theirs, seconds)), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
