"""Hardware counters, on an emulated machine that counts instructions exactly."""

import json
import re
from pathlib import Path

import pytest

from support import ROOT, run
from support.stacks import check_awkward_stacks, under

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("program", "cpu"),
    [("known_cpu", "cortex-a57"), ("paranoid", "cortex-a57"), ("no_pmu", "cortex-a57,pmu=off")],
)
def test_in_the_guest(program, cpu):
    run(ROOT / "dev", "guest", "--cpu", cpu, HERE / f"{program}.c")


def test_two_kinds_of_core():
    run(ROOT / "dev", "guest", "--hybrid", HERE / "hybrid.c")


def test_a_cpu_that_libpapi_does_not_know():
    doctor = run(ROOT / "dev", "guest", "--cpu", "cortex-a72", HERE / "unknown_cpu.c").stdout
    assert "7 hardware counters" in doctor
    assert re.search(r"TOT_INS +scalar +perf +5,200,000 +5,200,0\d\d +right", doctor)
    assert re.search(r"TOT_CYC +dependent +perf +3,200,000 +[\d,]+ +right", doctor)
    assert "libpapi does not know this CPU" in doctor


def test_the_arm64_simulator_agrees_with_the_pmu():
    done = run(ROOT / "dev", "guest", HERE / "simulator.c")
    assert done.stdout == "checked\n", done.stderr
    assert "the simulator cannot run SVE" in done.stderr


def test_output_and_status_come_back(tmp_path):
    source = (
        '#include <stdio.h>\nint main(void) { puts("out"); fputs("err", stderr); return 42; }\n'
    )
    (tmp_path / "fails.c").write_text(source)
    done = run(ROOT / "dev", "guest", "fails.c", cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (42, "out\n", "err\n")


def test_stacks_on_arm_and_under_the_throttle():
    printed = run(ROOT / "dev", "guest", HERE / "stacks.c").stdout
    awkward, cycles, throttled, in_library = map(json.loads, printed.split("---\n"))
    check_awkward_stacks(awkward, 500, through_signals=False)
    ratio = under(cycles, "run_scene;.*heavy;work") / under(cycles, "run_scene;.*light;work")
    assert ratio == pytest.approx(3, rel=0.1)
    assert cycles["profile"]["throttled_samples"] == 0
    assert throttled["profile"]["throttled_samples"] >= 10
    assert in_library["profile"]["throttled_samples"] >= 3
    assert "throttled" in in_library["totals"]["TOT_CYC"]["reason"]
    assert under(in_library, "^_start;.*;main;three_quarters") > 0.8 * under(in_library, ".*")


def test_multiplexed_intervals_add_up():
    result = json.loads(run(ROOT / "dev", "guest", HERE / "intervals.c").stdout)
    assert len(result["intervals"]) > 30
    for event, total in result["totals"].items():
        parts = [interval["totals"][event] for interval in result["intervals"]]
        assert total["value"] == pytest.approx(200_000_000, rel=0.05)
        assert sum(part["value"] for part in parts) == total["value"]
        assert {part["quality"] for part in [total, *parts]} == {"estimated"}
        assert min(part["value"] for part in parts) >= 0
        assert max(part["value"] for part in parts) < 3 * total["value"] / len(parts)
