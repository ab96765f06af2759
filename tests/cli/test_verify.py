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
    report = json.loads(run("papikit", "stat", "-w", "--simulate", *VERIFY, "--json").stdout)
    simulated = [check for check in report["checks"] if check["source"] == "valgrind"]
    assert {check["verdict"] for check in simulated} == {"right"}
    assert {check["work"] for check in simulated} >= {"scalar", "vector", "dependent", "random"}
    exact = [check for check in simulated if check["event"] not in ("TOT_CYC", "BR_MSP")]
    assert len(exact) >= 23
    assert [check for check in exact if check["counted"] != check["expected"]] == []
    assert {"L1_DCM", "TASK_CLOCK"} <= set(report["unchecked"])
    assert not {check["event"] for check in report["checks"]} & set(report["unchecked"])


def test_a_preset_that_is_mapped_wrongly_fails(tmp_path):
    wrong = machines.mapped_presets(tmp_path)
    done = run(*VERIFY, env=wrong, check=False)
    assert done.returncode == 1
    row = next(line.split() for line in done.stdout.splitlines() if line.startswith("TOT_INS"))
    assert row[3:] == ["5,200,000", "0", "off"]
    assert "not to be trusted" in done.stdout
