"""Processors that the test machine is not: Intel's hybrids, AMD's Zen 3 and Apple's."""

import json
import platform
from pathlib import Path

import pytest

from support import ROOT, c_program, pmus, run
from support.cores import newer_libpapi

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="libpfm has only its own CPUs")


def touch_on_both(subject):
    core, atom = pmus.two_cpus()
    return [
        "sh",
        "-c",
        f"taskset -c {core} $0 touch 2000; taskset -c {atom} $0 touch 8000",
        subject,
    ]


def test_intels_hybrids_add_both_kinds_of_core(stat, subject, tmp_path):
    prefix = pmus.with_intel_hybrid(tmp_path, PMU_SHIM_LOG="log")
    events = "TOT_INS,LLC-loads,r00c0,cpu_atom/event=0xc4/,cpu_core/cycles/,PAGE_FAULTS"
    done = stat("-e", events, *touch_on_both(subject), prefix=prefix)
    totals = done.result["totals"]
    assert {value["quality"] for value in totals.values()} == {"exact"}
    cores = {"cpu_atom": totals["cpu_atom/event=0xc4/"]["value"]}
    cores["cpu_core"] = totals["cpu_core/cycles/"]["value"]
    assert 2000 <= cores["cpu_core"] < 3000
    assert 8000 <= cores["cpu_atom"] < 9000
    for event in "TOT_INS", "LLC-loads", "r00c0":
        assert totals[event]["value"] == totals["PAGE_FAULTS"]["value"]
        assert totals[event]["cores"] == cores
    assert "% on cpu_atom" in done.stderr
    # A generic event has its PMU's type in the top half of its config, and a raw one as its type.
    asked = {
        tuple(int(word, 0) for word in line.split()[:2])
        for line in Path("log").read_text().splitlines()
    }
    for pmu in pmus.RAW, pmus.CPU_ATOM:
        assert {(0, pmu << 32 | 1), (3, pmu << 32 | 2), (pmu, 0xC0)} <= asked
    assert (pmus.RAW, 0xC4) not in asked


def test_hotspots_are_sampled_on_both_kinds_of_core(stat, subject, tmp_path):
    prefix = pmus.with_intel_hybrid(tmp_path)
    result = stat("--hotspots=TOT_INS", *touch_on_both(subject), prefix=prefix).result
    counts = {function["name"]: function["self_count"] for function in result["functions"]}
    assert "[not sampled]" not in counts
    # These stand-ins are software events, whose samples carry the kernel's next period and not
    # their own. While that still grows, they add up to more than was counted.
    assert 8000 <= max(counts.values()) <= 30000


def test_an_event_that_one_kind_lacks_says_so(stat, subject, tmp_path):
    prefix = pmus.with_intel_hybrid(tmp_path, PMU_SHIM_ABSENT=f"{pmus.CPU_ATOM << 32 | 2:x}")
    for cpu, quality in zip(pmus.two_cpus(), ["exact", "not-counted"], strict=True):
        done = stat("-e", "LLC-loads", "true", prefix=[*prefix, "taskset", "-c", cpu])
        value = done.result["totals"]["LLC-loads"]
        assert value["quality"] == quality
        assert ("ran on cpu_atom cores" in value.get("reason", "")) == (quality != "exact")
    done = stat("-e", "LLC-loads", *touch_on_both(subject), prefix=prefix)
    assert done.result["totals"]["LLC-loads"]["quality"] == "estimated"
    assert "ran on cpu_atom cores" in done.stderr


def test_apples_older_driver_counts(stat, subject, tmp_path):
    prefix = pmus.with_core_pmus(tmp_path, PMU_SHIM_APPLE=1)
    totals = stat("-e", "TOT_INS,PAGE_FAULTS", subject, "touch", "9", prefix=prefix).result[
        "totals"
    ]
    assert totals["TOT_INS"]["value"] == totals["PAGE_FAULTS"]["value"]


def presets_on(tmp_path, pmu, **settings):
    prefix = pmus.with_core_pmus(tmp_path, LIBPFM_FORCE_PMU=pmu, **settings)
    return {
        row["name"]: row for row in json.loads(run(*prefix, "papikit", "list", "--json").stdout)
    }


@x86_only
@pytest.mark.parametrize("pmu", ["amd64_fam19h_zen3", "skl"])
def test_a_preset_has_one_definition_whichever_source_counts_it(pmu, tmp_path):
    def asked(preset, sources):
        Path("log").unlink(missing_ok=True)
        settings = {"LIBPFM_FORCE_PMU": pmu, "PAPIKIT_SOURCES": sources, "PMU_SHIM_LOG": "log"}
        shown = run(*pmus.with_core_pmus(tmp_path, **settings), "papikit", "stat", "-L", preset)
        return Path("log").read_text().splitlines()[-1], shown.stdout.splitlines()[2:]

    for preset in "BR_MSP", "TLB_IM", "L1_ICM", "L1_LDM":
        assert asked(preset, "papi,perf") == asked(preset, "perf")
    assert asked("BR_MSP", "papi,perf") == (
        "0 0x5 0",
        ["It is made of: the kernel's branch-misses"],
    )


