"""`papikit bench` on Go's benchmarks."""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, built, run
from support.harnesses import (
    CLOCK,
    GATE,
    SUITES,
    baselines,
    bench,
    bench_twice,
    check_runs,
    counts,
    unclear,
)

GO = {"GOCACHE": BUILD / "go/cache", "GOFLAGS": "-buildvcs=false", "GOPROXY": "off"}


@pytest.fixture
def go_suite():
    """It is stripped, as `go test` leaves its programs."""
    command = "go", "test", "-vet=off", "-ldflags=-s -w", "-c", "-o"
    sources = sorted((SUITES / "go").iterdir())
    return built("go-suite", sources, lambda out: run(*command, out, cwd=SUITES / "go", env=GO))


@pytest.mark.long
def test_go_test():
    command = "go", "test", "-vet=off", "-bench=Turn", "-benchtime=200x"
    runs = bench_twice(*command, cwd=SUITES / "go", env=GO)
    check_runs(*runs, "example.com/turns.BenchmarkTurn/")
    failing = {**GO, "TROUBLE": "error"}
    assert bench(*command, cwd=SUITES / "go", env=failing, check=False).returncode == 2


@pytest.mark.long
def test_gos_setup_is_taken_out_or_cannot_pass(go_suite):
    bench("--save", "old", go_suite, "-test.bench=Setup", "-test.benchtime=2ms")
    name = "example.com/turns.BenchmarkSetup/{}".format
    found = counts("old")
    assert found[name("light")] == pytest.approx(found[name("none")], rel=0.01)
    assert found[name("long")] == pytest.approx(1000 * found[name("none")], rel=0.02)
    assert unclear("old") == {name("heavy")}
    assert run("papikit", "compare", "old", "old", *GATE[2:], check=False).returncode == 3
    flags = "-test.bench=Setup/none|Setup/untimed", "-test.benchtime=5x"
    done = bench(go_suite, *flags, env={"TROUBLE": "untimed"}, check=False)
    assert (done.returncode, "BenchmarkSetup/untimed" in done.stderr) == (2, True)


@pytest.mark.long
def test_go_that_allocates_repeats_and_its_bytes_are_limited(go_suite):
    command = go_suite, "-test.bench=Heap|Turn"
    first, second = bench_twice(*command)
    assert second == pytest.approx(first, rel=0.002)
    assert counts("first", "ALLOC_BYTES")["example.com/turns.BenchmarkHeap/small"] == 16
    Path("first").rename("old")
    done = bench(*GATE, "--json", *command, env={"TROUBLE": "waste"}, check=False)
    [failed] = [change for change in json.loads(done.stdout)["changes"] if change["failed"]]
    assert (failed["event"], failed["before"], failed["after"]) == (
        "ALLOC_BYTES",
        pytest.approx(1024, abs=1),
        pytest.approx(8192, abs=1),
    )
    done = bench(*GATE, "--json", *command, env={"TROUBLE": "skip"}, check=False)
    changes = json.loads(done.stdout)["changes"]
    unchecked = {change["region"] for change in changes if change["inconclusive"]}
    assert (done.returncode, unchecked) == (3, {name for name in first if "Heap" in name})


@pytest.mark.long
def test_gos_allocations_cost_the_same_whatever_came_before(go_suite):
    def small(*flags, **variables):
        bench("--save", "new", go_suite, *flags, env=variables)
        return counts("new")["example.com/turns.BenchmarkHeap/small"]

    alone = "-test.bench=Heap/small"
    # Memory that is new need not be cleared. A first round has little else, and a fourth has none.
    steady = small(alone, "-test.count=4")
    assert small(alone, "-test.count=1") < 0.95 * steady
    for found in (
        small(alone),
        small(alone, GODEBUG="panicnil=1"),
        small("-test.bench=Heap/buffer|Heap/small", TROUBLE="waste"),
    ):
        assert found == pytest.approx(steady, rel=0.002)


@pytest.mark.parametrize("runs", [1, pytest.param(10, marks=pytest.mark.long)])
def test_gos_runtime_does_not_disturb_goroutines(go_suite, runs):
    command = go_suite, "-test.bench=Switch", "-test.benchtime=30ms"
    name = "example.com/turns.BenchmarkSwitch/"
    bench("--save", "old", *command)
    for _ in range(runs):
        bench("--save", "new", *command, env={"TROUBLE": "garbage"})
        check_runs(counts("old"), counts("new"), name)


def test_gos_random_numbers_repeat_from_run_to_run_and_never_within_one(go_suite):
    def printed(names, word):
        flags = "-test.run=^$", f"-test.bench={names}", "-test.benchtime=3x", "-test.count=2"
        done = run(*CLOCK, go_suite, *flags, env={"GOMAXPROCS": 1})
        return re.findall(rf"^{word} (.*)", done.stderr, re.MULTILINE)

    orders = printed("Draws", "orders")
    assert (len(set(orders)), printed("Neighbour|Draws", "orders")) == (4, orders)
    assert printed("Draws", "new") == ["1000"] * 4


