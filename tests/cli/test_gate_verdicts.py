"""The gate's verdicts on made-up results."""

import json
from pathlib import Path

import pytest

from support import run
from support.results import compare, document, sampled, single, value

LIMIT = "--fail-over", "TOT_INS=2"
SIMULATED = {"source": "valgrind", "quality": "simulated"}


def baseline(own, collector=0, name="job", **more):
    runs = {"samples": [own + collector] * 5, "gc": collector, "gc_samples": [collector] * 5}
    totals = {"TOT_INS": value(own + collector, **SIMULATED, **runs)}
    return document(totals, name=name, scope="process", **more)


def put(folder, *baselines):
    Path(folder).mkdir()
    for each in baselines:
        Path(folder, f"{each['name']}-0123456789ab.json").write_text(json.dumps(each))


def failures(done):
    return [row["event"] for row in json.loads(done.stdout)["changes"] if row["failed"]]


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        (baseline(1000), baseline(830, 810), ["collector"]),
        (baseline(1000, 100), baseline(1000, 300), []),
        (baseline(1000, 9000), baseline(1000, 19_500), ["collector"]),
        (baseline(1000, 100), baseline(300, 700), []),  # It has only moved.
        (baseline(1000, 900), baseline(1030, 100), ["TOT_INS"]),
        (baseline(10**6, waiting_ns=0), baseline(10**6, waiting_ns=10**6), ["waiting"]),
        (baseline(1000, waiting_ns=0), baseline(1000, waiting_ns=50_000), []),
        (baseline(1000, waiting_ns=0, blocked_ns=10**6), baseline(1000, waiting_ns=10**6), []),
        (baseline(1000), baseline(1000, waiting_ns=10**9), []),
    ],
)
def test_files_and_folders_get_one_verdict(old, new, failed):
    put("old", old)
    put("new", new)
    as_folders = run("papikit", "compare", "old", "new", *LIMIT, "--json", check=False)
    for done in compare(old, new, *LIMIT, "--json"), as_folders:
        assert (done.returncode, failures(done)) == (1 if failed else 0, failed)


@pytest.mark.parametrize(("limit", "status"), [("off", 0), ("500", 0), ("50", 1)])
def test_a_secondary_limit_can_be_set(limit, status):
    done = compare(baseline(1000), baseline(1000, 500), f"--fail-over=TOT_INS=2,collector={limit}")
    assert done.returncode == status


def test_a_gate_that_could_check_none_of_its_limits_is_refused():
    assert compare(baseline(1000), baseline(9000), "--fail-over=waiting=100").returncode == 2
    assert compare(baseline(1000), baseline(1000), *LIMIT, "--fail-over=waiting=9").returncode == 0


@pytest.mark.parametrize("between", [" ", ";"])
def test_limits_with_no_comma_between_them(between):
    done = compare(baseline(1000), baseline(1000), f"--fail-over=TOT_INS=2{between}waiting=9")
    assert (done.returncode, "commas" in done.stderr) == (2, True)


def test_a_steady_simulated_change_is_never_noise():
    old, new = [1530, 1000, 1000, 1000], [1683, 1100, 1100, 1100]
    assert compare(sampled(old), sampled(new), *LIMIT).returncode == 3
    assert compare(sampled(old, **SIMULATED), sampled(new, **SIMULATED), *LIMIT).returncode == 1


def timed(instructions, cycles, **kind):
    return document({"TOT_INS": value(instructions, **kind), "TOT_CYC": value(cycles, **kind)})


def test_only_simulated_cycles_are_limited_unasked():
    assert compare(timed(1000, 9000), timed(1000, 15_000), *LIMIT).returncode == 0
    slow, fast = timed(2120, 1380, **SIMULATED), timed(3780, 950, **SIMULATED)
    assert failures(compare(fast, slow, *LIMIT, "--json")) == ["TOT_CYC"]
    forwards = compare(slow, fast, *LIMIT)
    assert (forwards.returncode, "limit TOT_CYC and not TOT_INS" in forwards.stdout) == (1, True)
    assert compare(slow, fast, "--fail-over=TOT_CYC=2").returncode == 0


def test_another_model_is_refused():
    old, new = (baseline(1000, environment={"simulator": f"model {n}"}) for n in (1, 2))
    done = compare(old, new, *LIMIT)
    assert (done.returncode, "take a new baseline" in done.stderr) == (2, True)
    assert compare(old, new).returncode == 0


def test_the_cost_of_a_call_is_limited_when_calls_differ():
    def stepping(calls, total):
        step = {"name": "step", "calls": calls, "totals": {"TOT_INS": value(total)}}
        return {**single(5000), "regions": [step]}

    dearer = compare(stepping(200, 4000), stepping(100, 4000), *LIMIT, "--json")
    assert failures(dearer) == ["TOT_INS per call"]
    assert json.loads(dearer.stdout)["changes"][-1]["after"] == pytest.approx(40)
    assert compare(stepping(200, 4000), stepping(100, 2000), *LIMIT).returncode == 0


@pytest.mark.parametrize(("growth", "is_told"), [(5250, True), (10**6, False), (-5250, False)])
def test_a_change_that_more_variables_could_explain(growth, is_told):
    old = {**single(150_000), "environment": {"variables": "20", "libc": "x"}}
    new = {**single(150_000 + growth), "environment": {"variables": "30", "libc": "x"}}
    assert ("environment variables" in compare(old, new, *LIMIT).stdout) == is_told


def test_a_suite_lists_only_what_needs_a_look():
    names = [f"test{number}" for number in range(89)]
    put("old", *(baseline(1000, name=name) for name in names))
    put("new", *(baseline(1100 if name == "test7" else 1001, name=name) for name in names))
    passing = run("papikit", "compare", "old", "old", *LIMIT, "--markdown").stdout
    assert passing.split("\n\n")[0] == "### Passes"
    assert len(passing) < 200
    failing = run("papikit", "compare", "old", "new", *LIMIT, "--markdown", check=False).stdout
    head, _, row = [line for line in failing.splitlines() if line.startswith("|")]
    assert head == "| baseline | event | old | new | change | limit | verdict |"
    assert row.startswith("| test7 |")
    assert "88 changes are within the limit" in failing
