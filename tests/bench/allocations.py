"""What counting ALLOC_BYTES adds to a program that does little but allocate, in processor time."""

import shutil
import sys

from support import ROOT, built, c_program, ghc, ocaml, run

PROGRAMS = ROOT / "tests/bench/allocating"


def compiled(compiler, name, *flags):
    source = PROGRAMS / name
    return built(f"bench-{name}", [source], lambda out: run(compiler, *flags, source, "-o", out))


def under_stat(program):
    def spent(event):
        return float(run("papikit", "stat", "-e", event, program).stdout)

    return [(spent("ALLOC_BYTES"), spent("PAGE_FAULTS")) for _ in range(40)]


def by_itself(*command):
    return [tuple(map(float, line.split())) for line in run(*command).stdout.splitlines()]


def turns():
    yield "c: trees of small blocks", under_stat(c_program(PROGRAMS / "trees.c"))
    yield "c++: maps of strings", under_stat(compiled("c++", "maps.cpp", "-O2"))
    yield "fortran: short arrays", under_stat(compiled("gfortran", "rows.f90", "-O2"))
    yield "rust: maps of strings", under_stat(compiled("rustc", "maps.rs", "-O", "--edition=2021"))
    yield "python: records and JSON", by_itself(sys.executable, PROGRAMS / "records.py")
    yield "ocaml: lists", by_itself(ocaml.program("bench-lists", PROGRAMS / "lists.ml"))
    yield "haskell: lists", by_itself(ghc.program("bench-lists", PROGRAMS / "Lists.hs", "-O"))
    if shutil.which("julia"):
        yield "julia: short arrays", by_itself("julia", "--startup-file=no", PROGRAMS / "arrays.jl")


def rows():
    """The arguments of main.show() for each row, from the pair of turns with the median ratio."""
    for name, pairs in turns():
        ours, theirs = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
        yield name, ours, theirs, "ms", ours / theirs, 1.1
