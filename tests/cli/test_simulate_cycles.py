"""The simulator's cycles, caches and TLBs."""

import csv
import functools
import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, c_program, run
from support.results import count

MISSES = ["L1_LDM", "L2_LDM", "L3_LDM", "L3_STM", "L1_DCH", "PRF_DM", "BR_MSP", "TOT_INS"]
TIMED = [*MISSES, "TOT_CYC", "L1_DCA", "TLB_DM", "MEM_SCY", "stalled-cycles-frontend"]


def timing():
    return c_program("tests/cli/programs/timing.c", "-fno-strict-aliasing", "-lpapikit")


@functools.cache
def runs(*events, flags=()):
    listed = ",".join(events)
    lines = run("papikit", "stat", "--simulate", *flags, "-e", listed, timing(), listed).stdout
    rows = (line.split("\t") for line in lines.splitlines())
    return [(label, dict(zip(events, map(int, numbers)))) for label, *numbers in rows]


def jobs(*events, flags=()):
    """Each job's counts in its last run."""
    return dict(runs(*events, flags=flags))


def near(expected):
    """The reads around a job add a little of their own."""
    return pytest.approx(expected, rel=0.02, abs=30)


@pytest.mark.parametrize(
    ("job", "steps", "cycles"),
    [
        ("chain", 30000, 3),
        ("three chains", 30000, 1),
        ("divisions", 30000, 14),
        ("chain through memory", 30000, 4),
        ("wider loads", 3000, 1 + 12),
        ("sum in memory", 3000, 6 + 3 + 2.5),
        ("sums in two pages", 3000, 6 + 3 + 2.5),
        ("straddling loads", 3000, 6 + 3 + 12 + 2.5),
        ("encryption", 3000, 4),
        ("rotations", 3000, 6 / 4),
        ("jumps", 3000, 3 + 1),
        ("chase 16K", 256, 4),
        ("chase 128K", 2048, 14),
        ("chase 1024K", 16384, 24 + 7 * 3 / 4),  # The TLB holds a quarter of its pages.
        ("chase 2048K", 32768, 90 + 7 * 7 / 8),
    ],
)
def test_cycles_follow_from_latencies(job, steps, cycles):
    """The reads around a job take about 200 cycles."""
    assert jobs(*TIMED)[job]["TOT_CYC"] == pytest.approx(steps * cycles, rel=0.05, abs=300)


def test_a_short_window_has_all_of_its_cycles_and_repeats():
    """It takes the best runs, since the code's layout decides which have a wrong branch."""
    ten, twenty, again = (
        min(counts["TOT_CYC"] for label, counts in runs(*TIMED, flags=()) if label == job)
        for job in ("10 divisions", "20 divisions", "20 divisions again")
    )
    assert twenty - ten == pytest.approx(140, abs=25)  # The loop's end may be mispredicted.
    assert again == pytest.approx(twenty, rel=0.01)


@pytest.mark.parametrize(
    ("fast", "slow", "cause"),
    [
        ("rows", "columns", "MEM_SCY"),
        ("read 1024K", "chase 1024K", "MEM_SCY"),
        ("regular branches", "random branches", "stalled-cycles-frontend"),
    ],
)
def test_cycles_tell_apart_what_instructions_cannot(fast, slow, cause):
    fast, slow = jobs(*TIMED)[fast], jobs(*TIMED)[slow]
    assert fast["TOT_INS"] == pytest.approx(slow["TOT_INS"], rel=0.3)
    assert slow["TOT_CYC"] > 2 * fast["TOT_CYC"]
    assert slow[cause] > slow["TOT_CYC"] / 2


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("chase 16K", {"L1_LDM": 0}),
        ("chase 128K", {"L1_LDM": 2048, "L2_LDM": 0, "TLB_DM": 0}),
        ("read 1024K", {"L1_LDM": 16384, "L2_LDM": 16384, "L3_LDM": 0, "TLB_DM": 256}),
        ("read 16M", {"L3_LDM": 262144}),
        ("pages", {"TLB_DM": 1000}),
        ("across pages", {"TLB_DM": 1000}),
        ("prefetch", {"PRF_DM": 256, "L1_LDM": 0, "L2_LDM": 256}),
        ("read prefetched", {"L1_LDM": 0}),
        ("stream", {"L3_STM": 256}),
        ("read streamed", {"L3_LDM": 256}),
        ("regular branches", {"BR_MSP": 0}),
        ("loops of 100", {"BR_MSP": 0}),
    ],
)
def test_known_misses(job, expected):
    found = jobs(*TIMED)[job]
    assert {event: found[event] for event in expected} == near(expected)


def test_an_instruction_that_misses_twice_is_two_accesses():
    found = jobs(*TIMED)["pairs"]
    assert (found["L1_LDM"], 0 <= found["L1_DCH"] < 300) == (near(16384), True)
    assert found["L1_DCA"] - found["L1_DCH"] == near(16384)


def test_misses_are_the_same_without_cycles():
    for job, found in jobs(*MISSES).items():
        for event in set(MISSES) - {"TOT_INS", "L1_DCH"}:
            assert found[event] == near(jobs(*TIMED)[job][event]), (job, event)


def test_larger_caches_hold_more():
    found = jobs(*MISSES, flags=("--caches", "L1=192K,L2=1.5M,L3=30M"))
    misses = found["chase 128K"]["L1_LDM"], found["read 1024K"]["L2_LDM"]
    assert (*misses, found["read 16M"]["L3_LDM"]) == near((0, 0, 0))


