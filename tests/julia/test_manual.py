"""The manual's code and the examples."""

import re

import pytest

from julia.runtime import run_julia
from support import ROOT, machines
from support.baselines import recipe


def test_the_manuals_code_runs(tmp_path):
    blocks = re.findall(
        r"```julia\n(.*?)```", (ROOT / "docs/guides/julia.md").read_text(), re.DOTALL
    )
    blocks.remove(*recipe("julia")["julia"])  # which test_baselines.py runs
    # test_first_examples.py runs Julia under the simulator. Here, software events stand in.
    blocks[0] = blocks[0].replace("Papikit.simulate()", "").replace("[TOT_INS, BR_INS]", "")
    if not machines.perf_counts("task-clock:u"):
        blocks = [block for block in blocks if "hotspots(" not in block]
    checks = """
        @assert runs.runs == 20 && issorted(sorted) && length(comparison.changes) == 1
        @assert regions().regions["spread"].regions["sort"].calls == 1
        print("ran to the end")"""
    (tmp_path / "manual.jl").write_text("\n".join([*blocks, checks]))
    assert run_julia("-O1", "manual.jl", cwd=tmp_path).stdout.endswith("ran to the end")


EXPECTED = {
    "loop_order.jl": r"By rows.*TASK_CLOCK.*By columns.*TASK_CLOCK.*to columns.*TASK_CLOCK.*%",
    "regions.jl": r"job.*generate.*sort",
}


@pytest.mark.parametrize(
    "example", sorted((ROOT / "examples/julia").glob("*.jl")), ids=lambda path: path.name
)
def test_example(example):
    done = run_julia("--threads=2", example)
    assert re.search(EXPECTED[example.name], done.stdout, re.DOTALL), done.stdout
    assert done.stderr == ""
