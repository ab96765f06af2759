"""The OCaml adapter."""

from support import ROOT
from support.ocaml import program

SLACK = 5


def command() -> list:
    return [program("adapter", ROOT / "tests/conformance/adapters/ocaml_adapter.ml")]
