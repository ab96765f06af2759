"""./dev bench: what measuring costs, each figure beside its rival from the same run."""

import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench import allocations, cycles, hotspots, memory, pytest_plugin, simulator, suites, tracing
from support import BUILD, ROOT, c_program, machines, run
from support.results import rank_of_job

TARGETS = {
    "c": {"read": 1.05, "accum": 0.5, "scope": 1.15, "nested scope": 1.2, "nested region": 1.2},
    "python": {"read": 1.2, "scope": 1.35, "nested scope": 1.5, "nested region": 1.5},
    "ocaml": {"read": 1.1, "scope": 1.15},
    "haskell": {"read": 1.1, "scope": 1.15},
}
JOURNAL_TARGETS = {"c": 1.25, "python": 1.6}


def show(name, ours, theirs, unit, figure, target=None, target_unit="x"):
    verdict = ""
    if target is not None:
        verdict = f"target {target:g}{target_unit}" + ("" if figure <= target else ", missed")
    print(
        f"{name:40}{ours:10,.1f}{theirs:10,.1f} {unit:5}{figure:8.3f}{target_unit:4}{verdict}",
        flush=True,
    )


def timings(language, events, env=None):
    raw = c_program("tests/bench/raw_papi.c", "-shared", "-fPIC", "-lpapi")
    command = importlib.import_module(f"bench.{language}").command()
    for line in run(*command, events, raw, env=env).stdout.splitlines():
        name, *figures = line.split("\t")
        yield name, *map(float, figures)


def journal_costs(language, events):
    """The journal is in the build's folder, since a temporary one may be in memory."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for name, ours, theirs in timings(language, events, {"PAPIKIT_OUTPUT": f"{folder}/"}):
            if name.endswith("region"):
                target = JOURNAL_TARGETS[language] if name == "nested region" else None
                show(f"{language}: {name}, journal on", ours, theirs, "ns", ours / theirs, target)


def library_costs(language, events):
    for name, ours, theirs in timings(language, events):
        if name == "import":
            extra = (ours - theirs) / 1e6
            show("python: import and count", ours / 1e6, theirs / 1e6, "ms", extra, 10, " ms")
        else:
            show(
                f"{language}: {name}",
                ours,
                theirs,
                "ns",
                ours / theirs,
                TARGETS[language].get(name),
            )


def other_threads_costs():
    for line in run(c_program("tests/bench/other_threads.c", "-lpapikit")).stdout.splitlines():
        name, threaded, alone = line.split("\t")
        ours, theirs = float(threaded), float(alone)
        show(f"c: {name}, 8 threads", ours, theirs, "ns", ours / theirs, 1.15)


def seconds(*command):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, **quiet)
    return time.perf_counter() - began


def race(name, ours, theirs, rounds, target):
    times = [(seconds(*ours), seconds(*theirs)) for _ in range(rounds)]
    mine, rival = (1000 * min(column) for column in zip(*times))
    show(name, mine, rival, "ms", mine / rival, target)


def added_time(flags, subject):
    """Wall time outside the program's own loop, which takes the loop's noise out of the figure."""

    def outside(*prefix):
        began = time.perf_counter()
        inside = float(run(*prefix, subject, "timed-spin", 1000000).stdout)
        return time.perf_counter() - began - inside

    extra = statistics.median(outside("papikit", "stat", *flags) - outside() for _ in range(2))
    name = " ".join(["stat", *flags, "on 1 s of work"])
    show(name, 1000 * (1 + extra), 1000, "ms", 1 + extra, 1.01)


def command_costs(folder):
    subject = c_program("tests/cli/programs/subject.c", "-fopenmp")
    if machines.perf_counts("page-faults:u"):
        race(
            "stat true, beside perf stat",
            ["papikit", "stat", "true"],
            ["perf", "stat", "true"],
            20,
            0.5,
        )
    added_time([], subject)
    added_time(["--per-thread"], subject)

    saved = folder / "threads.json"
    spent = seconds("papiex", "-n", "--json", saved, subject, "short-threads", 10000)
    lost = 10001 - len(json.loads(saved.read_text())["threads"])
    alone = seconds(subject, "short-threads", 10000)
    show("10,000 threads, beside no papiex: lost", 1000 * spent, 1000 * alone, "ms", lost, 0, "")

    merges = {}
    for ranks in (128, 512):
        job = folder / str(ranks)
        job.mkdir()
        for rank in range(ranks):
            (job / f"task_{rank}.json").write_text(json.dumps(rank_of_job(rank, ranks)))
        merges[ranks] = min(seconds("papikit", "report", job) for _ in range(2))
    show(
        "merging 512 ranks, beside 128",
        1000 * merges[512],
        1000 * merges[128],
        "ms",
        merges[512],
        2,
        " s",
    )


def main():
    print(f"{'':40}{'papikit':>10}{'rival':>10}   load average {os.getloadavg()[0]:.1f}")
    if obstacle := machines.libpapi_obstacle():
        print(f"No library rows: {obstacle}")
    else:
        print("Two software events, beside raw libpapi in C")
        for language in TARGETS:
            library_costs(language, "TASK_CLOCK,PAGE_FAULTS")
        for language in JOURNAL_TARGETS:
            journal_costs(language, "TASK_CLOCK,PAGE_FAULTS")
    if machines.libpapi_counts() and machines.has_pmu():
        print("Two hardware events, beside raw libpapi in C")
        library_costs("c", "TOT_INS,TOT_CYC")
    else:
        print("No hardware events: this machine has no PMU, or libpapi does not know it")
    other_threads_costs()
    command = importlib.import_module("bench.c").command()
    off, calls = map(float, run(*command, env={"PAPIKIT_REGIONS": "off"}).stdout.split()[1:])
    show("c: a region, off, beside 2 empty calls", off, calls, "ns", off, 5, " ns")

    least, most, raw = map(
        int, run(ROOT / "dev", "guest", ROOT / "tests/bench/instructions.c").stdout.split()
    )
    constant = "always" if least == most else f"from {least} to"
    show(f"c: empty start and stop, {constant}", most, raw, "insn", most, 250, "")
    with tempfile.TemporaryDirectory() as folder:
        command_costs(Path(folder))
    for name, peak, target in memory.rows():
        print(f"{name:66}{peak:7.1f} MB target {target} MB{', missed' * (peak > target)}")
    print("--hotspots at 1,000 samples a second, in processor time")
    for row in hotspots.rows():
        show(*row)
    print("Counting allocations, in processor time, beside not counting them")
    for row in allocations.rows():
        show(*row)
    print("Tracing Python, in processor time, beside cProfile")
    for row in tracing.rows():
        show(*row)
    print("A simulated test, in processor time, beside its native run")
    for row in pytest_plugin.rows():
        show(*row)
    print("The simulator, in processor time, beside cachegrind")
    for row in simulator.rows():
        show(*row)
    print("papikit bench, in wall time, beside the suite's native run")
    for row in suites.rows():
        show(*row)
    print("Simulated cycles as a predictor of processor time")
    cycles.main()


if __name__ == "__main__":
    main()
