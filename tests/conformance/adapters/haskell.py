"""The Haskell adapter: the program in the folder of the same name."""

from __future__ import annotations

import re
from pathlib import Path

from support import ROOT, built, ghc

SLACK = 4
FOLDER = Path(__file__).with_suffix("")


def constants_module(target: Path) -> None:
    """Pair each name of the C enum with the Haskell constant that should stand for it."""
    names = re.findall(r"PAPIKIT_(\w+) = ", (ROOT / "core/include/papikit_event.h").read_text())
    pairs = ", ".join(f'("{name}", papi_{name.lower()})' for name in names)
    target.write_text(
        "module Constants (constants) where\nimport System.PAPI\n"
        f"constants :: [(String, Event)]\nconstants = [{pairs}]\n"
    )


def command() -> list[Path]:
    constants = built("haskell-constants/Constants.hs", [Path(__file__)], constants_module)
    flags = [f"-i{constants.parent}", "-threaded", "-with-rtsopts=-A4m -I0"]
    return [ghc.program("adapter", FOLDER / "Main.hs", *flags)]
