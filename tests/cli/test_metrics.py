"""Every derived metric, against a case whose answers are worked out by hand."""

import json
import re
from pathlib import Path

import pytest

import papikit
from support import ROOT, run
from support.results import document, region, value

# Two threads for a millisecond. Each line has an event, its count, and the metrics beside it.
CASE = """
TASK_CLOCK 2000000  cpus_utilized=2
CPU_CLOCK  1500000  cpu_clock_utilized=1.5
TOT_CYC    5000000  ghz=2.5 cpi=0.5
TOT_INS   10000000  ipc=2
FP_OPS     6000000  mflops=6000 ops_per_load_store=1.5 ops_per_memory_byte=2.533784
SP_OPS     4000000  sp_mflops=4000 sp_ops_per_load_store=1 sp_ops_per_memory_byte=1.689189
DP_OPS     2000000  dp_mflops=2000 dp_ops_per_load_store=0.5 dp_ops_per_memory_byte=0.8445946
BR_INS     2000000  branch_percent=20
BR_CN      1500000  conditional_branch_percent=15
BR_UCN      500000  unconditional_branch_percent=5
BR_MSP       40000  branch_miss_percent=2
LD_INS     3000000  load_percent=30
SR_INS     1000000  store_percent=10
LST_INS    4000000  load_store_percent=40
INT_INS    1700000  integer_percent=17
FP_INS     2100000  fp_percent=21
FMA_INS     900000  fma_percent=9
FAD_INS     700000  fp_add_percent=7
FML_INS     400000  fp_multiply_percent=4
FDV_INS      50000  fp_divide_percent=0.5
FSQ_INS      30000  fp_sqrt_percent=0.3
FNV_INS      20000  fp_inverse_percent=0.2
VEC_INS    1100000  vector_percent=11
VEC_SP      800000  sp_vector_percent=8
VEC_DP      300000  dp_vector_percent=3
SYC_INS      10000  sync_percent=0.1
L1_DCA     5000000
L1_ICA     3000000
L1_TCA     8000000
L1_LDM      150000  l1_load_miss_percent=5 l1_load_mpki=15
L1_STM      100000  l1_store_miss_percent=10 l1_store_mpki=10
L1_DCM      250000  l1d_miss_percent=5 l1d_mpki=25
L1_ICM       30000  l1i_miss_percent=1 l1i_mpki=3
L1_TCM      280000  l1_miss_percent=3.5 l1_mpki=28
L2_DCR      200000
L2_DCW      120000
L2_DCA      320000
L2_ICA       80000
L2_TCA      400000
L2_LDM       50000  l2_load_miss_percent=25 l2_load_mpki=5
L2_STM        6000  l2_store_miss_percent=5 l2_store_mpki=0.6
L2_DCM       56000  l2d_miss_percent=17.5 l2d_mpki=5.6
L2_ICM        4000  l2i_miss_percent=5 l2i_mpki=0.4
L2_TCM       60000  l2_miss_percent=15 l2_mpki=6
L3_DCR       64000
L3_DCW       16000
L3_DCA       80000
L3_ICA       20000
L3_TCA      100000
L3_LDM       32000  l3_load_miss_percent=50 l3_load_mpki=3.2
L3_STM        4000  l3_store_miss_percent=25 l3_store_mpki=0.4
L3_DCM       36000  l3d_miss_percent=45 l3d_mpki=3.6
L3_ICM        1000  l3i_miss_percent=5 l3i_mpki=0.1
L3_TCM       37000  l3_miss_percent=37 l3_mpki=3.7
TLB_DM        5000  dtlb_miss_percent=0.1 dtlb_mpki=0.5
TLB_IM         600  itlb_miss_percent=0.02 itlb_mpki=0.06
TLB_TL        5600  tlb_miss_percent=0.07 tlb_mpki=0.56
cache-references 90000
cache-misses     27000  cache_miss_percent=30
LLC-loads        70000
LLC-load-misses  14000  llc_load_miss_percent=20
dTLB-loads     2500000
dTLB-load-misses  1000  dtlb_load_miss_percent=0.04
stalled-cycles-frontend  600000  frontend_stall_percent=12
stalled-cycles-backend  1800000  backend_stall_percent=36
RES_STL    1250000  resource_stall_percent=25
FP_STAL     150000  fp_stall_percent=3
MEM_SCY    1000000  memory_stall_percent=20
MEM_RCY     800000  read_stall_percent=16
MEM_WCY     200000  write_stall_percent=4
STL_ICY    1400000  no_issue_percent=28
STL_CCY    2200000  no_completion_percent=44
"""
LINES = [line.split() for line in CASE.strip().splitlines()]


def metrics_of(**totals):
    totals = {name: value(n) if isinstance(n, int) else n for name, n in totals.items()}
    return dict(papikit.loads(json.dumps(document(totals, elapsed_ns=1_000_000))).metrics)


def test_every_formula():
    expected = {}
    for event, count, *metrics in LINES:
        pairs = [metric.split("=") for metric in metrics]
        expected |= {name: float(n) for name, n in pairs or [(f"{event}_per_second", count + "e3")]}
    assert metrics_of(**{line[0]: int(line[1]) for line in LINES}) == pytest.approx(expected)


def test_the_case_has_every_event_that_a_formula_uses():
    table = (ROOT / "core/result/metrics.c").read_text().split("metric_rows[] = {")[1]
    words = set(re.findall(r"\b[A-Z][A-Z0-9]*_[A-Z]+\b(?!\()", table.split("\n};")[0]))
    assert len(words) > 50
    assert words <= {line[0] for line in LINES}


def test_loads_and_stores_stand_in_for_accesses():
    metrics = metrics_of(LD_INS=300, SR_INS=100, L1_DCM=20, TLB_DM=4, FP_OPS=800)
    names = "l1d_miss_percent", "dtlb_miss_percent", "ops_per_load_store"
    assert [metrics[name] for name in names] == [5, 1, 2]


def test_watts():
    assert metrics_of(energy=value(0.03, unit="Joules")) == pytest.approx({"energy_watts": 30})


SIMULATED = {"source": "valgrind", "quality": "simulated"}


@pytest.mark.parametrize(
    ("totals", "wrong"),
    [
        pytest.param({"FP_OPS": 1_002_000, "VEC_INS": 1000}, "ops_per_vector", id="scalar-work"),
        pytest.param({"LD_INS": 100, "L1_LDM": 400}, "l1_load_miss_percent", id="gather"),
        pytest.param({"BR_CN": 100, "BR_MSP": 90}, "branch_miss_percent", id="indirect-branches"),
        pytest.param({"TOT_CYC": 24_000_000}, "ghz", id="eight-threads"),
        pytest.param({"TOT_CYC": value(9, **SIMULATED), "TASK_CLOCK": 9}, "ghz", id="simulated"),
        pytest.param({"TOT_INS:u": 9, "TOT_CYC": value(9, domain="all")}, "ipc:u", id="domains"),
    ],
)
def test_a_figure_that_would_be_wrong_is_left_out(totals, wrong):
    assert wrong not in metrics_of(**totals)


def test_a_gather_keeps_its_misses_per_instruction():
    assert metrics_of(TOT_INS=1000, LD_INS=100, L1_LDM=400)["l1_load_mpki"] == 400


def test_a_region_is_never_over_100_percent_of_its_parent():
    outer = region("outer", 10, 1000, region("inner", 30, 3000))
    Path("r.json").write_text(json.dumps(document({}, regions=[outer])))
    assert "%" not in run("papikit", "report", "r.json").stdout
