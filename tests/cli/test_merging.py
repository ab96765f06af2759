"""Merging drops nothing, and what is saved reads back."""

import csv
import io
import json
from pathlib import Path

import pytest

from support import run
from support.results import RANKS, RUNS, SUM, document, rank_of_job, region, single, value

LOST = {"what": "process", "where": "regions", "count": 1, "reason": "it crashed"}


def part(rank, faults=100, **more):
    return document({"PAGE_FAULTS": value(faults)}, rank=rank, **more)


def with_hotspots(rank, period, **samples):
    spots = [
        {"function": name, "module": "m", "samples": count, "share": count / sum(samples.values())}
        for name, count in samples.items()
    ]
    return part(rank, hotspots=spots, period=period, lost_samples=2)


@pytest.mark.parametrize("how", [SUM, RANKS, RUNS])
def test_hotspots_add_up(merged, how):
    whole = merged(how, with_hotspots(0, 16, a=30, b=10), with_hotspots(1, 16, b=50, c=10))
    assert [(spot["function"], spot["samples"], spot["share"]) for spot in whole["hotspots"]] == [
        ("b", 60, 0.6),
        ("a", 30, 0.3),
        ("c", 10, 0.1),
    ]
    assert (whole["period"], whole["lost_samples"]) == (16, 4)


def test_hotspots_of_different_periods_are_weighed(merged):
    whole = merged(SUM, with_hotspots(0, 1, a=30), with_hotspots(1, 9, b=10))
    assert [(spot["function"], spot["share"]) for spot in whole["hotspots"]] == [
        ("b", 0.75),
        ("a", 0.25),
    ]
    assert "period" not in whole


@pytest.mark.parametrize("how", [SUM, RANKS, RUNS])
def test_an_earlier_parts_signal_is_kept(merged, how):
    assert merged(how, part(0, signal=6), part(1, exit_status=0))["signal"] == 6


@pytest.mark.parametrize("how", [SUM, RANKS, RUNS])
def test_gaps_add_up_and_touch_regions_of_other_parts(merged, how):
    sound = part(3, regions=[region("work", 10, 1)])
    whole = merged(how, *(part(rank, gaps=[LOST]) for rank in range(3)), sound)
    assert (whole["gaps"], whole["complete"]) == ([{**LOST, "count": 3}], False)
    assert "incomplete: 3 processes are missing from the regions: it crashed" in whole["notes"]
    assert whole["regions"][0]["totals"]["PAGE_FAULTS"]["quality"] == "estimated"
    assert whole["totals"]["PAGE_FAULTS"]["quality"] == "exact"
    assert merged(SUM, whole, whole)["gaps"][0]["count"] == 6


@pytest.mark.parametrize("place", [{"where": "totals"}, {"where": "regions", "region": "outer/*"}])
def test_a_region_that_a_part_had_no_room_for_is_not_exact(merged, place):
    full = part(0, gaps=[{"what": "call", "count": 2, "reason": "no room", **place}])
    (work,) = merged(SUM, full, part(1, regions=[region("work", 10, 1)]))["regions"]
    assert work["totals"]["PAGE_FAULTS"]["quality"] == "estimated"


def test_each_rank_keeps_what_was_its_own(merged):
    ranks = [
        part(rank, notes=["1 thread is odd"], regions=[region("w", rank, 1)], later={"a": rank})
        for rank in range(3)
    ]
    whole = merged(RANKS, *ranks, part(3, gaps=[LOST]))
    assert "1 thread is odd (on each of 3 ranks: 0-2)" in whole["notes"]
    assert "ranks with gaps: 3" in whole["notes"]
    for own, kept in zip(ranks, whole["ranks"]):
        assert [kept[key] for key in ("notes", "later")] == [own["notes"], own["later"]]
        assert kept["regions"][0]["totals"] == own["regions"][0]["totals"]


def test_a_missing_rank_is_a_gap(merged):
    whole = merged(RANKS, *(rank_of_job(rank, 5) for rank in (0, 3)))
    assert [(gap["what"], gap["count"]) for gap in whole["gaps"]] == [("rank", 3)]
    assert whole["missing_ranks"] == [[1, 2], [4, 4]]
    assert {each["quality"] for each in whole["totals"].values()} == {"estimated"}


def test_environments_that_differ_are_all_kept(merged):
    places = [{"libc": "a", "TZ": "x"}, {"libc": "b", "TZ": "x"}, {"libc": "a"}]
    whole = merged(RANKS, *(part(rank, environment=place) for rank, place in enumerate(places)))
    assert whole["environment"] == {"libc": "a | b", "TZ": "x | (unset)"}


def test_repeats_keep_each_runs_collector_share(merged):
    runs = [document({"TOT_INS": value(count, gc=gc)}) for count, gc in [(9, 1), (7, 5), (8, 3)]]
    (entry,) = merged(RUNS, *runs)["totals"].values()
    assert [entry[key] for key in ("value", "gc", "samples", "gc_samples")] == [
        *(8, 3),
        *([9, 7, 8], [1, 5, 3]),
    ]


@pytest.mark.parametrize("how", [SUM, RANKS])
def test_samples_add_up_run_by_run(merged, how):
    def repeated(rank, samples):
        return document({"TOT_INS": value(samples[1], samples=samples)}, rank=rank)

    whole = merged(how, repeated(0, [1, 2, 30]), repeated(1, [100, 200, 300, 400]))
    assert whole["totals"]["TOT_INS"]["samples"] == [101, 202, 330]
    assert (
        "samples"
        not in merged(how, repeated(0, [1, 2]), single(5) | {"rank": 1})["totals"]["TOT_INS"]
    )


def test_jobs_of_different_sizes_are_not_repeats(merged):
    jobs = [merged(RANKS, *(rank_of_job(rank, size) for rank in range(size))) for size in (4, 2)]
    with pytest.raises(ValueError, match="same number of ranks"):
        merged(RUNS, *jobs)


def test_a_merge_that_could_not_be_read_back_is_refused(merged):
    halves = [document({f"{half}{n}": value(1) for n in range(600)}) for half in "AB"]
    with pytest.raises(ValueError, match="over 1024 events"):
        merged(SUM, *halves)


def test_unknown_keys_are_kept_at_every_level():
    later = {"later": [1, {"x": None}, 'q"\n']}
    inner = {**region("r", 1, 1), **later, "regions": []}
    inner["imbalance"] = {"ratio": 1.5, "slowest_rank": 0, **later}
    content = document(
        {"TOT_INS": value(1, **later)},
        regions=[inner],
        threads=[{"totals": {}, **later}],
        hotspots=[{"function": "f", "samples": 1, "share": 1.0, **later}],
        gaps=[{**LOST, **later}],
        environment="a key that release 1.0 did not know",
    )
    Path("r.json").write_text(json.dumps(content, sort_keys=True))
    assert json.loads(run("papikit", "report", "r.json", "--json", "-").stdout) == content


def test_csv_keeps_its_columns_and_gains_the_overhead():
    Path("r.json").write_text(json.dumps(document({"TOT_INS": value(9, overhead=4)}, gaps=[LOST])))
    text = run("papikit", "report", "r.json", "--csv", "-").stdout
    assert text.startswith(
        "rank,pid,tid,thread,region,calls,elapsed_ns,event,value,self,gc,source,domain,quality,"
        "share,runs,min,max,mean,stddev,reason,function,module,samples,"
    )
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["value"], row["overhead"], row["complete"]) == ("9", "4", "false")
