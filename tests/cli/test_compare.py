"""`papikit compare`: its statistics, its gate and its refusals."""

import json
import random

import pytest
from scipy import stats

from support import run
from support.results import compare, document, region, sampled, single, value


@pytest.mark.parametrize(("runs", "level"), [((2, 2), 0.95), ((3, 40), 0.99), ((2000, 900), 0.9)])
def test_the_interval_is_scipys(runs, level):
    noise = random.Random(1)
    old = [round(noise.gauss(1e9, 1e6)) for _ in range(runs[0])]
    new = [round(noise.gauss(1.01e9, 3e6)) for _ in range(runs[1])]
    done = compare(sampled(old), sampled(new), "--json", "--confidence", level)
    (change,) = json.loads(done.stdout)["changes"]
    theirs = stats.ttest_ind(new, old, equal_var=False).confidence_interval(level)
    base = stats.tmean(old)
    assert [change["low"], change["high"]] == pytest.approx(
        [100 * end / base for end in theirs], rel=1e-5
    )
    assert change["percent"] == pytest.approx(100 * (stats.tmean(new) - base) / base)


def test_a_noisy_workload_against_itself_rarely_alarms():
    """Real measurements of skewed, random work: 600 pairs of samples, at the 95% level."""
    script = """
import json, mmap, random, papikit
random.seed(1)
def noisy():
    with mmap.mmap(-1, 64 * mmap.PAGESIZE) as memory:
        for page in range(min(63, int(random.expovariate(0.2)))):
            memory[page * mmap.PAGESIZE] = 1
for side in ("old", "new"):
    regions = []
    for pair in range(600):
        totals = papikit.sample(noisy, ["PAGE_FAULTS"], runs=15).to_dict()["totals"]
        regions.append({"name": str(pair), "calls": 1, "totals": totals})
    head = {"format": "papikit", "version": 1, "scope": "thread"}
    json.dump({**head, "totals": totals, "regions": regions}, open(side + ".json", "w"))
"""
    run("python3", "-c", script)
    done = run("papikit", "compare", "old.json", "new.json", "--json")
    verdicts = [change["statement"] for change in json.loads(done.stdout)["changes"][1:]]
    alarms = sum(verdict in ("more", "less") for verdict in verdicts)
    assert len(verdicts) == 600
    assert 0 < alarms <= stats.binom.ppf(0.99, 600, 0.05)


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        (single(1000), single(1020), 0, "more; one run, so no interval"),
        (single(1000), single(1021), 1, "FAIL"),
        (single(1000), single(500), 0, "-50.00%"),
        (single(0), single(1), 1, "the baseline is zero"),
        (single(0), single(0), 0, "the same"),
        (sampled([900, 1100, 1000]), sampled([950, 1150, 1050]), 3, "inconclusive"),
        (sampled([999, 1001, 1000]), sampled([1049, 1051, 1050]), 1, "FAIL: more"),
        (sampled([10, 1000, 2000]), sampled([1, 2, 3]), 0, "-100.00% to"),
        (single(1000), single(1000, source="valgrind"), 2, "the sources differ: perf and valgrind"),
        (single(1000), single(1000, domain="all"), 2, "the domains differ"),
        (single(1000), {**single(1000), "scope": "thread"}, 2, "the scopes differ"),
        (single(1000), single(None, quality="not-counted"), 2, "the new result did not count it"),
        (single(1000), {**single(10), "signal": 11}, 2, "killed by a signal"),
        (single(1000), {**single(10), "exit_status": 1}, 2, "exit statuses differ"),
        (single(1000), document({"TOT_CYC": value(1)}), 2, "missing from the new result"),
    ],
)
def test_the_gate(old, new, status, words):
    done = compare(old, new, "--fail-over", " tot_ins = 2% ")
    assert done.returncode == status
    assert words in done.stdout + done.stderr


@pytest.mark.parametrize("limit", ["", "TOT_INS", "TOT_INS=", "TOT_INS=-1", "TOT_INS=2,5", "x=2"])
def test_a_bad_limit_never_passes(limit):
    assert compare(single(1), single(1), "--fail-over", limit).returncode == 2


def test_regions_are_gated_and_names_stay_text():
    def with_regions(faults, other):
        inner = region("a|b <i>*x*</i>", faults, 1)
        return document(
            {"PAGE_FAULTS": value(9000)},
            regions=[region("solve", 500, 1, inner), region(other, 1, 1)],
        )

    done = compare(
        with_regions(100, "gone"), with_regions(150, "new"), "--fail-over=faults=2", "--markdown"
    )
    assert done.returncode == 1
    assert r"| solve/a\|b \<i\>\*x\*\<\\/i\> | PAGE_FAULTS | 100 | 150 | +50.00% |" in done.stdout
    assert "the region is gone" in done.stdout
    assert "the region is new" in done.stdout
