"""Imbalance over ranks and threads, and the row that exited threads share. The results are made up
in the shape of release 1.0, which lists threads and has no imbalance of theirs."""

import json
import re
from pathlib import Path

import pytest

from support import run
from support.results import document, region, value

LOST = {"what": "process", "where": "regions", "count": 1}


def row(tid, elapsed_ns, calls=1, **more):
    work = {**region("work", 10 * calls, elapsed_ns), "calls": calls}
    names = {"pid": 7, "tid": tid, "name": "worker" if tid else "exited threads"}
    return {**names, "totals": work["totals"], "regions": [work], **more}


def program(*threads, **more):
    calls, elapsed_ns = (
        sum(thread["regions"][0][key] for thread in threads) for key in ("calls", "elapsed_ns")
    )
    work = {**region("work", 10 * calls, elapsed_ns), "calls": calls}
    return document({"PAGE_FAULTS": value(10 * calls)}, regions=[work], threads=threads, **more)


def rank(number, *times, **more):
    threads = [row(100 * number + 1 + i, time, rank=number) for i, time in enumerate(times)]
    return program(*threads, rank=number, job="job", **more)


@pytest.fixture
def report(load):
    """The one region of some saved results, and their text."""

    def merge(*documents):
        Path("job").mkdir(exist_ok=True)
        for number, content in enumerate(documents):
            Path(f"job/{number}.json").write_text(json.dumps(content))
        run("papikit", "report", "job", "--json", "merged.json")
        return load("merged.json")["regions"][0], run("papikit", "report", "merged.json").stdout

    return merge


def test_a_rank_is_as_slow_as_its_slowest_thread(report):
    work, _ = report(rank(0, 300), rank(1, 300, 300))
    assert (work["imbalance"]["ratio"], work["thread_imbalance"]["ratio"]) == (1, 1)
    work, text = report(rank(0, 300), rank(1, 200, 100, 200))
    assert work["imbalance"] == {"ratio": 1.2, "slowest_rank": 0, "ranks": 2}
    assert "imbalance 1.20 (slowest: rank 0), imbalance 1.50 over 4 threads" in text


def test_a_rank_needs_no_list_of_threads_once_it_is_weighed(report, load):
    report(rank(1, 200, 100, 300))
    weighed = {**load("merged.json"), "threads": []}
    work, _ = report(rank(0, 200), weighed)
    assert (work["imbalance"]["ratio"], work["imbalance"]["slowest_rank"]) == (1.2, 1)
    assert work["thread_imbalance"] == {
        **{"ratio": 1.5, "threads": 4},
        **{"slowest_ns": 300, "slowest_tid": 103},
    }


@pytest.mark.parametrize("time", [1, 9000])
@pytest.mark.parametrize("flaw", [{"gaps": [LOST]}, {"signal": 9}])
def test_a_rank_with_a_gap_gets_no_blame_and_no_credit(report, time, flaw):
    work, text = report(rank(0, 100), rank(1, time, **flaw), rank(2, 300))
    assert work["imbalance"] == {"ratio": 1.5, "slowest_rank": 2, "ranks": 2}
    assert (work["thread_imbalance"]["ratio"], work["thread_imbalance"]["threads"]) == (1.5, 2)
    assert "imbalance 1.50 over 2 complete ranks (slowest: rank 2)" in text


def test_a_job_that_release_1_0_merged_is_weighed_again(report):
    ranks = [{"rank": number, "totals": {}} for number in range(2)]
    job = program(row(1, 300, rank=0), row(2, 300, rank=1), row(3, 300, rank=1), ranks=ranks)
    job["regions"][0]["imbalance"] = {"ratio": 1.33, "slowest_rank": 1}
    assert report(job)[0]["imbalance"]["ratio"] == 1


@pytest.mark.parametrize("known", [{}, {"thread_count": 236}])
def test_the_shared_row_is_not_one_thread(report, known):
    threads = [*(row(1 + i, 50) for i in range(64)), row(0, 236 * 50, calls=236, **known)]
    work, text = report(program(*threads))
    assert (work["thread_imbalance"]["ratio"], work["slowest_thread_ns"]) == (1, 50)
    assert f"across 64 threads; the sum also has {'236 ' if known else ''}exited threads" in text
    assert re.search(r"PAGE_FAULTS +3,000 +10 +10 +10(\.0)? +0\.0%\n", text)
    page = run("papikit", "report", "merged.json", "--html", "-").stdout
    assert "all 64 in order" in page
    assert "2,360" not in page
