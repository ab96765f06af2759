"""Warnings as errors. The tests' own OCaml gets the same flags whenever it is compiled."""

import shutil

import pytest

from support import C_FLAGS, ROOT, run, tracked_files
from support.lint import clang_tidy
from support.ocaml import TESTS, WARNINGS

BINDING = ROOT / "bindings/ocaml"


def test_library_has_no_warnings(tmp_path):
    for path in BINDING.glob("*.ml*"):
        shutil.copy(path, tmp_path)
    shutil.copy(BINDING / "effects/ocaml4.ml", tmp_path / "papi_effects.ml")
    names = [path.name for path in tmp_path.iterdir()]
    ordered = run("ocamldep", "-sort", *names, cwd=tmp_path).stdout.split()
    run("ocamlc", "-c", *WARNINGS, *ordered, cwd=tmp_path)


def test_indentation():
    for path in tracked_files("*.ml", "*.mli"):
        assert run("ocp-indent", path).stdout == path.read_text(), f"run ocp-indent -i {path}"


@pytest.mark.stress
def test_stubs_have_no_warnings():
    stubs = [*BINDING.glob("*_stubs.c"), TESTS / "support/foreign_stubs.c"]
    runtime = run("ocamlc", "-where").stdout.strip()
    flags = [*C_FLAGS, "-DPAPIKIT_EMBEDDED", f"-I{ROOT}/core/include", "-isystem", runtime]
    run("cc", "-fsyntax-only", *flags, *stubs)
    clang_tidy(stubs, flags)
