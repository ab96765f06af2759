"""Every example and every program in the guide runs, and prints what it promises."""

import re

import pytest

from support import ROOT, run
from support.ocaml import program

GUIDE = (ROOT / "docs/guides/ocaml.md").read_text()
SECTIONS = dict(
    re.findall(r"^#+ ([^\n]+)\n(?:(?!^#+ ).)*?^```ocaml\n(.*?)^```", GUIDE, re.M | re.S)
)
GUIDE_OUTPUT = {
    "Count on any machine": r"TOT_INS +[1-9]\d+,\d{3},\d{3} ",
    "Count a block": r"PAGE_FAULTS",
    "Get the numbers": r"^\d+ faults$",
    "Read an event set": r"^step 3: \d+ faults$",
    "Profile and sample": r"^median \d+ ns$",
    "Name regions": r"(?s)solve.*sweep",
    "Tasks": r"request\D+2\b",
    "See the collector's share": r"^collector: [1-9]\d*%$",
    "Find hotspots": r"fib",
    "Save and compare": r"^1 past the limit$",
    "Handle errors": r"^ENOEVNT: .*TOT_INS",
}
EXAMPLE_OUTPUT = {
    "count": r"PAGE_FAULTS",
    "compare_joins": r"TASK_CLOCK.*-\d+",
    "pipeline": r"(?s)pipeline.*sort",
}


def test_nothing_goes_untested():
    assert set(SECTIONS) == {*GUIDE_OUTPUT, "Baselines"}  # which test_baselines.py runs
    assert GUIDE.count("```ocaml") == len(SECTIONS)
    assert {path.stem for path in (ROOT / "examples/ocaml").glob("*.ml")} == set(EXAMPLE_OUTPUT)


@pytest.mark.parametrize("section", GUIDE_OUTPUT)
def test_guide(section, tmp_path):
    (tmp_path / "x.ml").write_text(SECTIONS[section])
    packages = "papikit,lwt.unix" if section == "Tasks" else "papikit"
    command = ["ocamlfind", "ocamlopt", "-thread", "-package", packages, "-linkpkg", "x.ml"]
    run(*command, cwd=tmp_path)
    assert re.search(GUIDE_OUTPUT[section], run("./a.out", cwd=tmp_path).stdout, re.M)


@pytest.mark.parametrize("name", EXAMPLE_OUTPUT)
def test_example(name):
    example = program(f"example-{name}", ROOT / f"examples/ocaml/{name}.ml")
    assert re.search(EXAMPLE_OUTPUT[name], run(example).stdout, re.M)
