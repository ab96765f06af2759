"""The OCaml benchmark."""

from ocaml.toolchains import program
from support import ROOT


def command() -> list:
    return [program("bench", ROOT / "tests/bench/ocaml_bench.ml")]
