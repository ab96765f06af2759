"""What a baseline's protocol must catch and must let pass, under the simulator."""

import json
import os
import re
from pathlib import Path

import pytest

from support import ROOT, c_program, run
from support.baselines import SIMULATE
from support.results import count, note_kinds


def gated():
    return c_program("tests/cli/programs/gated.c", "-lpapikit", "-pthread", "-lm")


def check(scene, *sizes, **env):
    return run(*SIMULATE, gated(), scene, *sizes, env={"CI": None, **env}, check=False)


def saved(folder="baselines"):
    (path,) = Path(folder).glob("*.json")
    return path


def failed_rows(done):
    return re.findall(r"^(\w+) .* FAIL: ", done.stderr, re.MULTILINE)


def compare(*arguments):
    return run("papikit", "compare", *arguments, "--fail-over=TOT_INS=2", check=False)


def test_the_state_of_the_heap_moves_no_count(load):
    check("allocating", 1000)
    check("allocating", 1000, FRAGMENT=1, PAPIKIT_BASELINES="fragmented")
    samples = load(saved())["totals"]["TOT_INS"]["samples"]
    assert samples == [count(load(saved("fragmented")), "TOT_INS")] * 5
    assert 150_000 < samples[0] < 200_000  # 40, 80 and 30 for the three calls, and the loops
    cycles = [count(load(saved(folder)), "TOT_CYC") for folder in ("baselines", "fragmented")]
    assert cycles[0] == pytest.approx(cycles[1], rel=0.001)
    assert failed_rows(check("allocating", 1030, FRAGMENT=1))[0] == "TOT_INS"


def test_allocators_cost_the_same_cycles_whoever_asked_for_cycles(load):
    def cycles(folder, *command, **env):
        run(*command, gated(), "allocating", 1000, env={"PAPIKIT_BASELINES": folder, **env})
        return count(load(saved(folder)), "TOT_CYC")

    with_cycles = "papikit", "stat", "--simulate", "-w"
    usual = pytest.approx(cycles("usual", *SIMULATE, CI=None), rel=0.001)
    assert cycles("run", *with_cycles, CI=None, FRAGMENT=1) == usual
    assert cycles("own", *SIMULATE, CI=None, FRAGMENT=1, PAPIKIT_EVENTS="TOT_INS,TOT_CYC") == usual


@pytest.mark.parametrize(("in_child", "env"), [(0, {"FRAGMENT_LAST": 1}), (1, {})])
def test_allocators_are_timed_after_a_baseline_and_in_a_child(load, in_child, env):
    def misses(folder, size, env):
        command = "papikit", "stat", "--simulate", "-e", "TOT_CYC,L1_STM", "--json", "run.json"
        own = {"CI": None, "PAPIKIT_EVENTS": "TOT_INS,TOT_CYC", "PAPIKIT_BASELINES": folder}
        run(*command, gated(), "forking", size, env={**own, **env}, check=False)
        return count(load(Path("run.json")), "L1_STM")

    # malloc writes the size of each of 20,000 new blocks, nearly all on a line of its own.
    assert misses("with", in_child, env) - misses("without", 0, {}) > 19_000


@pytest.mark.parametrize(("scene", "fast", "slow"), [("collecting", 0, 1), ("storing", 1, 20021)])
def test_an_allocators_price_hides_no_other_work(scene, fast, slow):
    check(scene, fast)
    assert failed_rows(check(scene, slow)) == ["TOT_CYC"]


def test_cycles_that_were_named_need_a_baseline_that_named_them():
    check("summing", 0)
    done = check("summing", 0, PAPIKIT_EVENTS="TOT_INS,TOT_CYC")
    assert (done.returncode, "only one side named it" in done.stderr) == (1, True)


def test_another_threads_work_is_counted():
    check("helped", 100_000)
    unchanged = check("helped", 100_000)
    assert (unchanged.returncode, unchanged.stderr) == (0, "")
    assert failed_rows(check("helped", 103_000)) == ["TOT_INS"]


