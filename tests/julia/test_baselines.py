"""check_baseline under the simulator, where Julia is slow. Its quick tests are the package's."""

import re

import pytest

from julia.runtime import julia, run_julia
from support import ROOT, baselines, run

pytestmark = pytest.mark.long
ENV = {**baselines.ON_A_DESK, "OPENBLAS_NUM_THREADS": 1}


def test_only_more_work_fails(tmp_path):
    settings = ["--cpu-target=generic", "--threads=1", "--gcthreads=1"]
    run_julia(*settings, "-e", "using Papikit")
    script = ROOT / "tests/julia/checked.jl"
    done = run(*baselines.SIMULATE, *julia(*settings), script, cwd=tmp_path, env=ENV)
    assert re.fullmatch(r"lists is saved as .*\n", done.stderr)
    first, grown, unchanged, _ = done.stdout.split("=====\n")
    assert (first, unchanged) == ("", "")
    baselines.assert_is_three_percent_more(grown, "growing")


def test_the_recipe(tmp_path):
    julia()  # which skips if there is none
    recipe = baselines.recipe("julia")
    [code], [commands] = recipe["julia"], recipe["sh"]
    (tmp_path / "test").mkdir()

    def run_tests(size):
        (tmp_path / "test/cost.jl").write_text(code.replace("2000", size))
        return run("sh", "-ec", commands, cwd=tmp_path, env=ENV, check=False)

    first, grown = run_tests("2000"), run_tests("2100")
    assert (first.returncode, grown.returncode) == (0, 1), first.stderr
    assert f"sort is saved as {tmp_path}/test/baselines/" in first.stderr
    assert re.search(r"^ +sort grew past its limit:\n +event .*\n +TOT_INS ", grown.stdout, re.M)
