"""A simulated program finds a PMU behind perf_event_open, and so do libpapi and perf."""

import pytest

from support import c_program, machines
from support.results import count, note_figures, note_kinds

SCENES = ["switching", "formats", "groups", "inheritance", "at_exec", "descriptors", "overflow"]


@pytest.fixture
def simulate(stat):
    return lambda *words, **options: stat("--simulate", "-e", "TOT_INS", *words, **options)


@pytest.fixture
def own_counters():
    return c_program("tests/cli/programs/own_counters.c", "-static")


@pytest.fixture
def client():
    return c_program("tests/cli/programs/libpapi_client.c", "-lpapikit", "-lpapi", "-Wl,-z,now")


def test_the_manual_page_holds_where_the_kernel_denies_counters(simulate, own_counters):
    result = simulate(own_counters, *SCENES, "presets", prefix=machines.seccomp()).result
    assert note_kinds(result) == ["simulated-counters"]
    figures = note_figures(result, "simulated-counters")
    assert (figures["without_kernel"], figures["cold"]) == (0, 0)


def test_software_events_share_a_group(simulate, own_counters):
    simulate(own_counters, "software")


def test_readv_and_poll_do_as_the_kernel_does(simulate, own_counters):
    simulate(own_counters, "readv_and_poll")


def test_a_tracer_counts_its_child_from_the_exec(simulate, own_counters):
    simulate(own_counters, "traced")


def test_each_refusal_is_named(simulate, own_counters):
    result = simulate(own_counters, "refusals").result
    assert note_kinds(result) == ["counters-refused"] * 7
    assert "bus-cycles, r1234" in result["notes"][0]


def test_papikit_takes_the_pmu_for_no_hardware(simulate, client):
    assert note_kinds(simulate(client, "own-sources").result) == []


def test_libpapi_has_every_preset_and_overflow(simulate, client):
    assert note_kinds(simulate(client).result) == ["simulated-counters"]


def test_perf_stat_agrees_with_papikit(stat):
    """The child's process also has the few instructions between perf's fork and its exec."""
    events = """instructions cycles branches branch-misses cache-misses stalled-cycles-backend
        L1-dcache-loads L1-dcache-load-misses L1-icache-load-misses LLC-load-misses dTLB-stores"""
    flags = "-e", ",".join(events.split())
    perf = "perf", "stat", "-x,", *flags, "-e", "node-loads", "sort", __file__
    done = stat("--simulate", "-q", "--per-thread", *flags, *perf)
    rows = [line.split(",") for line in done.stderr.splitlines()]
    counted = {row[2]: row[0] for row in rows if len(row) > 2}
    child = done.result["processes"][-1]
    assert 0 < count(child, "TOT_INS") - int(counted["instructions"]) < 20_000
    assert 0 < count(child, "TOT_CYC") - int(counted["cycles"]) < 100_000
    for theirs, ours in zip(events.split(), child["totals"]):
        assert 0.7 * count(child, ours) < int(counted[theirs]) <= count(child, ours), theirs
    assert counted["node-loads"] == "<not supported>"
    assert note_figures(done.result, "simulated-counters")["without_kernel"] == len(events.split())
