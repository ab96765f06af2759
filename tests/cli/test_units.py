"""Events with units and fractions, and those that count a whole machine."""

import csv
import json
import os
import sys
from pathlib import Path

import pytest

from support import c_program, machines, pmus, run
from support.mpi import LAUNCHERS
from support.results import RANKS, RUNS, SUM, compare, count, document, region, value

ENERGY, CHARGE, TRAFFIC = "power/energy-pkg/", "meter/charge/", "uncore_imc/cas_count_read/"


@pytest.fixture
def meters(tmp_path):
    return pmus.with_meters(tmp_path)


@pytest.fixture
def whole_machine(meters):
    if run("perf", "stat", "-a", "-e", "page-faults", "true", check=False).returncode:
        pytest.skip("this user may not count the whole machine")
    return meters


def test_an_amount_reaches_every_report_whole(stat, subject, meters):
    events = f"{CHARGE},meter/slots/,PAGE_FAULTS"
    done = stat("-e", events, "--repeat", 3, subject, "touch", 1000, prefix=meters)
    charge, faults = (done.result["totals"][name] for name in (CHARGE, "PAGE_FAULTS"))
    assert (charge["value"], charge["unit"]) == (faults["value"] / 4096, "Joules")
    assert charge["samples"] == [sample / 4096 for sample in faults["samples"]]
    assert count(done.result, "meter/slots/") == 4 * faults["value"]
    assert f"{charge['value']:.6f} Joules" in done.stderr
    assert "watts" in done.stderr

    def report(flag):
        return run("papikit", "report", "stat.json", flag, "-").stdout

    assert json.loads(report("--json")) == done.result
    row = next(csv.DictReader(report("--csv").splitlines()))
    assert (float(row["value"]), row["unit"]) == (charge["value"], "Joules")
    assert float(row["mean"]) == pytest.approx(sum(charge["samples"]) / 3, rel=1e-12)
    assert f"{charge['value']:.6f} Joules" in report("--html")
    terse = stat("-q", "-e", CHARGE, "true", prefix=meters)
    assert float(terse.stderr.split()[0]) == count(terse.result, CHARGE)


def test_a_machines_event_counts_other_programs_and_says_so(stat, subject, whole_machine):
    os.mkfifo("go")
    os.mkfifo("done")
    neighbour = '(: <go; "$0" touch 40960; : >done) & exec "$@"'
    prefix = [*whole_machine, "sh", "-c", neighbour, subject]
    events = f"{ENERGY},{TRAFFIC},PAGE_FAULTS"
    done = stat(
        "--per-thread", "-e", events, "sh", "-c", ": >go; : <done; sleep 0.01", prefix=prefix
    )
    energy = done.result["totals"][ENERGY]
    assert count(done.result) < 1000
    assert energy["value"] >= 10
    assert (energy["quality"], energy["whole_machine"]) == ("exact", True)
    # Two boxes of 64 bytes a fault. Other programs fault between the readings.
    assert count(done.result, TRAFFIC) == pytest.approx(energy["value"] / 2, rel=0.2)
    assert "the whole machine's" in done.stderr
    assert list(done.result["threads"][0]["totals"]) == ["PAGE_FAULTS"]


def test_a_jobs_ranks_count_their_host_once(load, whole_machine):
    source = "tests/cli/programs/ranks.c"
    program = c_program(source, "-lpapikit", name="ranks-mpich", compiler="mpicc.mpich")
    measured = ["papiex", "-w", "-f", "out", "-e", f"{ENERGY},PAGE_FAULTS", program]
    run(*whole_machine, *LAUNCHERS["mpich"], "-np", 3, *measured, timeout=120)
    run("papikit", "report", "out", "--json", "job.json")
    job = load("job.json")
    assert count(job, ENERGY) == max(count(rank, ENERGY) for rank in job["ranks"])
    assert count(job, ENERGY) >= 6000 / 4096
    assert job["regions"][0]["totals"][ENERGY]["unit"] == "Joules"


@pytest.mark.usefixtures("whole_machine")
def test_the_elapsed_time_is_that_which_was_counted(stat, tmp_path):
    """Closing tracepoints is slow, and watts are wrong if that is in the elapsed time."""
    wall = {"type": pmus.SOFTWARE, "cpumask": min(os.sched_getaffinity(0)), "events/ns": "config=0"}
    prefix = [*pmus.with_tracefs(), *pmus.with_pmus(tmp_path, wall=wall)]
    calls = ["read", "write", "close", "mmap", "brk", "openat", "munmap", "mprotect"]
    events = ",".join(f"syscalls:sys_enter_{call}" for call in calls)
    result = stat("-e", f"wall/ns/,{events}", "true", prefix=prefix).result
    assert result["elapsed_ns"] == pytest.approx(count(result, "wall/ns/"), abs=10**8)


