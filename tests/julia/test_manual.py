"""The manual's code and the examples."""

import re

import pytest

from julia.runtime import julia, run_julia
from support import ROOT, guides, machines, run


def test_the_guides_program_with_software_events(tmp_path):
    """Julia is slow to start under the simulator, so that run is the long test below."""
    blocks = guides.blocks("julia", "julia")
    if not machines.perf_counts("task-clock:u"):
        blocks = [block for block in blocks if "hotspots(" not in block]
    script = "\n".join(blocks).replace("Papikit.simulate()", "")
    script = script.replace("TOT_INS", "TASK_CLOCK").replace("BR_INS", "PAGE_FAULTS")
    checks = """
        @assert load("work.json").runs == 5 && issorted(sorted) && result[TASK_CLOCK] > 0
        @assert regions().regions["sort"].calls == 1
        print("ran to the end")"""
    (tmp_path / "guide.jl").write_text(script + checks)
    assert run_julia("-O1", "guide.jl", cwd=tmp_path).stdout.endswith("ran to the end")


@pytest.mark.long
def test_the_guides_program(tmp_path):
    (tmp_path / "guide.jl").write_text("\n".join(guides.blocks("julia", "julia")))
    command, env = julia("--cpu-target=generic"), {"OPENBLAS_NUM_THREADS": 1}
    run(*command, "-e", "using Papikit")
    printed = run(*machines.seccomp(), *command, "guide.jl", cwd=tmp_path, env=env).stdout
    guides.assert_begins_as_shown("julia", printed)
    assert re.search(r"(?s) sort +1 .*function.*\[[1-9]\d{4,}\]\n$", printed), printed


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
