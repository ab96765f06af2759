"""--interval: counts over time."""

import csv
import fcntl
import json
import os
import re
import subprocess
import time
from itertools import accumulate
from pathlib import Path

import pytest

from support import c_program, machines, run, wait_until
from support.browser import seen_in_browser
from support.results import count

FAULTS = ("-e", "PAGE_FAULTS")
LINES_OF_FAULTS = """
const chart = all("details").find(each => each.firstChild.textContent == "PAGE_FAULTS");
chart.open = true;
return {lines: [...chart.querySelectorAll(".lines path")].map(
  line => [line.textContent, line.getBBox().width, line.getBBox().height])};
"""


@pytest.fixture
def phases():
    return [c_program("tests/cli/programs/undisturbed.c"), "phases", "2000"]


def assert_adds_up(result):
    intervals = result["intervals"]
    ends = [interval["end_ns"] for interval in intervals]
    assert ends == sorted(set(ends))
    assert ends[-1] == sum(each["elapsed_ns"] for each in intervals) == result["elapsed_ns"]
    for event in result["totals"]:
        assert sum(count(each, event) for each in intervals) == count(result, event), event


class Console(subprocess.Popen):
    """A command whose program waits for input, and the intervals that it has printed so far."""

    def __init__(self, *words, env=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        env = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        super().__init__(map(str, words), text=True, bufsize=1, env=env, **pipes)
        self.lines, self.counts = [], []

    def read_until(self, condition):
        """Lines may lag behind the program, so only their counts tell how far it has got."""
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.lines[-10:]
            self.lines.append(next(self.stdout))
            if row := re.match(r"(?:rank \d+:)? +\d+\.\d{3} +~?([\d,]+)", self.lines[-1]):
                self.counts.append(int(row[1].replace(",", "")))

    def read_until_idle_after(self, total):
        self.read_until(lambda: sum(self.counts) >= total and self.counts[-1] == 0)

    def next_phase(self):
        print(file=self.stdin)

    def finish(self):
        self.stdin.close()
        rest = self.stdout.read()
        assert self.wait() == 0, rest
        return rest


def plateaus(result):
    """The thousands of faults so far, at each interval that has none."""
    counts = [count(interval) for interval in result["intervals"]]
    return {sum(counts[:end]) // 1000 for end, faults in enumerate(counts) if not faults}


@pytest.mark.parametrize("machine", [list, machines.seccomp])
@pytest.mark.parametrize("attach", [False, True])
def test_each_interval_is_printed_as_it_ends(phases, load, machine, attach):
    command = [*machine(), "papikit", "stat", "--interval", "20ms", "--json", "r.json", *FAULTS]
    command = [*command, "-e", "TASK_CLOCK"]
    script = (
        '"$@"'
        if not attach
        else '{ "$@" --pid $$ & }; read -r _; exec ' + " ".join(map(str, phases))
    )
    with Console("sh", "-c", script, "sh", *command, *([] if attach else phases)) as console:
        console.read_until(lambda: console.counts)
        for phase in range(3):
            if phase or attach:
                console.next_phase()
            console.read_until_idle_after(2000 * (phase + 1))
        assert "intervals, which JSON and CSV have" in console.finish()
    heading = ["seconds", "PAGE_FAULTS", "TASK_CLOCK"]
    assert [line.split() for line in console.lines].count(heading) == 1
    result = load("r.json")
    assert_adds_up(result)
    assert plateaus(result) >= {2, 4, 6}
    if not attach:
        assert result["totals"]["PAGE_FAULTS"]["quality"] == "exact"
    if machine is list:
        assert {each["totals"]["PAGE_FAULTS"]["quality"] for each in result["intervals"]} == {
            "exact"
        }


def test_json_and_csv_have_the_series_and_its_metrics(stat, subject):
    script = f"{subject} touch 3000; sleep 0.05; {subject} touch 1000"
    result = stat("--interval", " 10 MS", "--csv", "r.csv", "sh", "-c", script).result
    assert_adds_up(result)
    for interval in result["intervals"]:
        busy = count(interval, "TASK_CLOCK") / interval["elapsed_ns"]
        assert interval["metrics"]["cpus_utilized"] == pytest.approx(busy)
    with open("r.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["end_ns"]]
    assert all(None not in row and None not in row.values() for row in rows)
    assert [
        (int(row["end_ns"]), int(row["value"]), row["metric"], float(row["metric_value"]))
        for row in rows
        if row["event"] == "PAGE_FAULTS"
    ] == [
        (each["end_ns"], count(each), name, each["metrics"][name])
        for each in result["intervals"]
        for name in ["PAGE_FAULTS_per_second"]
    ]
    assert json.loads(run("papikit", "report", "stat.json", "--json", "-").stdout) == result


def test_an_event_with_two_metrics_gets_a_row_for_each():
    value = {"source": "papi", "domain": "user", "quality": "exact"}
    counts = {"TOT_INS": 600, "TOT_CYC": 300, "TASK_CLOCK": 100}
    totals = {event: {"value": number, **value} for event, number in counts.items()}
    head = {"format": "papikit", "version": 1, "scope": "command", "totals": totals}
    Path("r.json").write_text(
        json.dumps({**head, "intervals": [{"end_ns": 100, "totals": totals}]})
    )
    rows = csv.DictReader(run("papikit", "report", "r.json", "--csv", "-").stdout.splitlines())
    assert [(r["event"], r["metric"], r["metric_value"]) for r in rows if r["end_ns"] == "100"] == [
        ("TOT_INS", "ipc", "2.0"),
        ("TOT_CYC", "ghz", "3.0"),
        ("", "cpi", "0.5"),
        ("TASK_CLOCK", "cpus_utilized", "1.0"),
    ]


def run_for_intervals(count, phases, *flags, env=None):
    with Console(
        "papikit", "stat", "--interval", "1ms", *flags, *FAULTS, *phases, env=env
    ) as console:
        console.read_until_idle_after(2000)
        console.read_until(lambda: len(console.counts) > count)
        console.next_phase()
        console.finish()
    return console.counts


def test_a_long_run_joins_neighbours(phases, load):
    """The ranks of a large job keep fewer each, so the limit comes sooner."""
    rank = {"PMI_RANK": 0, "PMI_SIZE": 5000, "PMI_JOBID": 1}
    printed = run_for_intervals(150, phases, "--json", "r.json", env=rank)
    result = load("r.rank0.json")
    assert 32 <= len(result["intervals"]) <= 64
    assert_adds_up(result)
    assert count(result) // 1000 == 4
    saved = set(accumulate(count(interval) for interval in result["intervals"]))
    if machines.perf_counts("page-faults:u"):  # With rusage, the saved ones are apportioned.
        assert {total for total in saved if total <= sum(printed)} <= {0, *accumulate(printed)}


@pytest.mark.long
def test_a_run_of_many_intervals_keeps_a_thousand_at_most(phases, load):
    run_for_intervals(5000, phases, "--json", "r.json")
    assert 500 <= len(load("r.json")["intervals"]) <= 1000
    assert_adds_up(load("r.json"))


def test_simulated_intervals(load):
    words = ["--simulate", "--interval", "10ms", "--json", "r.json", "-e", "TOT_INS", "cat"]
    with Console("papikit", "stat", *words) as console:
        for _ in range(3):
            console.next_phase()
            console.read_until_idle_after(sum(console.counts) + 1)
        console.finish()
    result = load("r.json")
    assert_adds_up(result)
    assert sum(count(each, "TOT_INS") > 0 for each in result["intervals"]) >= 3


def test_a_run_that_is_shorter_than_its_interval(stat):
    done = stat("-q", "--interval", "1h", *FAULTS, "true")
    (interval,) = done.result["intervals"]
    assert done.stderr.startswith(
        f"{interval['end_ns']} end_ns\n{count(done.result)} PAGE_FAULTS\n"
    )


@pytest.mark.parametrize("given", ["100", "0ms", "-1s", "0.5ms", "25h", "nan s", "1 fortnight", ""])
def test_a_bad_interval(given):
    done = run("papikit", "stat", f"--interval={given}", "true", check=False)
    assert (done.returncode, "as in 100ms" in done.stderr) == (2, True)


def test_it_follows_one_run():
    done = run("papikit", "stat", "--interval=1s", "--repeat=2", "true", check=False)
    assert (done.returncode, "cannot go with --repeat" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("intervals", "words"),
    [
        ([{"totals": {}}], 'an interval has no "end_ns"'),
        ([{"end_ns": 2, "totals": {}}, {"end_ns": 1, "totals": {}}], "not in order of time"),
        ([{"end_ns": 1, "totals": {}, "intervals": []}], "only a whole result may"),
    ],
)
def test_a_damaged_series_is_refused(intervals, words):
    head = {"format": "papikit", "version": 1, "scope": "command", "totals": {}}
    Path("r.json").write_text(json.dumps({**head, "intervals": intervals}))
    done = run("papikit", "report", "r.json", check=False)
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_job_has_each_ranks_series_and_their_sum(phases, load):
    for rank in range(3):
        env = {"PMI_RANK": rank, "PMI_SIZE": 3, "PMI_JOBID": 1}
        words = ["-o", "out", "--interval", f"{10 + rank}ms", *FAULTS, "-e", "TASK_CLOCK", *phases]
        with Console("papiex", *words, env=env) as console:
            for phase in range(rank + 1):
                if phase:
                    console.next_phase()
                console.read_until_idle_after(2000 * (phase + 1))
            console.finish()
    run("papikit", "report", "out", "--json", "job.json", "--html", "job.html", "--csv", "job.csv")
    job = load("job.json")
    for part in [job, *job["ranks"]]:
        assert_adds_up(part)
    with open("job.csv", newline="") as file:
        rows = [r for r in csv.DictReader(file) if r["end_ns"] and r["event"] == "PAGE_FAULTS"]
    sums = [sum(int(r["value"]) for r in rows if r["rank"] == rank) for rank in ["", "0", "1", "2"]]
    assert sums == [count(part) for part in [job, *job["ranks"]]]
    seen = seen_in_browser("job.html", LINES_OF_FAULTS)
    assert [title for title, _, _ in seen["lines"]] == ["rank 0", "rank 1", "rank 2"]
    widths = [1000 * rank["elapsed_ns"] / job["elapsed_ns"] for rank in job["ranks"]]
    assert [width for _, width, _ in seen["lines"]] == pytest.approx(widths, abs=1)
    assert max(height for _, _, height in seen["lines"]) > 900


def test_a_console_that_takes_no_text_holds_nothing_up(subject, load):
    """The program's threads wait for the command, so it ends only if that is not stuck."""
    script = f"sleep 0.01; {subject} threads; touch ended"
    command = ["papiex", "-n", "--interval", "1ms", "--json", "r.json", "sh", "-c", script]
    ours, theirs = os.pipe()
    os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
    began = time.monotonic_ns()
    with subprocess.Popen(command, stderr=theirs) as running, open(ours, "rb") as console:
        os.close(theirs)
        wait_until(Path("ended").exists, "the program")
        children = Path(f"/proc/{running.pid}/task/{running.pid}/children")
        wait_until(lambda: not children.read_text(), "the end of counting")
        at_most = time.monotonic_ns() - began
        assert len(re.findall(rb"\n +\d+\.\d{3} ", console.read())) >= 2
    assert load("r.json")["elapsed_ns"] < at_most
