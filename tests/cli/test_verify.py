"""`papikit doctor --verify`."""

import json

from support import machines, run

VERIFY = "papikit", "doctor", "--verify"


def checks(done):
    return {check["event"]: check for check in json.loads(done.stdout)["checks"]}


def test_page_faults_are_right_on_any_machine():
    found = checks(run(*VERIFY, "--json", check=False))["PAGE_FAULTS"]
    assert (found["expected"], found["counted"], found["verdict"]) == (2000, 2000, "right")


def test_the_simulator_counts_every_workload_exactly():
    found = checks(run("papikit", "stat", "-w", "--simulate", *VERIFY, "--json"))
    simulated = [check for check in found.values() if check["source"] == "valgrind"]
    assert len(simulated) == 12
    assert all(check["counted"] == check["expected"] for check in simulated)


def test_a_preset_that_is_mapped_wrongly_fails(tmp_path):
    wrong = machines.mapped_presets(tmp_path)
    done = run(*VERIFY, env=wrong, check=False)
    assert done.returncode == 1
    row = next(line.split() for line in done.stdout.splitlines() if line.startswith("TOT_INS"))
    assert row[2:] == ["8,000,000", "0", "off"]
    assert "not to be trusted" in done.stdout
