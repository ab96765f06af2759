"""The first example of each older system gives numbers where no hardware event counts."""

import re
import shutil

import pytest

from julia.runtime import julia
from support import ROOT, machines, run

EXAMPLES = ROOT / "examples/first"
ROWS = re.findall(r"^\| (.*?) \| (`.*`) \| `(.*)` \|$", (EXAMPLES / "README.md").read_text(), re.M)
# What each example's work must count, from least to most.
BOUNDS = {
    "libpapi's C tutorial": {"TOT_CYC": (100, 1e6)},
    "papiex": {"TOT_CYC": (5e4, 1e8), "TOT_INS": (1e5, 1e8)},
    "ocaml-papi": {"REF_CYC": (242_785, 2e7), "TOT_CYC": (242_785, 2e7)},  # the calls of fibonacci
    "hpapi": {"L1_DCM": (37_500, 1e7), "TLB_DM": (500, 1e6), "FP_INS": (100_000, 101_000)},
    "PAPI.jl": {
        "BR_INS": (21, 1e4),
        "BR_MSP": (0, 1e3),
        "TOT_INS": (400, 1e5),
        "TOT_CYC": (200, 1e6),
    },
}


@pytest.mark.parametrize(
    "system", [pytest.param(s, marks=pytest.mark.long) if s == "PAPI.jl" else s for s in BOUNDS]
)
def test_example(system, tmp_path):
    ((events, command),) = [row[1:] for row in ROWS if row[0] == system]
    assert re.findall(r"\w+", events) == list(BOUNDS[system])
    if system == "PAPI.jl":
        julia()
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    done = run(*machines.seccomp(), "sh", "-ec", command, cwd=tmp_path)
    for event, (least, most) in BOUNDS[system].items():
        count = re.search(rf"^ *{event} +([\d,]+)", done.stdout + done.stderr, re.M)[1]
        assert least <= int(count.replace(",", "")) <= most, done.stdout + done.stderr
