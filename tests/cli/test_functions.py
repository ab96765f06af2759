"""Profiles: building, saving, loading, merging and printing their functions and stacks."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from support import c_program, cores, run
from support.profiles import counts_in, profiled, sampled_profile, stacks_in
from support.results import RANKS, RUNS, SUM, single


def report(content, *flags, **options):
    Path("r.json").write_text(json.dumps(content))
    return run("papikit", "report", "r.json", *flags, **options)


@pytest.fixture
def build(load):
    """Runs a scene on a copy of the core whose builder is visible."""
    core = cores.core_object("visible", "-O0", "-DPK_INTERNAL=")
    program = c_program("tests/cli/programs/profiler.c", core, *cores.LIBRARIES)

    def scene(name):
        run(program, name, "built.json")
        run("papikit", "report", "built.json")
        return load("built.json")

    return scene


def test_recursion_counts_once_and_hotspots_keep_their_shape(build):
    built = build("recursion")
    assert counts_in(built) == [("b", 110, 150), ("a", 40, 150), ("m", 0, 150)]
    assert stacks_in(built) == {"m;a;b": 90, "m;a;b;a;b": 20, "m;b;a": 40}
    assert [(spot["function"], spot["samples"]) for spot in built["hotspots"]] == [
        ("b", 11),
        ("a", 4),
    ]
    assert (built["period"], built["lost_samples"]) == (10, 2)
    text = run("papikit", "report", "built.json").stdout
    assert "PAGE_FAULTS, 15 samples, one every 10, 2 lost, 3 throttled" in text
    assert re.search(r"110 +73\.3% +150 +100\.0% +b +app\n", text)


def test_exact_own_counts_are_shared_among_sampled_stacks(build):
    assert stacks_in(build("own")) == {"m": 7, "m;a": 5, "m;a;c": 333, "m;b;c": 667, "z": 3}


@pytest.mark.parametrize(
    ("scene", "first", "total", "note"),
    [
        ("deep", ("f0", 500_000), 1_000_000, "over 1024 deep"),
        ("functions", ("(other functions)", 100), 101, "share one row"),
        ("stacks", ("f0", 1), 1500, "lost their callers"),
    ],
)
def test_past_a_limit_no_count_is_dropped(build, scene, first, total, note):
    built = build(scene)
    assert counts_in(built)[0][:2] == first
    assert sum(row["self_count"] for row in built["functions"]) == total
    assert sum(built["stacks"]["counts"]) == total
    assert note in built["notes"][0]


# Files


def chain(depth):
    return {"parents": list(range(-1, depth - 1)), "functions": [0] * depth, "counts": [1] * depth}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parents": [1, 0]}, "parent of stack 0"),
        ({"parents": [-1, 1]}, "parent of stack 1"),
        ({"parents": [-2, 0]}, "parent of stack 0"),
        ({"functions": [0, 2]}, "function of stack 1"),
        ({"functions": [-1, 0]}, "function of stack 0"),
        ({"counts": [1, -1]}, "below zero"),
        ({"counts": [1]}, "differ in length"),
        ({"counts": [1, "2"]}, "not a list of integers"),
        (chain(1025), "over 1024 deep"),
    ],
)
@pytest.mark.parametrize("place", [None, "ranks", "other_profiles"])
def test_stacks_that_lead_nowhere_are_refused(change, message, place):
    content = profiled({"main;f": 5})
    content["stacks"].update(change)
    if place:
        part = {key: content[key] for key in ("totals", "profile", "functions", "stacks")}
        content = {**single(1), place: [part]}
    done = report(content, check=False)
    assert (done.returncode, "r.json" in done.stderr, message in done.stderr) == (2, True, True)


def test_a_profile_reads_back_with_what_is_unknown():
    content = profiled({"main;f": 5}, about={"later": 1})
    content["stacks"] = {**chain(1024), "later": [2]}
    content["functions"][0]["later"] = {"x": 3}
    assert json.loads(report(content, "--json", "-").stdout) == content


def test_folded_names_cannot_break_a_line():
    names = ("a;b", "two\nlines", "phase 2", "?@/lib/libc.so.6", "é <T>(x, y)")
    lines = report(profiled({names: 7, names[:3]: 2, names[:1]: 0}), "--folded", "-").stdout
    assert lines.splitlines() == [
        r"a:b;two\nlines;phase_2 2",
        r"a:b;two\nlines;phase_2;? (libc.so.6);é <T>(x, y) 7",
    ]


def test_folded_needs_a_profile():
    Path("kept").write_text("before")
    done = report(single(1), "--folded", "kept", check=False)
    assert (done.returncode, Path("kept").read_text()) == (2, "before")
    assert "--hotspots" in done.stderr


def test_csv_has_a_row_for_each_function():
    hotspots = [{"function": "=f", "module": "/build/app", "samples": 4, "share": 1.0}]
    content = sampled_profile({"main;=f": 4}, hotspots=hotspots)
    content["functions"][0].update(file="a.c", line=3, calls=2)
    total, *rows = csv.DictReader(io.StringIO(report(content, "--csv", "-").stdout))
    keys = ("function", "samples", "file", "line", "calls", "self_count", "count", "function_event")
    assert [[row[key] for key in keys] for row in rows] == [
        ["'=f", "4", "a.c", "3", "2", "4000", "4000", "TASK_CLOCK"],
        ["main", "0", "", "", "", "0", "4000", "TASK_CLOCK"],
    ]
    assert (total["value"], total["count"], None in total) == ("4000", "", False)


# Merging


@pytest.mark.parametrize("how", [SUM, RANKS])
def test_parts_add_up(merged, how):
    about = {"lost_samples": 2, "throttled_samples": 1}
    whole = merged(
        how,
        sampled_profile({"main;f;f": 3, "main;g": 1}, rank=0, about=about),
        sampled_profile({"main;f;f": 2, "main;g;f": 4}, rank=1, about=about),
    )
    assert stacks_in(whole) == {"main;f;f": 5000, "main;g": 1000, "main;g;f": 4000}
    assert counts_in(whole) == [("f", 9000, 9000), ("g", 1000, 5000), ("main", 0, 10000)]
    keys = ("samples", "period", "lost_samples", "throttled_samples")
    assert [whole["profile"][key] for key in keys] == [10, 1000, 4, 2]
    if how == RANKS:
        assert stacks_in(whole["ranks"][1]) == {"main;f;f": 2000, "main;g;f": 4000}


def test_repeats_give_means_and_spreads(merged):
    runs = [{"main;f": 90, "main;g": 30}, {"main;f": 100}, {"main;f": 110}]
    whole = merged(RUNS, *map(profiled, runs))
    assert stacks_in(whole) == {"main;f": 100, "main;g": 10}
    assert [row["spread"] for row in whole["functions"]] == [10, 17, 0]
    assert whole["profile"]["runs"] == 3


def test_different_events_are_never_added(merged):
    def part(event, count):
        spots = [{"function": "f", "samples": count, "share": 1}]
        return profiled({"f": count}, event, hotspots=spots, period=1)

    once = merged(SUM, part("TOT_INS", 5), part("BR_INS", 70))
    whole = merged(SUM, once, part("BR_INS", 200))
    (other,) = whole["other_profiles"]
    assert (whole["profile"]["event"], stacks_in(whole)) == ("TOT_INS", {"f": 5})
    assert (other["profile"]["event"], stacks_in(other)) == ("BR_INS", {"f": 270})
    assert [node["hotspots"][0]["samples"] for node in (whole, other)] == [5, 270]
    assert re.search(
        r"5 +100\.0% +270 +100\.0% +f ", run("papikit", "report", "merged.json").stdout
    )


def test_hotspots_of_the_first_release_join_the_functions(merged):
    new = sampled_profile({"main;f": 1})
    spots = [{"function": "f", "module": "/build/app", "samples": 2, "share": 1}]
    old = {**single(1), "totals": new["totals"], "hotspots": spots, "period": 1000}
    assert counts_in(merged(SUM, new, old))[0] == ("f", 3000, 3000)


def test_a_rank_with_no_profile_is_told(merged):
    whole = merged(RANKS, profiled({"f": 5}, rank=0), {**single(5), "rank": 1})
    assert any("only 1 of the 2 ranks" in note for note in whole["notes"])