def test_without_permission_it_says_what_helps(meters):
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if not 0 < paranoid <= 2:
        pytest.skip(f"kernel.perf_event_paranoid is {paranoid}")
    command = *machines.unprivileged(), "papikit", "stat", "-e", ENERGY, "true"
    refused = run(*meters, *command, check=False)
    assert refused.returncode
    assert "CAP_PERFMON or `sudo sysctl kernel.perf_event_paranoid=0`" in refused.stderr


@pytest.mark.parametrize(("event", "cause"), [(ENERGY, "whole machine"), (CHARGE, "fractions")])
def test_a_profile_refuses_what_it_cannot_share_out(meters, event, cause):
    refused = run(*meters, "papikit", "stat", f"--hotspots={event}", "true", check=False)
    assert refused.returncode
    assert cause in refused.stderr


def joules(amount, unit="Joules", **more):
    energy = {ENERGY: value(amount, unit=unit, whole_machine=True)}
    solve = {**region("solve", 0, 10**9), "totals": energy}
    return document(energy, elapsed_ns=2 * 10**9, regions=[solve], **more)


def test_hosts_add_up_and_joules_give_watts(merged):
    ranks = [("a", 30.25), ("a", 30.5), ("b", 0.125), ("b", 0.0625)]
    parts = [joules(amount, host=host, rank=i) for i, (host, amount) in enumerate(ranks)]
    job = merged(RANKS, *parts)
    assert (count(job, ENERGY), job["totals"][ENERGY]["quality"]) == (30.625, "exact")
    assert job["regions"][0]["totals"][ENERGY]["quality"] == "estimated"
    shown = run("papikit", "report", "merged.json").stdout
    assert "# 15.3 watts" in shown
    assert shown.count("watts") == 1


@pytest.mark.parametrize(("began_ms", "quality"), [(50, "exact"), (2500, "estimated")])
def test_ranks_that_ran_at_different_times_say_so(merged, began_ms, quality):
    first = joules(2.5, host="a", rank=0, began_ns=0)
    second = joules(2.25, host="a", rank=1, began_ns=began_ms * 10**6)
    assert merged(RANKS, first, second)["totals"][ENERGY]["quality"] == quality


def test_brief_energy_is_an_estimate(whole_machine):
    code = f"""import papikit
with papikit.counters([{ENERGY!r}]) as block: pass
print(block.elapsed_ns, block.quality({ENERGY!r}).value)"""
    elapsed_ns, quality = run(*whole_machine, sys.executable, "-c", code).stdout.split()
    assert quality == ("estimated" if int(elapsed_ns) < 10**7 else "exact")


def test_sums_and_repeats_of_amounts(merged):
    twice = merged(SUM, joules(1.5, host="a"), joules(2, host="a"))["totals"][ENERGY]
    assert (twice["value"], twice["quality"]) == (3.5, "estimated")
    apart = merged(SUM, joules(1.5, host="a"), joules(2, host="b"))["totals"][ENERGY]
    assert (apart["value"], apart["quality"]) == (3.5, "exact")
    runs = merged(RUNS, *map(joules, [0.75, 1000.5, 0.25]))["totals"][ENERGY]
    assert (runs["value"], runs["samples"]) == (0.75, [0.75, 1000.5, 0.25])
    mixed = merged(RUNS, joules(1.5), joules(1500, "mJ"))["totals"][ENERGY]
    assert (mixed["value"], mixed["reason"]) == (None, "its parts are in different units")


def test_a_gate_sees_fractions_and_units():
    failed = compare(joules(0.25), joules(0.3125), "--fail-over", f"{ENERGY}=20")
    assert failed.returncode == 1
    assert "0.250000 Joules  0.312500 Joules  +25.00%" in failed.stdout
    change = json.loads(compare(joules(0.25), joules(4), "--json").stdout)["changes"][0]
    assert (change["before"], change["after"], change["unit"]) == (0.25, 4, "Joules")
    refused = compare(joules(1.5), joules(1500, "mJ"))
    assert (refused.returncode, "the units differ" in refused.stderr) == (2, True)


def test_a_unit_stays_text_in_every_chart():
    totals = {ENERGY: value(2, unit='"><hr>', samples=[1, 2, 3])}
    solve = {**region("solve", 0, 10**9), "totals": totals}
    threads = [{"tid": 1, "totals": totals}]
    Path("unit.json").write_text(json.dumps(document(totals, regions=[solve], threads=threads)))
    page = run("papikit", "report", "unit.json", "--html", "-").stdout
    assert "<hr>" not in page
    for chart in ["Spread of the runs", "Regions", "Threads"]:
        assert "2 &#34;&#62;&#60;hr&#62;" in page.split(f"<h2>{chart}</h2>")[1].split("<h2>")[0]
