"""What --hotspots costs, in processor time, beside plain `papikit stat` and beside perf."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from bench.memory import peak_megabytes
from bench.simulator import PYTHON_WORK, processor_seconds
from support import PREFIX, c_program, machines, run
from support.profiles import profiled
from support.results import count

ROUNDS = 9


def stat_seconds(flags, program, saved):
    """The program's own time, and that with papikit's."""
    whole = processor_seconds("papikit", "stat", "--json", saved, *flags, *program)
    return count(json.loads(saved.read_text()), "TASK_CLOCK") / 1e9, whole


def median_row(name, pairs, target):
    """The pair of neighbouring runs with the median ratio, since the machine's speed drifts."""
    ratios = [ours / theirs for ours, theirs in pairs]
    ours, theirs = pairs[ratios.index(statistics.median_low(ratios))]
    return name, 1000 * ours, 1000 * theirs, "ms", ours / theirs, target


def added_rows(name, program, saved):
    runs = [
        (stat_seconds(["--hotspots"], program, saved), stat_seconds([], program, saved))
        for _ in range(ROUNDS)
    ]
    yield median_row(f"{name}: the program, beside stat", [(a[0], b[0]) for a, b in runs], 1.03)
    ours = statistics.median(whole - own for (own, whole), _ in runs)
    theirs = statistics.median(whole - own for _, (own, whole) in runs)
    yield f"{name}: papikit itself, beside stat", 1000 * ours, 1000 * theirs, "ms", ours / theirs


def perf_row(name, program, saved):
    data = saved.with_name("perf.data")
    record = ["perf", "record", "-N", "-F", 1000, "--call-graph", "dwarf", "-o", data, *program]
    report = ["DEBUGINFOD_URLS=", "perf", "report", "--stdio", "--no-inline", "-i", data]

    def both():
        ours = stat_seconds(["--hotspots"], program, saved)[1]
        return ours, processor_seconds(*record) + processor_seconds(*report)

    return median_row(f"{name}: all, beside perf", [both() for _ in range(3)], 1)


def lines_rows(folder):
    """The command itself is the program, with and without its debug information."""
    debug, stripped, saved = PREFIX / "bin/papikit", folder / "papikit", folder / "lines.json"
    run("objcopy", "--strip-debug", debug, stripped)
    for name, flags, functions in ("sampled", [], 100_000), ("simulated", ["--simulate"], 5000):
        stacks = {f"main;f{number % 97};g{number}": number for number in range(functions)}
        (folder / "large.json").write_text(json.dumps(profiled(stacks)))
        work = "report", folder / "large.json", "--html", folder / "page.html"
        measure = (
            "papikit",
            "stat",
            *flags,
            "-e",
            "TOT_INS" if flags else "TASK_CLOCK",
            "--hotspots",
        )
        pairs = [
            [
                processor_seconds(*measure, "--json", saved, each, *work)
                for each in (stripped, debug)
            ]
            for _ in range(5)
        ]
        yield median_row(f"{name}: with lines, beside none", [pair[::-1] for pair in pairs], 1.15)
    kilobytes = saved.stat().st_size / 1000
    yield "its saved profile, beside 2 MB", kilobytes, 2000, "kB", kilobytes / 2000, 1


def rows():
    """The arguments of main.show() for each row."""
    if not machines.perf_counts("page-faults:u"):
        return
    sampled = c_program("tests/cli/programs/sampled.c", "-fomit-frame-pointer")
    programs = {
        "python": [sys.executable, "-S", "-c", PYTHON_WORK * 3],
        "C": [sampled, "branch", 28, "ms"],
    }
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "result.json")
        for name, program in programs.items():
            yield from added_rows(name, program, saved)
            yield perf_row(name, program, saved)
        yield from lines_rows(Path(folder))
    long, short = (
        peak_megabytes("papikit", "stat", "-w", "--hotspots", sampled, "branch", depth, "ms")
        for depth in (31, 28)
    )
    yield "peak memory, beside 1/8 of the run", long, short, "MB", long / short, 1.1
