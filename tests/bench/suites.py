"""The wall time of `papikit bench`, beside a suite's usual native run."""

import shutil
import tempfile
import time
from pathlib import Path

from support import BUILD, ROOT, run

SUITES = ROOT / "tests/cli/programs/harnesses"
CACHES = {
    "GOCACHE": BUILD / "go/cache",
    "GOFLAGS": "-buildvcs=false",
    "GOPROXY": "off",
    "CARGO_TARGET_DIR": BUILD / "tests/cargo",
}

# Each has its folder, the command that builds it, and one that runs a single benchmark, since
# starting weighs most there.
HARNESSES = {
    "Google Benchmark": (".", "c++ -O1 google.cc -lbenchmark", "./a.out --benchmark_filter=base"),
    "Go": ("go", "go test -vet=off -c -o suite", "./suite -test.bench=Turn/base"),
    "Rust's criterion": ("rust", "cargo bench --no-run", "cargo bench --bench=turns base"),
    "Haskell's criterion": (".", "ghc -O -DHARNESS=Criterion.Main Turns.hs", "./Turns turn/base"),
    "tasty-bench": (".", "ghc -O -DHARNESS=Test.Tasty.Bench Turns.hs", "./Turns -p turn.base"),
}


def seconds(command, folder):
    began = time.perf_counter()
    run(*command.split(), cwd=folder, env=CACHES)
    return time.perf_counter() - began


def rows():
    """The arguments of main.show() for each harness that is installed."""
    for name, (place, build, command) in HARNESSES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(SUITES / place, Path(scratch) / "suite")
            if run("sh", "-c", build, cwd=folder, env=CACHES, check=False).returncode != 0:
                print(f"No row for {name}: `{build}` failed")
                continue
            ours, native = seconds(f"papikit bench {command}", folder), seconds(command, folder)
            yield f"{name}: one benchmark", ours, native, "s", ours / native, 2
