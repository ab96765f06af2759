"""The OCaml benchmark."""

from support import ROOT
from support.ocaml import program


def command() -> list:
    return [program("bench", ROOT / "tests/bench/ocaml_bench.ml")]
