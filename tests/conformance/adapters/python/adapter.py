"""Answers the commands of ../../README.md through papikit's public interface."""

from __future__ import annotations

import ctypes
import gc
import math
import os
import re
import sys
import threading
import time
from array import array
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

import papikit

Reply = Iterable[object]
ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}

workload_run = ctypes.CDLL(sys.argv[1]).workload_run
workload_run.argtypes = ctypes.c_char_p, ctypes.c_int64
workload_run.restype = ctypes.c_int64


def collect(times: int) -> int:
    for _ in range(times):
        gc.collect()
    return times


def allocate(times: int) -> int:
    while times:
        bytes(100_000)
        times -= 1
    return 0


def work(name: str, n: str) -> Callable[[], int]:
    if name == "collect":
        return partial(collect, int(n))
    if name == "allocate":
        return partial(allocate, int(n))
    return partial(workload_run, name.encode(), int(n))


def field(value: object) -> str:
    if value is None or value == -(2**63) or (isinstance(value, float) and math.isnan(value)):
        return "none"
    text = f"{value:.0f}" if isinstance(value, float) else str(value)
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t")


def decimals(number: float | None, places: int) -> str | None:
    return None if number is None else f"{number:.{places}f}"


def buffer(kind: str, length: str) -> array[Any]:
    return array({"i64": "q", "f64": "d"}[kind], [7] * int(length))


