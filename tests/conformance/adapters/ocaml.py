"""The OCaml adapter."""

from ocaml.toolchains import program
from support import ROOT

SLACK = 10


def command() -> list:
    return [program("adapter", ROOT / "tests/conformance/adapters/ocaml_adapter.ml")]
