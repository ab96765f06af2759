"""The Julia adapter: a package, so that it is compiled once and starts quickly."""

from pathlib import Path

from julia.runtime import julia, run_julia
from support import built

SLACK = 10
PROJECT = Path(__file__).with_suffix("")
LOAD = f'push!(LOAD_PATH, raw"{PROJECT}"); import Adapter'


def command():
    julia_with_one_thread = julia("--threads=1", "--gcthreads=1")
    built("julia-adapter", list(PROJECT.rglob("*.jl")), lambda _: run_julia("-O0", "-e", LOAD))
    main = f"{LOAD}; Adapter.main(ARGS)"
    return ["env", "OPENBLAS_NUM_THREADS=1", *julia_with_one_thread, "-O0", "-e", main]
