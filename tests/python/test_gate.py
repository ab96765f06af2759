"""What a result says that it lacks, where it was measured, and what `compare` makes of both."""

import copy
import csv
import io
import json
import pickle
import platform
import sys
from itertools import cycle

import pytest

import papikit
from papikit import Change, PapiError, Status, compare, sample
from support import run

ORIGIN = {"source": "papi", "domain": "user", "quality": "exact"}


def saved(count, **facts):
    totals = {"PAGE_FAULTS": {"value": count, **ORIGIN}}
    return {"format": "papikit", "version": 1, "scope": "thread", "totals": totals, **facts}


def result(count, **facts):
    return papikit.loads(json.dumps(saved(count, **facts)))


def refusal(before, after, **options):
    with pytest.raises(PapiError) as caught:
        compare(before, after, **options)
    return caught.value.code


@pytest.fixture
def job(tmp_path):
    """Two ranks of five."""
    for rank in (0, 3):
        document = saved(100 + rank, rank=rank, job_size=5, pid=40 + rank)
        (tmp_path / f"rank-{rank}.json").write_text(json.dumps(document))
    return papikit.load(tmp_path)


def test_missing_ranks_are_a_gap(job):
    assert job.complete is False
    (gap,) = job.gaps
    assert (gap.what, gap.where, gap.region, gap.count) == ("rank", "everything", "", 3)
    assert "1-2, 4" in gap.reason
    assert pickle.loads(pickle.dumps(job)).gaps == [gap]


def test_a_limit_needs_complete_results():
    lacking = result(50, gaps=[{"what": "process", "where": "totals", "count": 2}])
    assert refusal(result(100), lacking, fail_over="PAGE_FAULTS=2") is Status.EMISMATCH
    assert any("2 processes" in note for note in compare(result(100), lacking).notes)


def test_a_block_is_complete():
    with papikit.counters("PAGE_FAULTS") as block:
        pass
    assert (block.complete, block.gaps) == (True, [])


def test_rows_have_the_ranks_and_agree_with_csv(job):
    rows = job.rows()
    assert [(row["rank"], row["value"]) for row in rows] == [(None, 203), (0, 100), (3, 103)]
    assert (rows[0]["pid"], rows[0]["tid"], rows[0]["thread"]) == (None, None, None)
    lines = csv.DictReader(io.StringIO(job.format("csv")))
    as_text = [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows]
    assert [{key: line[key] for key in rows[0]} for line in lines] == as_text


def test_rows_have_what_sampling_subtracted():
    runs = sample(int, "TASK_CLOCK", runs=5)
    (row,) = runs.rows()
    assert row["overhead"] == runs.overhead["TASK_CLOCK"] > 0


@pytest.mark.parametrize(
    ("variable", "flags", "seed"),
    [
        (None, [], "random"),
        ("0", [], "0"),
        ("4294967295", [], "4294967295"),
        ("7", ["-R"], "random"),
    ],
)
def test_the_environment_has_the_runtime_and_the_seed_in_use(variable, flags, seed):
    code = """if True:
        import os
        os.environ["PYTHONHASHSEED"] = "99"  # too late to have any effect
        import papikit
        found = papikit.profile(int, "PAGE_FAULTS").environment
        print(found["runtime"], found["hash_seed"], sep="|", end="")
    """
    done = run(sys.executable, *flags, "-c", code, env={"PYTHONHASHSEED": variable})
    assert done.stdout == f"CPython {platform.python_version()}|{seed}"


def test_notes_show_how_the_environments_differ():
    old, new = (result(100, environment={"runtime": name}) for name in ("CPython 3.9", "PyPy"))
    assert old.environment == {"runtime": "CPython 3.9"}
    (note,) = compare(old, new).notes
    assert "CPython 3.9" in note
    assert "PyPy" in note
    assert compare(old, old).notes == []


@pytest.mark.parametrize("limits", ["faults=2,faults=50", {"PAGE_FAULTS": 2, "page-faults": 50}])
def test_two_limits_for_one_event_are_refused(limits):
    assert refusal(result(100), result(110), fail_over=limits) is Status.EINVAL


@pytest.fixture
def unsettled(touch):
    """Every run grows by 50 faults, and the runs differ by 400."""

    def noisy(*sizes):
        pages = cycle(sizes)
        return sample(lambda: touch(next(pages)), "PAGE_FAULTS", runs=6, warmup=2)

    return compare(noisy(800, 1200), noisy(850, 1250), fail_over={"PAGE_FAULTS": 2})


def test_noise_makes_a_change_inconclusive(unsettled):
    (change,) = unsettled.inconclusive
    assert (unsettled.failures, change.failed, change.inconclusive) == ([], False, True)
    assert change.percent == pytest.approx(5, abs=0.2)
    assert change.shift == pytest.approx(5, abs=1.5)
    assert change.p_value > 0.05
    assert change.runs_needed > 6
    assert (change.gc_before, change.gc_after) == (None, None)
    assert "1 inconclusive" in repr(unsettled)


def test_a_change_is_still_a_named_tuple_of_ten(unsettled):
    (change,) = unsettled.changes
    _, event, _, _, _, _, _, limit, _, statement = change
    assert (event, limit, statement) == ("PAGE_FAULTS", 2, change.statement)
    assert repr(change).startswith("Change(region='', event='PAGE_FAULTS', ")
    rebuilt = Change(**change._asdict())
    assert (rebuilt, hash(rebuilt), rebuilt.inconclusive) == (change, hash(change), False)
    for other in (pickle.loads(pickle.dumps(change)), copy.copy(change), change._replace(limit=3)):
        assert (type(other), other.runs_needed) == (Change, change.runs_needed)
    with pytest.raises(AttributeError):
        change.shift = 0


def test_without_gc_needs_the_collectors_share():
    options = {"fail_over": "PAGE_FAULTS=2", "without_gc": True}
    assert refusal(result(100), result(100), **options) is Status.EMISMATCH


@pytest.mark.long
def test_unrelated_live_data_grows_only_the_collectors_share(tmp_path):
    code = """if True:
        import gc, papikit

        def unchanged():
            for _ in range(2000):
                loop = []
                loop.append(loop)
            gc.collect()

        def measure(path):
            papikit.sample(unchanged, "TOT_INS", runs=3, warmup=1, split_gc=True).save(path)

        # Both sides have one heap, since the allocator's own cost varies with its layout.
        live = [[] for _ in range(20_000)]
        gc.freeze()
        measure("before.json")
        gc.unfreeze()
        measure("after.json")
    """
    command = "papikit", "stat", "--simulate", sys.executable, "-S", "-c", code
    run(*command, env={"PYTHONHASHSEED": 0}, cwd=tmp_path)
    files = tmp_path / "before.json", tmp_path / "after.json"
    (raw,) = compare(*files, fail_over="TOT_INS=2").failures
    (own,) = compare(*files, fail_over="TOT_INS=2", without_gc=True).changes
    assert raw.percent > 50
    assert abs(own.percent) < 0.5
    assert (own.failed, own.inconclusive) == (False, False)
    assert own.before + own.gc_before == pytest.approx(raw.before)
    assert own.after + own.gc_after == pytest.approx(raw.after)
