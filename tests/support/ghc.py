"""Compiling Haskell programs against the built binding, as a user's plain `ghc` would."""

from __future__ import annotations

from pathlib import Path

from support import BUILD, ROOT, built, run, workload_library

WARNINGS = ["-Wall", "-Wcompat", "-Werror"]
HERE = ROOT / "tests/haskell"


def program(name: str, main: Path, *flags: str | Path, objects: str | None = None) -> Path:
    """Build `main` with the modules beside it. Programs that only link differently may name the
    same `objects`, which are then compiled once."""
    folder = BUILD / "tests" / f"haskell-{objects or name}.objects"
    sources = [*main.parent.glob("*.hs"), HERE / "spec/Work.hs"]
    command = ["ghc", *WARNINGS, f"-i{main.parent}", "-outputdir", folder, main, *flags]

    def make(target: Path) -> None:
        # GHC does not notice that the C code inside a package has changed.
        target.unlink(missing_ok=True)
        run("flock", f"{folder}.lock", *command, "-o", target)

    return built(f"haskell-{name}", sources, make)


def with_workloads() -> list[str | Path]:
    """The flags that give a program the module Work."""
    return [f"-i{HERE / 'spec'}", f"-optl{workload_library()}"]
