"""`papikit bench`, and real harnesses on the counting clock."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import BUILD, built, run, skip_outside_ci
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


@pytest.fixture
def google():
    source = SUITES / "google.cc"
    flags = "-O1", "-Wall", "-Werror", "-lbenchmark"
    return built("google-suite", [source], lambda out: run("c++", source, *flags, "-o", out))


def test_google_benchmark_is_saved_and_gated(google):
    shown = bench("--save", "old", google).stdout
    assert bench(*GATE, "--save", "new", google, "--benchmark_repetitions=2").returncode == 0
    check_runs(counts("old"), counts("new"))
    assert 20000 <= counts("old")["base"] <= 20010
    assert f"{counts('old')['base']:,}" in shown
    grown = {"env": {"SIZE": 10300}, "check": False}
    done = bench(*GATE, "--markdown", "--html", "page.html", google, **grown)
    assert done.returncode == 1
    assert re.search(r"^\| base .*\+3\.0", done.stdout, re.MULTILINE)
    assert "base" in Path("page.html").read_text()
    assert bench(*GATE, "--accept", "base", google, **grown).returncode == 0


def test_waiting_is_no_work_but_fails_the_gate(google):
    command = google, "--benchmark_filter=base", "--benchmark_min_time=0.02"
    bench("--save", "old", *command)
    done = bench(*GATE, "--save", "new", "--json", *command, env={"TROUBLE": "sleep"}, check=False)
    assert counts("new")["base"] == pytest.approx(counts("old")["base"], rel=0.015)
    assert baselines("new")["base"]["waiting_ns"] == pytest.approx(1e6, rel=0.01)
    failed = [change["event"] for change in json.loads(done.stdout)["changes"] if change["failed"]]
    assert (done.returncode, failed) == (1, ["waiting"])


def test_waiting_that_is_under_a_percent_is_no_work_either(google):
    command = google, "--benchmark_filter=base", "--benchmark_min_time=0.1"
    bench("--save", "new", *command, env={"TROUBLE": "nap", "SIZE": 1000000})
    assert counts("new")["base"] == pytest.approx(2e6, rel=0.002)
    assert not unclear("new")


@pytest.mark.parametrize("waits", ["rare", "paced"])
def test_waiting_that_cannot_be_told_from_work_cannot_pass(google, waits):
    bench("--save", "new", google, "--benchmark_filter=own", env={"TROUBLE": waits})
    assert len(unclear("new")) == 1


def test_manual_and_threaded_times_are_right_or_cannot_pass(google):
    flags = "--benchmark_filter=own", "--benchmark_min_time=0.002"
    bench("--save", "old", google, *flags, env={"TROUBLE": "timing"})
    assert counts("old")["own/clock/manual_time"] == pytest.approx(202000, abs=2000)
    assert counts("old")["own/cpu/threads:2"] == pytest.approx(20000, rel=0.01)
    assert counts("old")["own/turn(int[])/real_time/threads:4"] == pytest.approx(20000, rel=0.01)
    assert unclear("old") == {
        "own/constant/manual_time",
        "own/real/real_time/threads:2",
        "own/all/process_time/threads:2",
    }
    assert run("papikit", "compare", "old", "old", *GATE[2:], check=False).returncode == 3


def test_an_unclear_count_that_grew_is_no_failure(google):
    command = google, "--benchmark_filter=own/all", "--benchmark_min_time=0.002"
    bench("--save", "old", *command, env={"TROUBLE": "timing"})
    grown = {"TROUBLE": "timing", "SIZE": 20000}
    done = bench(*GATE, "--json", *command, env=grown, check=False)
    change = json.loads(done.stdout)["changes"][0]
    assert (done.returncode, change["percent"] > 50, change["failed"]) == (3, True, False)


def test_an_unclear_baseline_decides_nothing_but_waiting(google):
    flags = "--benchmark_filter=own/all", "--benchmark_min_time=0.002"
    bench("--save", "old", google, *flags, env={"TROUBLE": "timing"})
    (old,) = baselines("old").values()

    def status(new, limits):
        for name, result in ("old.json", old), ("new.json", new):
            Path(name).write_text(json.dumps(result))
        command = "papikit", "compare", "old.json", "new.json", "--fail-over", limits
        return run(*command, check=False).returncode

    clear = {key: value for key, value in old.items() if not key.startswith("note")}
    grown = {**clear, "totals": {"TOT_INS": {**old["totals"]["TOT_INS"], "value": 10**6}}}
    assert [status(new, "TOT_INS=2") for new in (clear, grown)] == [3, 3]
    waiting = {**old, "waiting_ns": 5_000_000}
    assert [status(waiting, limits) for limits in ("TOT_INS=2", "TOT_INS=2,waiting=300")] == [1, 1]


@pytest.mark.long
def test_a_first_use_and_a_neighbours_waiting_are_no_part_of_a_count(google):
    for folder, names in ("old", "own"), ("alone", "own/flush"):
        bench("--save", folder, google, f"--benchmark_filter={names}", env={"TROUBLE": "uneven"})
    assert counts("old")["own/lazy"] == pytest.approx(205, abs=10)
    assert counts("old")["own/flush"] == pytest.approx(counts("alone")["own/flush"], abs=5)
    assert unclear("old") == {"own/sleep/iterations:10"}


def test_other_events_even_those_that_never_occur(google):
    bench("--save", "new", "-e", "br_cn, FP_OPS", google, "--benchmark_filter=base")
    assert counts("new", "BR_CN")["base"] == pytest.approx(10000, abs=15)
    assert counts("new", "FP_OPS") == {"base": 0}


def test_what_fails_or_vanishes_never_passes(google):
    quick = google, "--benchmark_min_time=0.001"
    bench("--save", "old", *quick)
    for trouble, status in [("error", 2), ("crash", 2), ("twins", 2), ("vanish", 0)]:
        shutil.copytree("old", trouble)
        done = bench("--save", trouble, *quick, env={"TROUBLE": trouble}, check=False)
        compared = run("papikit", "compare", "old", trouble, *GATE[2:], check=False)
        assert (done.returncode, compared.returncode) == (status, 3), trouble
    assert re.findall(r"vanish/(\w+)-\w+\.json", done.stderr) == ["more"]
    gone = bench(*GATE, *quick, env={"TROUBLE": "vanish"})
    assert re.search(r"^more .* gone", gone.stdout, re.MULTILINE)
    assert bench(*GATE, google, "--benchmark_filter=none", check=False).returncode == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["true"], "--clock"),
        (["cargo", "build"], "cargo bench"),
        (["--fail-over", "TOT_INS=2", "true"], "--compare"),
        (["--compare", "missing", "true"], "missing"),
        (["--compare", ".", "--save", "./", "true"], "another folder"),
        (["-e", "PAGE_FAULTS", "true"], "PAGE_FAULTS"),
    ],
)
def test_bad_input(words, cause):
    done = bench(*words, check=False)
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "percent"),
    [(10.49, 10.51, 0.19), (0.2, 0.4, 100), (10, 10.3, 3), (10.3, 10, -2.91)],
)
def test_rounding_neither_fakes_nor_hides_a_change(old, new, percent):
    Path("suite").write_text(
        "#!/bin/sh\n# benchmark_min_time\ncat >${3#--benchmark_out=} <<END\n"
        '{"benchmarks": [{"run_name": "a", "real_time": $NS, "time_unit": "ns"}]}\nEND\n'
    )
    Path("suite").chmod(0o755)
    bench("--save", "old", "./suite", env={"NS": old})
    done = bench(*GATE, "--json", "./suite", env={"NS": new}, check=False)
    [change] = json.loads(done.stdout)["changes"]
    assert change["percent"] == pytest.approx(percent, abs=0.01)
    assert done.returncode == (percent > 2)


def test_a_skipped_benchmark_is_named_and_cannot_pass():
    """Debian's Google Benchmark is too old to skip one, so a script writes its report."""
    suite = Path("suite")
    suite.write_text(
        "#!/bin/sh\n# benchmark_min_time\ncat >${3#--benchmark_out=} <<END\n"
        '{"benchmarks": [{"run_name": "a", "real_time": 50, "time_unit": "ns"},\n'
        '{"run_name": "b", "real_time": 50, "time_unit": "ns", "skipped": ${SKIPS:-false}}]}\nEND\n'
    )
    suite.chmod(0o755)
    bench("--save", "old", "./suite")
    done = bench(*GATE, "--json", "./suite", env={"SKIPS": "true"}, check=False)
    unchecked = {
        each["region"]: each["inconclusive"] for each in json.loads(done.stdout)["changes"]
    }
    assert (done.returncode, unchecked) == (3, {"a": False, "b": True})