class Adapter:
    """A method `do_x` for each command x. One that returns None replies with no values."""

    def __init__(self) -> None:
        self.sets: dict[str, papikit.EventSet] = {}
        self.results: dict[str, papikit.Result] = {}
        self.options: dict[str, Any] = {}

    def answer(self, words: list[str]) -> str:
        command = getattr(self, "do_" + words[0].replace("-", "_"))
        if words[0] in ("thread", "fork"):
            return str(command(words[1:]))
        try:
            reply = ["ok", *(command(*words[1:]) or ())]
        except papikit.PapiError as error:
            reply = ["error", error.code.name, error.message]
        except KeyError as error:  # how a Mapping refuses an event
            reply = ["error", "ENOEVNT", error]
        return "\t".join(map(field, reply))

    def answer_all(self, words: list[str]) -> str:
        commands = [list(group) for mark, group in groupby(words, ";;".__eq__) if not mark]
        return "\t;;\t".join([self.answer(command) for command in commands])

    def part(self, result: str, path: str) -> papikit.Result:
        part = self.results[result]
        for name in path.split("/") if path else ():
            part = part.regions[name]
        return part

    def do_work(self, name: str, n: str) -> Reply:
        return [work(name, n)()]

    def do_options(self, scope: str, domain: str, flags: str = "") -> None:
        words = {"skip": "skip_unavailable", "gc": "split_gc"}
        self.options = {words.get(flag, flag): True for flag in flags.split(",") if flag}
        self.options.update(
            (key, word) for key, word in (("scope", scope), ("domain", domain)) if word != "default"
        )

    def do_thread(self, words: list[str]) -> str:
        replies = []
        thread = threading.Thread(target=lambda: replies.append(self.answer_all(words)))
        thread.start()
        thread.join()
        # join() returns before the system thread has run its destructors.
        while os.path.exists(f"/proc/self/task/{thread.native_id}"):
            time.sleep(0.001)
        return replies[0]

    def do_fork(self, words: list[str]) -> str:
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                warm_up()
                with open(writer, "w", encoding="utf-8") as pipe:
                    pipe.write(self.answer_all(words))
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader, encoding="utf-8") as pipe:
            reply = pipe.read()
        os.waitpid(child, 0)
        warm_up()
        return reply

    def do_events(self) -> Reply:
        return [f"{event.name}={event.number}" for event in papikit.Event]

    def do_statuses(self) -> Reply:
        return [f"{status.name}={status.value}" for status in papikit.Status]

    def do_describe(self, spelling: str) -> Reply:
        info = papikit.describe(
            spelling, scope=self.options.get("scope"), domain=self.options.get("domain")
        )
        return info.name, info.status.name

    def do_machine(self) -> Reply:
        machine = papikit.machine()
        return machine.hardware_counters, machine.cpus

    def do_timers(self, name: str, n: str) -> Reply:
        wall, cpu = papikit.real_ns(), papikit.thread_cpu_ns()
        work(name, n)()
        cpu = papikit.thread_cpu_ns() - cpu
        return papikit.real_ns() - wall, cpu

    def do_create(self, s: str) -> None:
        self.sets[s] = papikit.EventSet(**self.options)

    def do_open(self, s: str, events: str) -> None:
        self.sets[s] = papikit.EventSet(events, **self.options)

    def do_destroy(self, s: str) -> None:
        self.sets[s].close()

    def do_add(self, s: str, name: str) -> None:
        self.sets[s].add(papikit.Event[name])

    def do_add_named(self, s: str, spelling: str) -> None:
        self.sets[s].add(spelling)

    def do_remove(self, s: str, spelling: str) -> None:
        self.sets[s].remove(spelling)

    def do_clear(self, s: str) -> None:
        self.sets[s].clear()

    def do_list(self, s: str) -> Reply:
        return list(self.sets[s])

    def do_start(self, s: str) -> None:
        self.sets[s].start()

    def do_reset(self, s: str) -> None:
        self.sets[s].reset()

    def do_stop(self, s: str) -> Reply:
        return self.sets[s].stop()

    def do_read(self, s: str, kind: str, length: str) -> Reply:
        self.sets[s].read_into(counts := buffer(kind, length))
        return counts

    def do_accum(self, s: str, kind: str, length: str) -> Reply:
        self.sets[s].accum_into(sums := buffer(kind, length))
        return sums

    def do_origin(self, s: str, index: str) -> Reply:
        result = self.sets[s].result()
        event = list(result)[int(index)]
        return result.source(event), result.domain(event), result.quality(event)

    def do_scope(self, r: str, events: str, name: str, n: str) -> None:
        job = work(name, n)
        with papikit.counters(events, **self.options) as counts:
            job()
        self.results[r] = counts

    def do_profile(self, r: str, events: str, warmup: str, name: str, n: str) -> None:
        self.results[r] = papikit.profile(work(name, n), events, warmup=int(warmup), **self.options)

    def do_sample(
        self, r: str, events: str, warmup: str, runs: str, budget_ms: str, name: str, n: str
    ) -> None:
        self.results[r] = papikit.sample(
            work(name, n),
            events,
            warmup=int(warmup),
            runs=int(runs) or None,
            seconds=int(budget_ms) / 1000 or None,
            **self.options,
        )

    def do_settled(self, r: str, events: str, runs: str, name: str, n: str) -> None:
        self.results[r] = papikit.sample(
            work(name, n), events, runs=int(runs), settle=True, **self.options
        )

    def do_hotspots(self, r: str, event: str, period: str, name: str, n: str) -> None:
        self.results[r] = papikit.hotspots(work(name, n), event, int(period) or None)

    def do_process_hotspots(self, r: str, event: str, period: str, name: str, n: str) -> None:
        every = int(period) or None
        self.results[r] = papikit.hotspots(work(name, n), event, every, scope="process")

    def do_regions_configure(self, events: str) -> None:
        papikit.configure_regions(events, **self.options)

    def do_region_begin(self, name: str) -> None:
        papikit.region_begin(name)

    def do_region_end(self, name: str) -> None:
        papikit.region_end(name)

    def do_region(self, region: str, name: str, n: str) -> None:
        job = work(name, n)
        with papikit.region(region):
            job()

    def do_regions(self, r: str, reset: str) -> None:
        self.results[r] = papikit.regions(reset == "1")

    def do_value(self, r: str, path: str, event: str) -> Reply:
        part = self.part(r, path)
        counts = part[event], part.self_counts[event], part.gc[event]
        return *counts, part.source(event), part.domain(event), part.quality(event)

    def do_calls(self, r: str, path: str) -> Reply:
        part = self.part(r, path)
        return part.calls, part.discarded

    def do_shape(self, r: str) -> Reply:
        result = self.results[r]
        return result.scope, len(result), len(result.regions), len(result.threads)

    def do_statistics(self, r: str, event: str) -> Reply:
        runs = self.results[r].statistics(event)
        if runs is None:
            return 0, None, None, None
        return len(runs.values), runs.min, runs.median, runs.max, *runs.values

    def do_metric(self, r: str, name: str) -> Reply:
        return [decimals(self.results[r].metrics.get(name), 3)]

    def do_intervals(self, r: str, event: str) -> Reply:
        return tuple(n for part in self.results[r].intervals for n in (part.end_ns, part[event]))

    def do_hotspot(self, r: str, index: str) -> Reply:
        spot = self.results[r].hotspots[int(index)]
        return spot.function, 100 * spot.share

    def do_line(self, r: str, index: str) -> Reply:
        line = self.results[r].lines[int(index)]
        return line.file, line.line, line.function, line.event, line.count

    def do_function(self, r: str, index: str) -> Reply:
        f = self.results[r].functions[int(index)]
        return f.name, f.module, f.file, f.line, f.calls, f.self_count, f.count, f.event, f.quality

    def do_compare_text(self, before: str, after: str) -> Reply:
        return [str(papikit.compare(self.results[before], self.results[after]))]

    def do_notes(self, r: str) -> Reply:
        return ["\n".join(self.results[r].notes)]

    def do_note(self, r: str, index: str) -> Reply:
        note = self.results[r].typed_notes[int(index)]
        return note.kind, note.text, *(f"{name}={n}" for name, n in note.figures.items())

    def do_rows(self, r: str) -> Reply:
        columns = "rank", "tid", "region", "calls", "event", "value", "self", "quality"
        return [row[column] for row in self.results[r].rows() for column in columns]

    def do_merge(self, r: str, how: Any, *parts: str) -> None:
        self.results[r] = papikit.merge([self.results[part] for part in parts], how)

    def do_complete(self, r: str) -> Reply:
        result = self.results[r]
        gaps = (part for gap in result.gaps for part in (gap.what, gap.where, gap.count))
        return int(result.complete), *gaps

    def do_environment(self, r: str, name: str) -> Reply:
        return [self.results[r].environment.get(name)]

    def do_format(self, r: str, kind: Any) -> Reply:
        return [self.results[r].format(kind)]

    def do_save(self, r: str, file: str) -> None:
        self.results[r].save(file, "json")

    def do_load(self, r: str, file: str) -> None:
        self.results[r] = papikit.load(file)

    def do_compare(self, before: str, after: str, limits: str) -> Reply:
        found = papikit.compare(self.results[before], self.results[after], fail_over=limits)
        return len(found.failures), *(decimals(change.percent, 1) for change in found.changes)

    def do_gate(self, before: str, after: str, limits: str, flags: str) -> Reply:
        results = self.results[before], self.results[after]
        found = papikit.compare(*results, fail_over=limits, without_gc=flags == "without-gc")
        percent = decimals(found.changes[0].percent, 1)
        return len(found.failures), len(found.inconclusive), percent, "\n".join(found.notes)


def warm_up() -> None:
    """Take the interpreter's own first-use and copy-on-write faults before anything is counted."""
    Adapter().answer_all(["work", "collect", "1", ";;", "statuses"])


def main() -> None:
    lines = sys.stdin.buffer.read().decode().split("\n")
    commands = [
        [re.sub(r"\\(.)", lambda m: ESCAPES[m[1]], word) for word in line.split("\t")]
        for line in lines
        if line
    ]
    for name in papikit.__all__:
        getattr(papikit, name)
    warm_up()
    adapter = Adapter()
    for words in commands:
        sys.stdout.buffer.write(adapter.answer(words).encode() + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
