"""The Haskell benchmark: the program in the folder of the same name."""

from __future__ import annotations

from pathlib import Path

from support import ghc


def command() -> list[Path]:
    return [ghc.program("bench", Path(__file__).with_suffix("") / "Main.hs", "-O")]