def test_tasty_benchs_names_are_unquoted():
    """Debian lacks tasty-bench, so a script writes its CSV."""
    suite = Path("suite")
    suite.write_text(
        "#!/bin/sh\n# Test.Tasty.Bench\ncat >${2#--csv=} <<'END'\nName,Mean (ps),2*Stdev (ps)\n"
        'All.sort.small,12000,40\n"All.a ""b"", c",7000400,0\nEND\n'
    )
    suite.chmod(0o755)
    bench("--save", "new", "./suite")
    assert counts("new") == {"sort.small": 12, 'a "b", c': 7000}
    assert "collector" in baselines("new")["sort.small"]["totals"]["TOT_INS"]["reason"]


def test_a_newer_tasty_bench_leaves_out_the_collector_and_gives_bytes():
    suite = Path("suite")
    suite.write_text(
        '#!/bin/sh\n# (CPU "mutcpu" or\n[ "$2 $GHCRTS" = "--time-mode=mutcpu -T -A8m" ] &&\n'
        "cat >${3#--csv=} <<END\nName,Mean (ps),2*Stdev (ps),Allocated,Copied,Peak Memory\n"
        "All.sort,12000,40,96,3,2000000\nEND\n"
    )
    suite.chmod(0o755)
    bench("--save", "new", "-e", "TOT_INS,TOT_CYC", "./suite", env={"GHCRTS": "-A8m"})
    assert (counts("new"), counts("new", "ALLOC_BYTES")) == ({"sort": 12}, {"sort": 96})