def test_gos_random_input_does_not_follow_the_speed_of_the_benchmark_before(go_suite):
    def drawn(size):
        flags = "-test.run=^$", "-test.bench=Table", "-test.benchtime=5ms"
        done = run(*CLOCK, go_suite, *flags, env={"GOMAXPROCS": 1, "SIZE": size})
        return re.search(r"^input (.*)", done.stderr, re.MULTILINE)[1]

    assert drawn(10) == drawn(100000)


def test_a_small_map_in_go_costs_the_same_whatever_came_before(go_suite):
    command = go_suite, "-test.benchtime=10ms"
    bench("--save", "old", *command, "-test.bench=Lookup")
    bench("--save", "new", *command, "-test.bench=Heap/small|Lookup")
    new = {name: count for name, count in counts("new").items() if "Lookup" in name}
    assert (len(new), new) == (2, pytest.approx(counts("old"), rel=0.002))


def test_gos_sleep_in_a_system_call_is_no_work(go_suite):
    bench("--save", "new", go_suite, "-test.bench=Nap")
    name = "example.com/turns.BenchmarkNap/{}".format
    assert counts("new")[name("with")] == pytest.approx(counts("new")[name("without")], rel=0.002)
    assert baselines("new")[name("with")]["waiting_ns"] == pytest.approx(1.85e6, rel=0.01)
    assert not unclear("new")


@pytest.mark.long
def test_go_that_depends_on_seeds_or_on_its_number_of_threads_repeats(go_suite):
    command = go_suite, "-test.bench=Seeded|Collect"
    bench("--save", "old", *command)
    for _ in range(5):
        bench("--save", "new", *command)
        assert counts("new") == pytest.approx(counts("old"), rel=0.002)


def test_go_is_unclear_only_if_preemption_changes_its_count(go_suite):
    bench("--save", "new", go_suite, "-test.bench=Background|Volley")
    name = "example.com/turns.BenchmarkBackground"
    assert (len(counts("new")), unclear("new")) == (2, {name})
    assert "with preemption" in baselines("new")[name]["totals"]["TOT_INS"]["reason"]


def test_gos_own_times_and_lines_are_right_or_cannot_pass(go_suite):
    bench("--save", "new", go_suite, "-test.bench=Own", "-test.benchtime=2ms", "--test.count", "2")
    name = "example.com/turns.BenchmarkOwn/{}".format
    right = "plain", "clocked", "logs", "prints"
    assert unclear("new") == set(map(name, ["constant", "mean", "namesake"]))
    found = {key: count for key, count in counts("new").items() if key not in unclear("new")}
    assert found == pytest.approx({name(each): found[name("plain")] for each in right}, rel=0.002)
    assert "reason" not in baselines("new")[name("plain")]["totals"]["TOT_INS"]
    assert "manual time" in json.dumps(baselines("new")[name("constant")])
    assert "print or log" in json.dumps(baselines("new")[name("namesake")])


@pytest.mark.long
def test_go_that_spins_until_it_is_preempted_ends_and_cannot_pass(go_suite):
    bench("--save", "new", go_suite, "-test.bench=Spin")
    assert unclear("new") == {"example.com/turns.BenchmarkSpin"}
    assert "it spins" in json.dumps(baselines("new"))


def test_go_that_runs_twice_under_one_name_says_so(go_suite):
    bench(
        "--save", "new", go_suite, "-test.bench=Turn/base", "-test.cpu=1,1", "-test.benchtime=20x"
    )
    assert len(unclear("new")) == 1
    assert "-cpu" in json.dumps(baselines("new"))


def test_gos_rounds_on_used_memory_are_pooled():
    """A script gives the rounds, and the brief run's too."""
    rounds = {
        "Even": [(1000, 900, 8), (1000, 1000, 8), (1000, 1008, 8)],
        "Longer": [(1000, 900, 8), (1090, 990, 8), (1000, 1000, 8)],
        "Uneven": [(1000, 1000, 0), (1090, 950, 0), (1000, 1000, 0)],
    }
    script = "#!/bin/sh\n# test.benchtime\ncase $* in *=2x) brief=2; esac\n"
    for name, results in rounds.items():
        script += f"echo Benchmark{name}\n"
        for iterations, ns, size in results:
            script += f'echo "Benchmark{name}\t${{brief:-{iterations}}}\t{ns} ns/op\t{size} B/op"\n'
    Path("suite").write_text(script)
    Path("suite").chmod(0o755)
    bench("--save", "new", "./suite")
    assert [counts("new")[f"Benchmark{name}"] for name in ("Even", "Longer")] == [1004, 1000]
    assert unclear("new") == {"BenchmarkUneven"}
    assert "scavenger" in baselines("new")["BenchmarkEven"]["totals"]["TOT_INS"]["reason"]
