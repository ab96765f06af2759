"""The names that perf gives events: generic, raw, a PMU's own, and tracepoints."""

import json
import re
from pathlib import Path

import pytest

from support import machines, pmus, run

FAULTS = {
    "type": pmus.SOFTWARE,
    "format/event": "config:0-1",
    "format/high": "config:2-7",
    "events/faults": "event=0x2",
    "events/some": "event=?",
}


def perf_count(prefix, event, *command):
    lines = run(*prefix, "perf", "stat", "-x,", "-e", event, *command).stderr.splitlines()
    return int(lines[-1].split(",")[0])


def test_100_writes_read_100_as_in_perf(stat):
    tracefs, event = pmus.with_tracefs(), "syscalls:sys_enter_write"
    command = ["dd", "if=/dev/zero", "of=/dev/null", "count=100", "status=none"]
    value = stat("-e", event, *command, prefix=tracefs).result["totals"][event]
    assert (value["value"], value["domain"], value["quality"]) == (100, "all", "exact")
    assert perf_count(tracefs, event, *command) == 100
    assert event in run(*tracefs, "papikit", "list", "sys_enter_wr").stdout
    for wrong, words in [(f"{event}:u", "always read 0"), (f"{event}x", "`papikit list PATTERN`")]:
        assert words in run(*tracefs, "papikit", "stat", "-e", wrong, "true", check=False).stderr


def test_hidden_tracepoints_say_what_helps(tmp_path):
    pmus.with_pmus(tmp_path)
    hidden = pmus.with_mount("-t", "tmpfs", "none", "/sys/kernel")
    done = run(*hidden, "papikit", "stat", "-e", "sched:sched_switch", "true", check=False)
    assert "tracefs is not mounted" in done.stderr


def test_the_time_stamp_counter_agrees_with_perf(stat, subject):
    if not machines.perf_counts("msr/tsc/"):
        pytest.skip("perf cannot count msr/tsc/ here")
    command = [subject, "touch", "20000"]
    totals = stat("-e", "msr/tsc/,TASK_CLOCK", *command).result["totals"]
    lines = run("perf", "stat", "-x,", "-e", "msr/tsc/,task-clock", *command).stderr.splitlines()
    ticks, milliseconds = (float(line.split(",")[0]) for line in lines)
    ours = totals["msr/tsc/"]["value"] / totals["TASK_CLOCK"]["value"]
    assert ours == pytest.approx(ticks / milliseconds / 1e6, rel=0.25)
    assert "msr/tsc/" in run("papikit", "list").stdout
    assert "did you mean msr/tsc/?" in run("papikit", "stat", "-L", "tsc", check=False).stderr


def test_commas_between_slashes_split_no_list(stat, subject, tmp_path):
    prefix = pmus.with_pmus(tmp_path, made=FAULTS)
    names = ["made/event=2,high=0/", "MADE/Faults/u", "made/some, event=0x2/", "software/config=2/"]
    events = ",".join(["PAGE_FAULTS", *names])
    done = stat("--per-thread", "-e", events, subject, "touch", "1000", prefix=prefix)
    for node in done.result, done.result["threads"][0]:
        assert list(node["totals"]) == ["PAGE_FAULTS", *names]
        assert len({value["value"] for value in node["totals"].values()}) == 1
        assert node["totals"][names[0]]["value"] >= 1000
    Path("stat.json").rename("few.json")
    stat("-e", events, subject, "touch", "3000", prefix=prefix)
    limits = "made/event=2, high=0/=5,PAGE_FAULTS=1000"
    gate = run("papikit", "compare", "few.json", "stat.json", "--fail-over", limits, check=False)
    assert gate.returncode == 1, gate.stderr


def test_regions_take_such_names(tmp_path):
    script = """
import papikit
papikit.configure_regions("made/event=2,high=0/,PAGE_FAULTS")
with papikit.region("touch"):
    block = bytearray(b"x") * (8 << 20)
"""
    prefix = pmus.with_pmus(tmp_path, made=FAULTS)
    run(*prefix, "python3", "-c", script, env={"PAPIKIT_OUTPUT": "regions.json"})
    totals = json.loads(Path("regions.json").read_text())["regions"][0]["totals"]
    assert list(totals) == ["made/event=2,high=0/", "PAGE_FAULTS"]
    assert totals["made/event=2,high=0/"]["value"] >= 4


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mode/faults/", 'no PMU called "mode"; it has made, software'),
        ("made/fault/", '"fault" is neither an event in `papikit list made/`'),
        ("made/event=4/", "too large for its field"),
        ("made/event=two/", "is not a number"),
        ("made/some/", "add ,event=NUMBER"),
        ("made/faults,period=10/", "use hotspots"),
        ("made/faults", "write PMU/EVENT/"),
        ("made//", "write PMU/EVENT/"),
        ("made/faults/pp", "only u or k"),
        ("LLC-load-mises", "did you mean LLC-load-misses?"),
    ],
)
def test_a_wrong_name_says_what_is_wrong(name, words, tmp_path):
    done = run(*pmus.with_pmus(tmp_path, made=FAULTS), "papikit", "stat", "-L", name, check=False)
    assert done.returncode == 2
    assert words in done.stderr


def test_each_name_asks_the_kernel_for_what_perf_does(tmp_path):
    prefix = pmus.with_core_pmus(tmp_path, PMU_SHIM_LOG="log", PAPIKIT_SOURCES="perf")
    listed = json.loads(run(*prefix, "papikit", "list", "--json").stdout)
    names = [row["name"] for row in listed if row["native"] and "faults" not in row["name"]]
    names = [name for name in names if name != "cgroup-switches"]
    assert len(names) == 30
    names += ["idle-cycles-backend", "r00c0", "cpu/r1a8/", "cpu/event=0x1c0,umask=3,edge/"]
    names += ["cpu/event=0xb7,offcore_rsp=0x10001/"]

    def asked_by(*command):
        Path("log").unlink()
        run(*prefix, *command, "-e", ",".join(names), "true")
        return list(dict.fromkeys(Path("log").read_text().splitlines()))

    assert asked_by("papikit", "stat", "-m") == asked_by("perf", "stat")


def test_a_missing_preset_suggests_the_nearest_that_counts(tmp_path):
    unknown = machines.unknown_cpu()
    for absent, nearest in [("ffff", "LLC-load-misses"), ("10002", "cache-misses")]:
        prefix = pmus.with_core_pmus(tmp_path, PMU_SHIM_ABSENT=absent, **unknown)
        done = run(*prefix, "papikit", "stat", "-e", "L3_TCM", "true", check=False)
        assert re.search(f"cannot count L3_TCM: .*nearest that counts is {nearest}$", done.stderr)