@pytest.mark.parametrize("runtime", [[], ["-threaded"]], ids=["signals", "descriptor"])
def test_tasty_benchs_reporter_does_not_preempt_a_benchmark(runtime, tmp_path):
    run("ghc", *runtime, "-outputdir", tmp_path, SUITES / "Reporter.hs", "-o", "suite")
    bench("--save", "new", "./suite")
    assert counts("new")["reported"] == pytest.approx(counts("new")["alone"], rel=0.002)


def test_criterion_without_the_runtimes_statistics_says_so():
    report = {
        "reportName": "a",
        "reportKeys": ["time", "iters", "allocated", "gcWallSeconds"],
        "reportMeasured": [[2e-6, 10, None, None]],
    }
    Path("report").write_text(json.dumps(["criterion", "1.5", [report]]))
    Path("suite").write_text("#!/bin/sh\n# Criterion.Types\ncp report ${3#--json=}\n")
    Path("suite").chmod(0o755)
    bench("--save", "new", "./suite")
    saved = baselines("new")["a"]["totals"]["TOT_INS"]
    assert (saved["value"], saved["quality"]) == (10, "estimated")
    assert "collector" in saved["reason"]


def printed_times(*command, **options):
    lines = run(*CLOCK, *command, **options).stdout.splitlines()
    return {name: float(time) for name, time in map(str.split, lines)}


def test_timeit():
    script = (
        "import timeit\n"
        "for name, turns in ('base', 10000), ('more', 10300):\n"
        "    print(name, min(timeit.repeat(f'for _ in [0] * {turns}: pass', number=2, repeat=2)))"
    )
    python = os.path.realpath(sys.executable), "-S", "-c", script
    check_runs(printed_times(*python), printed_times(*python))


@pytest.mark.long
def test_cargo_bench_with_criterion(tmp_path):
    project = shutil.copytree(SUITES / "rust", tmp_path / "project")
    if run("cargo", "fetch", cwd=project, check=False).returncode != 0:
        skip_outside_ci("criterion comes from cargo's registry")
    options = {"cwd": project, "env": {"CARGO_TARGET_DIR": BUILD / "tests/cargo"}}
    check_runs(*bench_twice("cargo", "bench", **options), "turns::")


@pytest.mark.long
@pytest.mark.parametrize(("module", "dot"), [("Criterion.Main", "/"), ("Test.Tasty.Bench", ".")])
def test_haskells_harnesses(module, dot, tmp_path):
    if run("ghc", "-e", f"import {module}", check=False).returncode != 0 and "Tasty" in module:
        skip_outside_ci("Debian 12 lacks tasty-bench: add 0.5 or later to GHC_PACKAGE_PATH")
    flags = "-O", f"-DHARNESS={module}", "-outputdir", tmp_path
    run("ghc", *flags, SUITES / "Turns.hs", "-o", "suite")
    runs = bench_twice("./suite")
    for group in f"turn{dot}", f"sort{dot}":
        check_runs(
            *({name: found[name] for name in found if group in name} for found in runs), group
        )
    allocated = counts("first", "ALLOC_BYTES")
    growth = allocated[f"sort{dot}more"] / allocated[f"sort{dot}base"]
    assert growth == pytest.approx(1.03, abs=0.002)


@pytest.mark.long
def test_ocamls_benchmark():
    shutil.copy(SUITES / "turns.ml", ".")
    run("ocamlfind", "ocamlopt", "-package", "benchmark", "-linkpkg", "turns.ml", "-o", "suite")
    check_runs(printed_times("./suite"), printed_times("./suite"))