@x86_only
def test_a_definition_that_is_off_says_so_and_feeds_no_metric(stat, tmp_path):
    zen3 = presets_on(tmp_path, "amd64_fam19h_zen3")
    assert "RETIRED_SSE_AVX_FLOPS" in zen3["VEC_INS"]["definition"]
    assert "counts operations" in zen3["VEC_INS"]["caveat"]
    assert not any(zen3[name]["caveat"] for name in ["FP_OPS", "BR_INS", "TOT_INS"])
    skylake = presets_on(tmp_path, "skl")
    assert "scalar" in skylake["VEC_DP"]["caveat"]
    assert " - BR_INST_RETIRED:COND" in skylake["BR_UCN"]["definition"]

    prefix = pmus.with_core_pmus(tmp_path, LIBPFM_FORCE_PMU="amd64_fam19h_zen3")
    done = stat("--repeat", "2", "-e", "TOT_INS,FP_OPS,VEC_INS", "true", prefix=prefix)
    value = done.result["totals"]["VEC_INS"]
    assert (value["quality"], value["misdefined"]) == ("estimated", True)
    assert "MFLOPS" in done.stderr
    assert "per vector" not in done.stderr
    assert "#" not in next(line for line in done.stderr.splitlines() if "VEC_INS" in line)


def test_the_kernels_cache_reads_on_zen_include_stores(tmp_path):
    cpu = dict(
        line.split("\t: ")
        for line in Path("/proc/cpuinfo").read_text().splitlines()
        if "\t: " in line
    )
    is_zen = "AMD" in cpu.get("vendor_id", "") and int(cpu["cpu family"]) >= 0x17
    prefix = pmus.with_core_pmus(tmp_path, LIBPFM_FORCE_PMU="none")
    shown = run(*prefix, "papikit", "stat", "-L", "L1_DCR").stdout
    assert ("stores as well as loads" in shown) == is_zen


@x86_only
@pytest.mark.parametrize("sources", ["papi,perf", "perf"])
def test_an_event_that_the_hypervisor_filters_is_not_counted(sources, stat, tmp_path):
    if " hypervisor" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("only a virtual machine's events are tried")
    # The generic cycles and branch-misses, and Zen 3's own codes for them.
    settings = {"PMU_SHIM_ZERO": "0,5,76,c3", "PAPIKIT_SOURCES": sources}
    presets = presets_on(tmp_path, "amd64_fam19h_zen3", **settings)
    assert {"TOT_INS", "BR_INS", "TOT_CYC", "BR_MSP"} & presets.keys() == {"TOT_INS", "BR_INS"}
    prefix = pmus.with_core_pmus(tmp_path, LIBPFM_FORCE_PMU="amd64_fam19h_zen3", **settings)
    asked = "--skip-unavailable-events", "-e", "TOT_INS,TOT_CYC,BR_MSP", "true"
    totals = stat(*asked, prefix=prefix).result["totals"]
    assert totals["TOT_INS"]["quality"] == "exact"
    for event in "TOT_CYC", "BR_MSP":
        assert (totals[event]["value"], totals[event]["quality"]) == (None, "not-counted")
        assert "filter" in totals[event]["reason"]


@pytest.mark.parametrize("has_retired_events", [True, False])
def test_arms_branches_are_the_retired_ones_or_say_that_they_are_not(has_retired_events, tmp_path):
    numbers = {"cpu_cycles": 0x11, "l1d_cache": 0x04, "br_mis_pred": 0x10, "pc_write_retired": 0x0C}
    if has_retired_events:
        numbers |= {"br_retired": 0x21, "br_mis_pred_retired": 0x22}
    files = {f"events/{name}": f"event={number:#x}" for name, number in numbers.items()}
    cpus = Path("/sys/devices/system/cpu/online").read_text().strip()
    arm = {"armv8_pmuv3": {"type": pmus.RAW, "cpus": cpus, **files}}
    prefix = pmus.with_core_pmus(tmp_path, arm, LIBPFM_FORCE_PMU="none", PMU_SHIM_LOG="log")
    listed = json.loads(run(*prefix, "papikit", "list", "--json").stdout)
    caveats = [row["caveat"] for row in listed if row["name"] in ("BR_INS", "BR_MSP")]
    assert [bool(caveat) for caveat in caveats] == [not has_retired_events] * 2
    asked = set(Path("log").read_text().splitlines())
    assert ({"4 0x21 0", "4 0x22 0"} <= asked) == has_retired_events


def test_the_audit_knows_the_flawed_presets_of_libpapi_7_2():
    """Those processors' definitions, from the table that comes with libpapi."""
    table = (newer_libpapi() / "share/papi/papi_events.csv").read_text()
    definitions, cpus, previous = {}, [], ""
    for kind, name, *rest in (line.split(",") for line in table.splitlines() if "," in line):
        if kind == "CPU":
            cpus = [*cpus, name] if previous == "CPU" else [name]
        elif kind == "PRESET":
            natives = rest[2:] if rest[0] == "DERIVED_POSTFIX" else rest[1:]
            text = (" - " if rest[0] == "DERIVED_SUB" else " + ").join(natives)
            definitions |= {(cpu, name.removeprefix("PAPI_")): text for cpu in cpus}
        previous = kind if kind in ("CPU", "PRESET") else previous
    flawed = {
        "icx": "FP_INS VEC_INS VEC_DP VEC_SP",
        "spr": "FP_INS VEC_INS VEC_DP VEC_SP",
        "amd64_fam19h_zen4": "FP_INS VEC_INS FAD_INS",
        "skl": "L2_DCW",
        "arm_v2": "TLB_TL",
        "arm_ac76": "L2_DCA TLB_TL BR_MSP",
    }
    sound = {"spr": "FP_OPS", "amd64_fam19h_zen4": "FML_INS", "arm_v2": "BR_MSP BR_INS BR_PRC"}
    program = c_program("tests/cli/programs/audit.c", f"-I{ROOT}/core", "-lpapikit", "-lm")
    for expected, presets in (1, flawed), (0, sound):
        for cpu, names in presets.items():
            for name in names.split():
                done = run(program, name, definitions[cpu, name], check=False)
                assert done.returncode == expected, (cpu, name, definitions[cpu, name])
