"""Every example and every program in the guide runs, and prints what it promises."""

import re

import pytest

from support import ROOT, guides, machines, run
from support.ocaml import program

EXAMPLE_OUTPUT = {
    "count": r"PAGE_FAULTS",
    "compare_joins": r"TASK_CLOCK.*-\d+",
    "pipeline": r"(?s)pipeline.*sort",
}


def test_nothing_goes_untested():
    assert {path.stem for path in (ROOT / "examples/ocaml").glob("*.ml")} == set(EXAMPLE_OUTPUT)


def test_the_guides_program(tmp_path):
    two_requests = """
        let _ = Lwt_main.run (Lwt.all [ request (); request () ])
        let () = Papi.Report.print (Papi.regions ())"""
    (tmp_path / "main.ml").write_text("".join(guides.blocks("ocaml", "ocaml")) + two_requests)
    packages = "-thread", "-package", "papikit,lwt.unix"
    run("ocamlfind", "ocamlopt", *packages, "-linkpkg", "main.ml", cwd=tmp_path)
    printed = run(*machines.seccomp(), "./a.out", cwd=tmp_path).stdout
    guides.assert_begins_as_shown("ocaml", printed)
    expected = r"(?s) sort +1 .*List\.rev_merge.*\n[1-9]\d{5,} instructions\n.* request +2 "
    assert re.search(expected, printed), printed
    assert "5 runs" in run("papikit", "report", "work.json", cwd=tmp_path).stdout


@pytest.mark.parametrize("name", EXAMPLE_OUTPUT)
def test_example(name):
    example = program(f"example-{name}", ROOT / f"examples/ocaml/{name}.ml")
    assert re.search(EXAMPLE_OUTPUT[name], run(example).stdout, re.M)