def test_results_record_the_caches_inside_too(stat):
    inside = """import papikit
with papikit.counters("TOT_INS") as result: pass
print(result.environment["simulator"])"""
    flags = "--caches", " l1d = 48 KiB, L2=1.25m,L3=33554432", "-e", "TOT_INS"
    done = stat("--simulate", *flags, "python3", "-S", "-c", inside)
    recorded = done.result["environment"]["simulator"]
    assert recorded == done.stdout.strip()
    assert recorded.endswith(", caches L1I=32K,L1=48K,L2=1280K,L3=32M")


def test_the_hosts_caches(stat):
    sizes = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index0/size"))
    if not sizes:
        refused = run("papikit", "stat", "--simulate", "--caches", "host", "true", check=False)
        assert (refused.returncode, "give the sizes" in refused.stderr) == (2, True)
        return
    result = stat("--simulate", "--caches", "host", "-e", "TOT_INS", "true").result
    first = sizes[0].read_text().strip()
    assert f"={first}" in result["environment"]["simulator"] or first == "32K"


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ("L4=1M", "L4=1M"),
        ("L1=48X", "L1=48X"),
        ("L2", "L2"),
        ("L1=48", "from 2K"),
        ("L3=1e30", "to 1G"),
        ("L2=16M", "larger than L3"),
    ],
)
def test_bad_sizes_are_refused(sizes, words):
    done = run("papikit", "stat", "--simulate", "--caches", sizes, "true", check=False)
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_report_says_where_the_cycles_went(stat):
    triad, product = (
        stat("--simulate", "-e", "TOT_CYC,FP_OPS,L3_TCM", timing(), job)
        for job in ("triad", "product")
    )
    for done in (triad, product):
        assert sum(done.result["cycles"].values()) == count(done.result, "TOT_CYC")
    assert triad.stderr.splitlines()[-1].startswith("mostly waiting for memory")
    assert product.stderr.splitlines()[-1].startswith("mostly issuing")
    assert run("papikit", "report", "stat.json").stdout.endswith(
        product.stderr.splitlines()[-1] + "\n"
    )
    low, high = (
        float(re.search(r"([\d.]+) ops per byte", done.stderr)[1]) for done in (triad, product)
    )
    assert low == pytest.approx(2 / 24, rel=0.2)  # Starting up misses too.
    assert high > 5 * low


def test_arithmetic_is_not_blamed_for_a_late_stream(stat):
    cycles = stat("--simulate", "-e", "TOT_CYC", timing(), "polynomials").result["cycles"]
    assert cycles["memory"] > 3 * cycles["dependences"]


def test_most_presets_count_and_agree(stat):
    with open(ROOT / "core/spec/events.tsv", encoding="utf-8") as table:
        rows = list(csv.reader((line for line in table if line[0].isdigit()), delimiter="\t"))
    presets = [name for number, name, *_ in rows if int(number) < 1000]
    events = ",".join([*presets, "cache-misses", "LLC-loads", "idle-cycles-backend"])
    totals = stat("--simulate", "--skip-unavailable-events", "-e", events, "true").result["totals"]
    n = {event: entry["value"] for event, entry in totals.items() if entry.get("value") is not None}
    assert len(n.keys() & presets) == 85
    for inner, outer in (("L1", "L2"), ("L2", "L3")):
        assert n[f"{inner}_TCM"] == n[f"{outer}_TCA"] == n[f"{outer}_TCH"] + n[f"{outer}_TCM"] > 0
    assert n["TOT_CYC"] == n["REF_CYC"] > n["STL_CCY"] > n["RES_STL"] > n["MEM_SCY"] > 0
    assert [n["cache-misses"], n["LLC-loads"]] == [n["L3_TCM"], n["L3_DCR"]]
    assert n["idle-cycles-backend"] == n["RES_STL"]


def test_cycles_repeat_whatever_the_environment_and_path(stat):
    elsewhere = Path("a" * 200, "b" * 77, "another-name")
    elsewhere.parent.mkdir(parents=True)
    shutil.copy(timing(), elsewhere)
    short = stat("--simulate", timing(), "stack")
    long = stat("--simulate", elsewhere.resolve(), "stack", env={"PADDING": "x" * 5000})
    assert short.stdout == long.stdout
    assert count(short.result, "TOT_CYC") == pytest.approx(count(long.result, "TOT_CYC"), rel=0.01)


def test_a_profile_of_cycles_adds_up(stat):
    result = stat("--simulate", "--hotspots=TOT_CYC", timing(), "triad").result
    hottest, cycles = result["functions"][0], count(result, "TOT_CYC")
    assert (hottest["name"], hottest["self_count"] > cycles / 2) == ("triad", True)
    assert sum(function["self_count"] for function in result["functions"]) == cycles


def test_profiles_of_several_events_place_a_function_alike(stat):
    """The loader has a large share of one event only, and its debug file is slow to read."""
    result = stat("--simulate", "--hotspots=L1_ICM,L1_DCM", timing(), "TOT_INS").result
    functions = [each for node in [result, *result["other_profiles"]] for each in node["functions"]]
    places = {each.get("file") for each in functions if each["name"] == "_dl_relocate_object"}
    assert len(places) <= 1


def test_the_core_of_release_1_1_is_refused(stat):
    result = stat("--simulate", "-e", "TOT_INS", timing(), "old-core").result
    assert ["papikit 1.1" in gap["reason"] for gap in result["gaps"]] == [True]


@pytest.mark.parametrize("lead", [0, 1, 2, 7])
def test_targets_that_alternate_miss_half_the_time_whatever_came_before(stat, lead):
    program = c_program("tests/cli/programs/alternating.c")
    done = stat("--simulate", "-e", "BR_MSP", program, lead)
    assert 50_000 < count(done.result, "BR_MSP") < 55_000
