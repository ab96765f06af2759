"""What the gate must never pass: regressions behind outliers, and results that lack something."""

import json
import re
from pathlib import Path

import pytest

from support import c_program, machines, run
from support.results import compare, document, rank_of_job, region, sampled, single, value

FAULTS = ("-e", "PAGE_FAULTS")
LIMIT = ("--fail-over", "TOT_INS=2")


def first_change(old, new, *flags):
    return json.loads(compare(old, new, "--json", *flags).stdout)["changes"][0]


def gate(*flags):
    return run("papikit", "compare", "old.json", "new.json", *flags, check=False)


@pytest.mark.parametrize("jitter", [0, 1])
def test_one_collection_does_not_hide_a_regression(jitter):
    old = [100_000 + jitter * index for index in range(9)] + [180_000]
    new = [count * 115 // 100 for count in old]
    change = first_change(sampled(old), sampled(new), *LIMIT)
    assert change["low"] < 0 < change["high"]
    assert change["percent"] == pytest.approx(15, abs=0.01)
    assert change["shift"] == pytest.approx(15, abs=0.01)
    assert gate(*LIMIT).returncode == 1
    assert compare(sampled(old), sampled(old), *LIMIT).stdout.endswith("is past its limit\n")


def test_an_outlier_in_the_baseline_does_not_hide_a_single_runs_growth():
    assert compare(sampled([1000] * 9 + [1800]), single(1090), *LIMIT).returncode == 1


def test_a_change_that_the_samples_cannot_settle_says_what_would():
    old, new = [900, 1000, 1100], [950, 1050, 1150]
    done = compare(sampled(old), sampled(new), *LIMIT)
    assert done.returncode == 3
    assert "no change is past its limit" not in done.stdout
    runs = int(re.search(r"inconclusive: .* about (\d+) runs", done.stdout)[1])
    change = first_change(sampled(old), sampled(new), *LIMIT)
    assert (change["failed"], change["inconclusive"], change["runs_needed"]) == (False, True, runs)
    assert compare(sampled(old * (runs // 3)), sampled(new * (runs // 3)), *LIMIT).returncode == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [(single(10**7), single(10**7 + 14)), (sampled([10**7] * 3), sampled([10**7 + 14] * 3))],
)
def test_no_change_is_the_same(old, new):
    assert first_change(old, new)["statement"].startswith("the same")
    assert first_change(old, new, "--fail-over=TOT_INS=0")["failed"]


@pytest.mark.parametrize("limits", [["TOT_INS=2", "instructions=50"], ["TOT_INS=2,tot_ins=2"]])
def test_two_limits_for_one_event_are_an_error(limits):
    done = compare(single(100), single(110), *(f"--fail-over={limit}" for limit in limits))
    assert done.returncode == 2
    assert "TOT_INS has two limits" in done.stderr


def job(folder, ranks):
    Path(folder).mkdir()
    for rank in range(ranks):
        Path(f"{folder}/task_{rank}.json").write_text(json.dumps(rank_of_job(rank, ranks)))
    return folder


def test_jobs_of_different_sizes():
    four, two = job("four", 4), job("two", 2)
    for old, new in [(four, two), (two, four), (four, "four/task_0.json")]:
        done = run("papikit", "compare", old, new, *LIMIT, check=False)
        assert done.returncode == 2
        assert "4 ranks" in done.stderr
    warned = run("papikit", "compare", four, two).stdout
    assert "warning: the old result has 4 ranks, and the new one 2 ranks" in warned
    run("papikit", "compare", four, job("again", 4), *LIMIT)


def test_a_rank_that_crashed_is_seen_on_either_side():
    job("sound", 2), job("crashed", 2)
    Path("crashed/task_1.json").write_text(json.dumps({**rank_of_job(1, 2), "signal": 11}))
    for pair in [("sound", "crashed"), ("crashed", "sound")]:
        assert "killed by a signal" in run("papikit", "compare", *pair, check=False).stderr


def test_a_release_1_0_file_that_lost_regions_is_incomplete():
    def with_work(faults, *notes):
        return document(
            {"PAGE_FAULTS": value(9000)}, regions=[region("work", faults, 1)], notes=notes
        )

    lost = (
        "the regions and calipers of 3 of the processes are missing: they are handed over by "
        "exit(), and not after a signal, _exit or exec"
    )
    done = compare(with_work(4000), with_work(2000, lost), "--fail-over=faults=2")
    assert done.returncode == 2
    assert "the new result is incomplete: 3 processes are missing" in done.stderr
    assert "warning: the new result is incomplete" in gate().stdout
    migrated = json.loads(run("papikit", "report", "new.json", "--json", "-").stdout)
    assert migrated["notes"] == [lost]
    assert migrated["totals"]["PAGE_FAULTS"]["quality"] == "exact"
    (touched,) = migrated["regions"][0]["totals"].values()
    assert (touched["value"], touched["quality"]) == (2000, "estimated")


def test_a_region_with_no_finished_call_is_not_gone():
    blank = {**region("work", 0, 0), "calls": 0}
    blank["totals"] = {"PAGE_FAULTS": value(None, quality="not-counted")}
    old, new = (
        document({"PAGE_FAULTS": value(9000)}, regions=[work])
        for work in (region("work", 50, 1), blank)
    )
    assert compare(old, new, "--fail-over=faults=2").returncode == 2


def without_the_driver(name, *command):
    """The measurement is the program's grandchild, and holds the pipe until its report is out."""
    lines = run("papiex", "-s", "-n", "--json", name, *FAULTS).stdout
    run("sh", "-c", f'{lines} exec "$@"', "sh", *command, check=False)


@pytest.mark.parametrize("death", ["abort", "segfault", "kill", "_exit"])
def test_a_program_that_ends_badly_without_the_driver(subject, death, load):
    without_the_driver("old.json", subject, "touch", 50000)
    without_the_driver("new.json", subject, death)
    assert (load("old.json")["exit_status"], load("old.json")["complete"]) == (0, True)
    assert gate("--fail-over=faults=2").returncode == 2
    without_the_driver("new.json", subject, "touch", 50000)
    assert gate("--fail-over=faults=2").returncode == 0


def test_a_run_that_fails_is_named_and_left_out(stat, subject):
    script = f"echo >>runs; [ $(wc -l <runs) = 4 ] && exit 7; {subject} touch 3000"
    done = stat("--repeat", 6, *FAULTS, "sh", "-c", script, check=False)
    assert (done.returncode, done.result["exit_status"], done.result["runs"]) == (7, 7, 5)
    samples = done.result["totals"]["PAGE_FAULTS"]["samples"]
    assert [sample // 1000 for sample in samples] == [3] * 5
    assert "run 4 exited with status 7, and is left out" in done.stderr
    assert [(each["run"], each["exit_status"]) for each in done.result["failed_runs"]] == [(4, 7)]


def test_a_program_that_always_fails_still_has_statistics(stat):
    done = stat("--repeat", 3, *FAULTS, "false", check=False)
    assert (done.result["runs"], done.result["exit_status"]) == (3, 1)


def test_a_region_that_one_run_enters_is_zero_in_the_others(stat):
    program = c_program("tests/cli/programs/instrumented.c", "-lpapikit", "-lpapi")
    script = f"echo >>runs; if [ $(wc -l <runs) = 2 ]; then {program}; fi"
    done = stat("--repeat", 5, *FAULTS, "sh", "-c", script)
    (solve,) = [each for each in done.result["regions"] if each["name"] == "solve"]
    assert [count // 100 for count in solve["totals"]["PAGE_FAULTS"]["samples"]] == [0, 5, 0, 0, 0]
    assert re.search(r"solve +0 .* most runs did not enter it", done.stderr)
    changes = json.loads(run("papikit", "compare", "stat.json", "stat.json", "--json").stdout)
    (mean,) = [each["after"] for each in changes["changes"] if each["region"] == "solve"]
    assert 100 <= mean <= 104


def collected(counts, gc):
    return sampled(counts, gc=sorted(gc)[len(gc) // 2], gc_samples=gc)


def test_without_gc_limits_the_rest_and_shows_the_share():
    old = collected([1500, 1400, 1600], gc=[500, 400, 600])
    new = collected([2500, 2300, 2700], gc=[1500, 1300, 1700])
    assert compare(old, new, *LIMIT).returncode == 1
    done = gate(*LIMIT, "--without-gc")
    assert done.returncode == 0
    assert re.search(r"TOT_INS +1,000 +1,000 .* 500 +1,500 .* the same", done.stdout)
    grown = collected([1130, 1230, 1330], gc=[100, 200, 300])
    change = first_change(old, grown, *LIMIT, "--without-gc")
    assert (change["failed"], change["percent"], change["gc_after"]) == (True, 3, 200)


@pytest.mark.parametrize("old", [single(1000), single(1000, gc=0)])
def test_without_gc_needs_the_share(old):
    done = compare(old, single(1000), *LIMIT, "--without-gc")
    assert done.returncode == 2
    assert "does not have the collector's share" in done.stderr


def test_what_differs_in_the_environment_is_shown(stat, subject):
    tunables = "glibc.malloc.mmap_threshold=4096"
    for name, env in [("old", {}), ("new", {"GLIBC_TUNABLES": tunables, "PAPI_TOKEN": "secret"})]:
        run("papiex", "-n", "--json", f"{name}.json", subject, "touch", 1, env=env)
    differences = json.loads(gate("--json").stdout)["differences"]
    assert differences[1:] == [{"name": "GLIBC_TUNABLES", "before": None, "after": tunables}]
    for flags in [[], ["--markdown"], ["--html=-"]]:
        assert "GLIBC_TUNABLES differs: it was unset" in gate(*flags).stdout
    assert "secret" not in Path("new.json").read_text()
    libc = run("getconf", "GNU_LIBC_VERSION").stdout.strip()
    assert stat("true").result["environment"]["libc"] == libc


def test_the_doctor_names_the_variables_that_are_set():
    env = {**machines.unknown_cpu(), "GLIBC_TUNABLES": "x", "PAPI_CSV_EVENT_FILE": "/dev/null"}
    named = json.loads(run("papikit", "doctor", "--json", env=env).stdout)["variables"]
    assert env.items() <= named.items()
    assert "GLIBC_TUNABLES" in run("papikit", "doctor", env=env).stdout
    assert "GLIBC_TUNABLES" not in run("papikit", "doctor", env={"GLIBC_TUNABLES": None}).stdout


def test_both_sides_notes_are_shown_as_text():
    old, new = ({**single(1), "notes": [own, "shared"]} for own in ("<b>\033[2J", "a|*b*"))
    assert compare(old, new).stdout.endswith("old: <b>\\x1b[2J\nboth: shared\nnew: a|*b*\n")
    assert r"new: a\|\*b\*" in gate("--markdown").stdout
    assert "<b>" not in gate("--html=-", "--json").stdout.split("{\n")[0]


def test_a_result_has_the_variables_as_they_were_when_it_was_made():
    script = """
import os, papikit
for threads in (None, "2", "3"):
    if threads:
        os.environ["OMP_NUM_THREADS"] = threads
    print(papikit.profile(int, ["PAGE_FAULTS"]).environment.get("OMP_NUM_THREADS"))
"""
    assert run("python3", "-c", script, env={"OMP_NUM_THREADS": None}).stdout == "None\n2\n3\n"


@pytest.mark.parametrize("limit", ["0.29", "0.7", "1.15", "2", "4.1"])
def test_a_change_of_just_the_limit_passes(limit):
    grown = 100_000 + round(1000 * float(limit))
    verdicts = [
        compare(single(100_000), single(count), f"--fail-over=TOT_INS={limit}").returncode
        for count in (grown, grown + 1)
    ]
    assert verdicts == [0, 1]


def with_regions(*regions):
    return document({"PAGE_FAULTS": value(9000)}, regions=regions)


@pytest.mark.parametrize(
    ("flawed", "words"),
    [
        (with_regions({**region("a", 25, 1), "discarded": 1}), "calls were discarded"),
        (with_regions(region("a", 5000, 1), region("a", 50, 1)), "region a twice"),
        ({**with_regions(), "failed_runs": [{"run": 2, "totals": {}}]}, "runs failed"),
        (
            {
                **with_regions(),
                "runs": 6,
                "notes": ["5 of the runs failed, and are in the statistics"],
            },
            "runs failed",
        ),
    ],
)
def test_a_flaw_that_is_no_gap_still_stops_the_gate(flawed, words):
    done = compare(with_regions(region("a", 50, 1)), flawed, "--fail-over=faults=2")
    assert done.returncode == 2
    assert words in done.stderr


def test_work_that_moves_behind_the_programs_end_is_no_gain(subject):
    work = f"{subject} touch 5000"
    for name, script in [("old", work), ("new", f"(sleep 1; {work}) >&- 2>&- &")]:
        run("papikit", "stat", "--json", f"{name}.json", *FAULTS, "sh", "-c", script)
    done = gate("--fail-over=faults=2")
    assert done.returncode == 2
    assert "processes outlived the new program" in done.stderr
