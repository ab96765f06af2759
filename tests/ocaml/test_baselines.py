"""Papi.Baseline, with known counts and in the guide's recipe for dune."""

import re

import pytest

from support import baselines, run
from support.ocaml import TESTS, ocaml5_program, program


def test_only_more_work_fails(tmp_path):
    checked = program("checked", TESTS / "checked.ml")
    baselines.assert_only_more_work_fails("Checked.growing", tmp_path, checked)


@pytest.mark.long
def test_only_more_work_fails_on_ocaml_5(tmp_path):
    checked = ocaml5_program("checked", TESTS / "checked.ml")
    baselines.assert_only_more_work_fails("Checked.growing", tmp_path, checked)


@pytest.mark.parametrize("sandbox", ["none", pytest.param("copy", marks=pytest.mark.long)])
def test_the_recipe_for_dune(sandbox, tmp_path):
    recipe = baselines.recipe("ocaml")
    [code], [stanza], [commands] = recipe["ocaml"], recipe["dune"], recipe["sh"]
    check, accept = commands.splitlines()
    (tmp_path / "test").mkdir()
    (tmp_path / "dune-project").write_text("(lang dune 2.9)")
    (tmp_path / "test/dune").write_text(stanza)
    (tmp_path / "test/cost.ml").write_text(code)

    def dune(command, **variables):
        env = {**baselines.ON_A_DESK, "DUNE_SANDBOX": sandbox, **variables}
        done = run("sh", "-c", command, cwd=tmp_path, env=env, check=False)
        return done.returncode, done.stdout + done.stderr

    status, output = dune(check, CI="true")
    assert (status, "and CI is set" in output) == (1, True), output
    status, output = dune(check)
    [saved] = (tmp_path / "test/baselines").iterdir()
    assert (status, f"sort is saved as {saved}" in output) == (0, True), output
    first = saved.read_text()

    (tmp_path / "test/cost.ml").write_text(code.replace("2000", "2100"))
    status, output = dune(check)
    assert status == 1
    assert re.search(r"\[exception\] sort grew past its limit:\n *event .*\n *TOT_INS ", output)
    assert re.search(r"^ +Stdlib\.List\.rev_merge\w* .* more$", output, re.M), output
    assert dune(accept)[0] == 0
    status, output = dune(check)
    assert (status, "1 test run" in output, "saved" in output) == (0, True, False), output

    saved.write_text(first)  # Nothing else has changed, so dune must notice this.
    assert dune(check)[0] == 1
