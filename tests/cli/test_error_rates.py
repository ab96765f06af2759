"""The gate's statistics beside SciPy's, and how often the gate is wrong.

Run with -s to print the rates that docs/reference/gate.md quotes.
"""

import json
import random

import numpy
import pytest
from scipy import stats

from support.results import compare, document, sampled, value

TRIALS, RUNS, LIMIT = 2000, 10, 2

# Each draws one run's cost, near 1.
NOISES = {
    "normal, 2%": lambda draw: draw.gauss(1, 0.02),
    "normal, 5%": lambda draw: draw.gauss(1, 0.05),
    "one run in ten 80% high": lambda draw: draw.gauss(1, 0.001) + 0.8 * (draw.random() < 0.1),
    "log-normal tail": lambda draw: 1 + 0.02 * draw.lognormvariate(0, 1.5),
    "Pareto tail": lambda draw: 1 + 0.02 * draw.paretovariate(1.1),
}


def changes_of(pairs, *flags):
    """Compares many pairs of samples at once, each as a region."""

    def side(which):
        regions = [
            {"name": str(number), "calls": 1, "totals": sampled(pair[which])["totals"]}
            for number, pair in enumerate(pairs)
        ]
        return document({"TOT_INS": value(1)}, regions=regions)

    return json.loads(compare(side(0), side(1), "--json", *flags).stdout)["changes"][1:]


def test_the_rank_test_and_the_shift_are_scipys():
    draw = random.Random(1)
    pairs = [
        tuple(
            [1000 + round(draw.paretovariate(1.2) * scale) + lift * side for _ in range(runs)]
            for side, runs in enumerate(sizes)
        )
        for sizes in [(2, 2), (3, 40), (10, 10), (700, 400)]
        for scale in (1, 1000)  # With many ties, and with few.
        for lift in (0, 1, 300)
    ]
    for (old, new), change in zip(pairs, changes_of(pairs), strict=True):
        theirs = stats.mannwhitneyu(new, old, method="asymptotic")
        assert change["p_value"] == pytest.approx(theirs.pvalue, rel=1e-9)
        shift = numpy.median(numpy.subtract.outer(new, old))
        assert change["shift"] == pytest.approx(100 * shift / numpy.median(old))


def verdicts(noise, growth):
    """The shares of trials that fail, that are inconclusive, and that Welch's test alone fails."""
    draw = random.Random(2)
    pairs = [
        tuple([round(1e6 * scale * noise(draw)) for _ in range(RUNS)] for scale in (1, 1 + growth))
        for _ in range(TRIALS)
    ]
    changes = changes_of(pairs, f"--fail-over=TOT_INS={LIMIT}")
    return [
        sum(map(holds, changes)) / TRIALS
        for holds in (
            lambda change: change["failed"],
            lambda change: change["inconclusive"],
            lambda change: change["percent"] > LIMIT and change["low"] > 0,
        )
    ]


@pytest.mark.parametrize("name", NOISES)
def test_false_alarms_and_misses(name):
    alarms, doubts, _ = verdicts(NOISES[name], 0)
    caught, unsettled, caught_by_welch = verdicts(NOISES[name], 0.15)
    print(
        f"\n{name}: unchanged: {alarms:.1%} fail, {doubts:.1%} inconclusive; 15% more: "
        f"{caught:.1%} fail, {unsettled:.1%} inconclusive, {caught_by_welch:.1%} by Welch alone"
    )
    assert alarms <= 0.05
    assert caught >= max(0.6, caught_by_welch)
    assert caught + unsettled >= 0.98