def test_new_waiting_fails_and_is_named(load):
    check("sleeping", 0)
    assert load(saved())["waiting_ns"] == 0
    assert failed_rows(check("sleeping", 20_000)) == ["waiting"]
    assert check("sleeping", 20_000, LIMITS=" Waiting = OFF ").returncode == 0
    assert check("sleeping", 20_000, PAPIKIT_ACCEPT_ONLY="sleep*").returncode == 0
    assert load(saved())["waiting_ns"] >= 15_000_000
    assert check("sleeping", 20_000).returncode == 0


def test_waiting_that_comes_once_in_many_calls_fails():
    check("napping", 0)
    assert "waiting" in failed_rows(check("napping", 50_000))


def test_work_that_comes_once_in_many_calls_is_counted():
    check("flushing", 10_000)
    assert check("flushing", 10_000).returncode == 0
    assert failed_rows(check("flushing", 20_000)) == ["TOT_INS"]


def test_swapped_loops_fail_by_their_cycles():
    check("summing", 0)
    assert failed_rows(check("summing", 1)) == ["TOT_CYC"]
    assert check("summing", 1, LIMITS="TOT_CYC=off").returncode == 0


def test_cycles_have_the_work_that_comes_now_and_then():
    check("periodic", 0)
    assert failed_rows(check("periodic", 1)) == ["TOT_CYC"]


def test_cycles_are_warm_whatever_the_calls_length_and_the_runs_events(load):
    def cycles_a_step(steps, *command):
        folder = f"{steps}-{len(command)}"
        run(*command, gated(), "walking", steps, env={"CI": None, "PAPIKIT_BASELINES": folder})
        return count(load(saved(folder)), "TOT_CYC") / steps

    short = cycles_a_step(70_000, *SIMULATE)
    assert cycles_a_step(140_000, *SIMULATE) == pytest.approx(short, rel=0.05)
    with_cycles = "papikit", "stat", "--simulate", "-w"
    assert cycles_a_step(70_000, *with_cycles) == pytest.approx(short, rel=0.01)


def test_a_long_call_is_timed_once_after_a_brief_warm_up(load):
    check("announcing", 20_000, PAPIKIT_BASELINES="short")
    done = check("announcing", 20_000_000)
    assert done.stdout.count("called") == 2 + 5 + 1 + 2  # to warm, count, profile and time
    short = count(load(saved("short")), "TOT_CYC")
    assert count(load(saved()), "TOT_CYC") == pytest.approx(1000 * short, rel=0.01)


@pytest.mark.parametrize(("kind", "scene", "size"), [(1, "walking", 70_000), (2, "branching", 40)])
def test_the_end_of_a_long_call_is_warm_too(load, kind, scene, size):
    def cycles(*words):
        check(*words, PAPIKIT_BASELINES=f"{words[1]}")
        return count(load(saved(f"{words[1]}")), "TOT_CYC")

    both = cycles("two parts", 0) + cycles(scene, size)
    assert cycles("two parts", kind) == pytest.approx(both, rel=0.01)


def test_a_brief_warm_up_takes_no_misses_from_the_run(load):
    def counts(steps):
        command = "papikit", "stat", "--simulate", "-e", "L1_DCM,TOT_INS", "--json", "run.json"
        run(*command, gated(), "walking", steps, env={"CI": None, "PAPIKIT_BASELINES": steps})
        whole, call = load(Path("run.json")), load(saved(f"{steps}"))
        return count(whole, "L1_DCM"), count(whole, "TOT_INS"), count(call, "TOT_INS")

    misses, instructions, a_call = (b - a for a, b in zip(counts(500_000), counts(1_000_000)))
    # Each further step of each call misses once.
    assert misses == pytest.approx(500_000 * instructions / a_call, rel=0.02)


