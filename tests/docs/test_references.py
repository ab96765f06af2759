"""./dev docs, which fails on a warning, or on a public name that has no doc comment."""

import shutil
import sys

import pytest

from julia.runtime import julia
from support import BUILD, ROOT, run

# A page of each reference, and a name and some words of a comment that it must have.
EXPECTED = {
    "c": ("index.html", "papikit_set_open", "Makes a set"),
    "fortran": ("index.html", "get_statistics", "Measures calls of"),
    "python": ("papikit.html", "accum_into", "Count from zero"),
    "ocaml": ("papikit/Papi/index.html", "with_named_counters", "counts from zero"),
    "haskell": ("System-PAPI.html", "papi_tot_ins", "Counts from zero"),
    "julia": ("index.html", "Papikit.simulate", "Count from zero"),
}


@pytest.mark.parametrize("language", EXPECTED)
def test_reference(language):
    if language == "julia":
        julia()
    index = BUILD / f"docs/{language}/index.html"
    assert run(ROOT / "dev", "docs", language).stdout == f"{index}\n"
    page, *texts = EXPECTED[language]
    assert index.exists()
    assert all(text in (index.parent / page).read_text() for text in texts)


@pytest.mark.parametrize(
    ("language", "path", "comment", "name"),
    [
        ("c", "core/include/papikit.h", "/* Removes every event. */\n", "papikit_set_clear"),
        ("fortran", "bindings/fortran/sets.f90", "  ! Removes every event.\n", "clear"),
    ],
)
def test_a_missing_comment_is_named(language, path, comment, name, tmp_path):
    for folder in "core/include", "bindings/fortran", "scripts/docs":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / path).write_text((ROOT / path).read_text().replace(comment, ""))
    done = run(sys.executable, tmp_path / "scripts/docs/pages.py", language, tmp_path, check=False)
    assert (done.returncode, done.stderr) == (1, f"these have no doc comment: {name}\n")
