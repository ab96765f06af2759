"""Profiles under the simulator: exact own counts, which add up to the total."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support import c_program, run
from support.gate import assert_the_changed_function_is_named, simulated_hotspots
from support.results import count

LEAF_IN_CALLERS = 500 * (6001 + 2001)
LEAF_ONCE = 1000001


@pytest.fixture
def program():
    return c_program("tests/cli/programs/known_functions.c", "-lpapikit", "-ldl")


@pytest.fixture
def lifecycle():
    return c_program("tests/cli/programs/lifecycle.c", "-static", "-s")


@pytest.fixture
def profile(stat):
    def measure(*words, event="TOT_INS", **options):
        done = stat("--simulate", "-e", "TOT_INS", f"--hotspots={event}", *words, **options)
        assert_adds_up(done.result, event)
        return done

    return measure


def assert_adds_up(result, event):
    assert sum(own(result).values()) == sum(result["stacks"]["counts"]) == count(result, event)


def own(result):
    counts = Counter()
    for function in result["functions"]:
        counts[function["name"]] += function["self_count"]
    return counts


def stacks_ending_in(result, name):
    """The count of each stack, as names from the outermost."""
    paths, found = [], Counter()
    table = result["stacks"]
    for parent, function, counted in zip(table["parents"], table["functions"], table["counts"]):
        paths.append(
            (*(paths[parent] if parent >= 0 else ()), result["functions"][function]["name"])
        )
        if paths[-1][-1] == name and counted:
            found[paths[-1]] += counted
    return found


def test_own_counts_are_exact_and_stacks_split_them(profile, stat, program):
    done = profile(program, "callers")
    result = done.result
    assert [own(result)[name] for name in ("leaf", "upper", "lower")] == [
        LEAF_IN_CALLERS,
        1500,
        1000,
    ]
    split = {path[-4:-1]: part for path, part in stacks_ending_in(result, "leaf").items()}
    assert split == {
        ("main", "callers", "heavy_caller"): pytest.approx(500 * 6001, rel=0.02),
        ("main", "callers", "light_caller"): pytest.approx(500 * 2001, rel=0.04),
    }
    (missing,) = (function for function in result["functions"] if function["name"] == "missing")
    assert Path(missing["module"]) == program.resolve()
    assert (result["complete"], result["profile"]["quality"]) == (True, "simulated")
    assert "leaf" in done.stderr


def test_profiles_repeat_and_change_no_total(stat, program):
    events = "-e", "TOT_INS,LD_INS,BR_TKN,BR_MSP,L1_ICM,L1_DCM,L3_TCM"
    same = "env", "TMPDIR=.", "PYTHONPERFSUPPORT=0"  # --hotspots would add that variable.
    plain, first, second = (
        stat("--simulate", *events, *flags, program, "callers", prefix=same).result
        for flags in ([], ["--hotspots=L1_DCM"], ["--hotspots=L1_DCM"])
    )
    assert plain["totals"] == first["totals"]
    assert (first["functions"], first["stacks"]) == (second["functions"], second["stacks"])


@pytest.mark.parametrize(
    ("event", "function", "least", "most"),
    [
        ("DP_OPS", "multiplying", 5000, 5000),
        ("LD_INS", "walk", 65536, 65537),
        ("BR_TKN", "leaf", 500 * 3998, 500 * 3998),
        ("BR_NTK", "leaf", 1000, 1000),
        ("BR_MSP", "leaf", 1000, 1100),
        ("BR_PRC", "leaf", 500 * 4000 - 1100, 500 * 3998),
        ("L3_LDM", "walk", 65530, 65537),
        ("L1_TCM", "walk", 65530, 65540),
    ],
)
def test_any_preset(profile, program, event, function, least, most):
    assert least <= own(profile(program, "callers", event=event).result)[function] <= most


def test_stacks_survive_long_jumps_and_signals(profile, program):
    found = stacks_ending_in(profile(program, "jumps").result, "leaf")
    assert not any("descend" in path for path in found)
    (after,) = (path for path in found if "light_caller" in path)
    assert after[-4:] == ("start_thread", "jump_about", "light_caller", "leaf")
    handled = sum(part for path, part in found.items() if path[-2] == "handle")
    assert handled == pytest.approx(200 * 2001, rel=0.05)


def test_a_block_that_faults_is_in_neither_the_total_nor_the_profile(profile, program):
    result = profile(program, "faults").result
    assert (own(result)["leaf"], own(result)["jump_through"]) == (100 * 2001, 0)
    assert result["complete"]
    assert any("handled faults" in note for note in result["notes"])


def test_deep_recursion_is_cut_with_a_note(profile, program):
    result = profile(program, "recursion").result
    (path,) = stacks_ending_in(result, "leaf")
    assert (len(path), "main" in path) == (1024, True)
    assert any("over 1024 deep" in note for note in result["notes"])


def test_threads_forks_execs_and_a_fatal_signal(profile, program):
    result = profile(program, "family", check=False).result
    assert (own(result)["leaf"], result["signal"], result["complete"]) == (3 * LEAF_ONCE, 15, True)


@pytest.mark.parametrize("job", ["clones", "system", "thread-then-exec", "kill-stopped"])
def test_a_stripped_static_program(profile, lifecycle, job):
    result = profile(lifecycle, job).result
    assert (result["complete"], "[not recorded]" in own(result)) == (True, False)
    assert result["functions"][0]["module"] == str(lifecycle.resolve())


def test_what_a_killed_process_had_not_handed_over_is_a_gap(profile):
    """Each system call comes too soon after the last to be worth a flush."""
    work = "for i in $(seq 3000); do : >/dev/null; done"
    script = f"mkfifo go never; (read x <go; kill -9 $$) & {work}; : >go; : >never"
    done = profile("sh", "-c", script, check=False)
    assert 0 < own(done.result)["[not recorded]"] < count(done.result, "TOT_INS") / 10
    (gap,) = done.result["gaps"]
    assert (gap["what"], "killed outright" in gap["reason"]) == ("profile", True)
    assert done.result["profile"]["quality"] == "estimated"


def named_loop(name):
    flags = "-shared", "-fPIC", "-g0", f"-DNAME={name}"
    return c_program("tests/cli/programs/named_loop.c", *flags, name=f"lib{name}.so")


def test_libraries_that_share_an_address(profile, program):
    done = profile(program, "libraries", *map(named_loop, ["first", "other", "first"]))
    assert len(set(done.stdout.split())) == 1
    assert [own(done.result)[name] // 100 for name in ("first", "other")] == [100, 40]


def test_a_replaced_file_does_not_lend_its_names(profile, program):
    shutil.copy(named_loop("first"), "lib.so")
    load = f"{program} libraries ./lib.so"
    result = profile("sh", "-c", f"{load}; cp {named_loop('other')} lib.so; {load}").result
    assert [own(result)[name] // 100 for name in ("first", "other")] == [0, 20]
    assert any("lib.so" in note and "replaced" in note for note in result["notes"])


def test_generated_code(profile, program):
    done = profile(program, "generated")
    os.unlink(done.stdout.strip())
    generated = [each for each in done.result["functions"] if each["module"] == "[jit]"]
    assert {each["name"]: each["self_count"] for each in generated} == {
        "compiled": 10001,
        "?": 14001,
    }


def test_repeated_runs_have_a_profile_each(stat, program):
    result = stat(
        "--simulate", "-e", "BR_INS", "--hotspots", "--repeat", 2, program, "callers"
    ).result
    assert own(result)["leaf"] == LEAF_IN_CALLERS


@pytest.mark.parametrize(
    ("event", "words"),
    [("TASK_CLOCK", "such as TOT_INS"), ("CA_SNP", "models only"), ("TOT_INZ", "TOT_INZ")],
)
def test_other_events_are_refused(event, words):
    done = run("papikit", "stat", "--simulate", f"--hotspots={event}", "true", check=False)
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_gate_names_the_function(program, tmp_path):
    assert_the_changed_function_is_named(
        "run_loop", tmp_path, simulated_hotspots(program, "callers")
    )


def test_a_programs_own_hotspots(profile, load, program):
    """Two threads record different events at once, under the command's own profile."""
    whole = profile(program, "inside", event="BR_CN").result
    assert own(whole)["leaf"] == 500 * 4000 + 5 * 500000
    thread, beside, process, forked = (
        load(f"{name}.json") for name in ("thread", "beside", "process", "forked")
    )
    assert (own(thread)["leaf"], own(process)["leaf"]) == (LEAF_IN_CALLERS, 3 * LEAF_ONCE)
    heavy = stacks_ending_in(thread, "leaf").most_common(1)[0]
    assert heavy[0][-3:] == ("callers", "heavy_caller", "leaf")
    assert heavy[1] == pytest.approx(500 * 6001, rel=0.05)
    assert 65000 < own(beside)["walk"] < 65540
    assert "began cold" in beside["profile"]["reason"]
    for result, event in (thread, "TOT_INS"), (process, "TOT_INS"), (beside, "L1_DCM"):
        assert_adds_up(result, event)
        assert result["complete"]
    assert "in place of time" in process["notes"][0]
    assert "leave out its children" in forked["gaps"][0]["reason"]


def test_pythons_hotspots_agree_with_a_set(stat):
    work = """
import papikit
def work():
    with papikit.counters("TOT_INS") as work.counted:
        sorted(range(100000), key=float)
work()
print(papikit.hotspots(work).format("json"), work.counted["TOT_INS"], sep="\\0")
"""
    saved, counted = stat("--simulate", "-e", "TOT_INS", "python3", "-S", "-c", work).stdout.split(
        "\0"
    )
    result = json.loads(saved)
    assert_adds_up(result, "TOT_INS")
    assert 0 < count(result, "TOT_INS") - int(counted) < int(counted) / 100