def test_a_long_call_is_timed_with_its_branches_learnt(load):
    def cycles_a_round(rounds):
        check("branching", rounds, PAPIKIT_BASELINES=f"{rounds}")
        return count(load(saved(f"{rounds}")), "TOT_CYC") / rounds

    assert cycles_a_round(40) == pytest.approx(cycles_a_round(400), rel=0.01)


def test_a_wild_jump_faults_at_its_own_address():
    assert check("straying", 300_000).returncode == 0


def test_a_signal_during_the_timed_calls_sees_a_real_address(load):
    assert check("interrupted", 300_000).returncode == 0
    assert count(load(saved()), "TOT_CYC") > 300_000


def test_going_back_to_one_chain_fails_by_its_cycles():
    check("checksum", 1)
    assert failed_rows(check("checksum", 0)) == ["TOT_CYC"]
    check("checksum", 0, PAPIKIT_ACCEPT=1)
    faster = check("checksum", 1)
    assert (failed_rows(faster), "fewer cycles" in faster.stderr) == (["TOT_INS"], True)


def test_a_call_that_does_nothing_is_no_pass(load):
    check("empty", 0)
    assert note_kinds(load(saved())) == ["too-small"]
    assert check("empty", 0).returncode == 1
    assert check("empty", 0, PAPIKIT_ALLOW_INCONCLUSIVE="yes").returncode == 0


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only there is it ignored")
def test_the_simulators_warnings_reach_a_passing_test(load):
    check("rounding", 1000)
    assert note_kinds(load(saved())) == ["rounding-mode"]
    assert "rounding mode" in check("rounding", 1000).stderr


def test_one_name_for_two_functions_is_an_error():
    for env in {"PAPIKIT_ACCEPT": 1}, {}:
        done = check("aborting", 20_000, 2000, **env)
        assert (done.returncode, "name of an earlier check" in done.stderr) == (1, True)
        assert count(json.loads(saved().read_text()), "TOT_INS") > 60_000
    assert check("aborting", 20_000, 20_000).returncode == 0


def test_a_large_improvement_asks_for_a_new_baseline():
    check("aborting", 20_000)
    done = check("aborting", 10_000)
    assert (done.returncode, "time for a new baseline" in done.stderr) == (0, True)


def test_a_baseline_that_was_not_renewed_is_not_compared_as_new():
    for folder in "old", "new":
        check("aborting", 1000, PAPIKIT_BASELINES=folder)
    assert check("aborting", 0, PAPIKIT_BASELINES="new", PAPIKIT_ACCEPT=1).returncode == 9
    assert compare("old", "new").returncode == 3
    assert compare(saved("old"), saved("new")).returncode == 3
    assert compare(saved("old"), "new").returncode == 3
    assert compare("new", "old").returncode == 0
    check("aborting", 1000, PAPIKIT_BASELINES="new", PAPIKIT_ACCEPT=1)
    assert compare("old", "new").returncode == 0


def test_a_baseline_is_fit_to_commit():
    for folder in "baselines", "elsewhere":
        check("allocating", 100, PAPIKIT_BASELINES=folder)
    text = saved().read_text()
    assert text == saved("elsewhere").read_text()
    assert len(text) < 20_000
    assert not re.search(rf'"host"|"/|{re.escape(str(ROOT))}', text)
    check("allocating", 100, PAPIKIT_ACCEPT=1, FRAGMENT=1, TZ="UTC")
    assert saved().read_text() == text


def test_a_tests_own_limit_holds_in_folders_too():
    check("aborting", 10_000, PAPIKIT_BASELINES="old")
    check("aborting", 10_500, PAPIKIT_BASELINES="own", LIMITS="TOT_INS=10")
    check("aborting", 10_500, PAPIKIT_BASELINES="plain")
    assert compare("old", "own").returncode == 0
    assert compare("old", "plain").returncode == 1
    unmatched = compare("old", "plain", "--accept=abort")
    assert (unmatched.returncode, "matches no" in unmatched.stdout + unmatched.stderr) == (1, True)
    assert compare("old", "plain", "--accept=abort*").returncode == 0
