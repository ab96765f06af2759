"""ALLOC_BYTES in OCaml, and in its baselines."""

import json
import re

import pytest

from support import baselines, run
from support.ocaml import TESTS, conda_environment, ocaml5_program, program

SOURCE = TESTS / "allocating.ml"


@pytest.mark.parametrize("build", [program, pytest.param(ocaml5_program, marks=pytest.mark.long)])
@pytest.mark.parametrize("bytecode", [False, pytest.param(True, marks=pytest.mark.long)])
def test_bytes_agree_with_the_runtime(build, bytecode):
    built = build("allocating-byte" if bytecode else "allocating", SOURCE, bytecode=bytecode)
    printed = run(built, env=conda_environment() if build is ocaml5_program else None).stdout
    counted, expected, empty, around_empty, refused = map(int, printed.split())
    assert counted == expected > 30_000_000
    assert (empty, around_empty, refused) == (0, 0, 1)


def test_a_baseline_fails_on_bytes_that_instructions_hardly_show(tmp_path):
    def check(how):
        command = "papikit", "stat", "--simulate", "-e", "TOT_INS", program("allocating", SOURCE)
        return run(*command, how, cwd=tmp_path, env=baselines.ON_A_DESK, check=False)

    assert check("frugal").returncode == 0
    [saved] = (tmp_path / "baselines").iterdir()
    assert json.loads(saved.read_text())["totals"]["ALLOC_BYTES"]["value"] == 5016
    assert check("frugal").returncode == 0
    failed = check("wasteful")
    assert failed.returncode != 0
    assert re.search(r"ALLOC_BYTES .* 5,016 .* 13,005,432 .*more bytes", failed.stderr), (
        failed.stderr
    )
