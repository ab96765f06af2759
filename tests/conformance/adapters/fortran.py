"""The Fortran adapter."""

from pathlib import Path

from conformance.driver import table
from fortran.compiling import empty_folder, program
from support import ROOT, built

SLACK = 2  # The adapter reads and prints through libgfortran while sets run.
SOURCES = Path(__file__).with_suffix("")


def list_constants(folder):
    """Statements that name each of the module's constants, since Fortran cannot enumerate them."""
    empty_folder(folder)
    for kind in ("events", "statuses"):
        names = [row[1] for row in table(f"{kind}.tsv")]
        lines = [f'call visit("{name}", PAPIKIT_{name})\n' for name in names]
        (folder / f"{kind}.inc").write_text("".join(lines))


def command():
    lists = built("fortran-constants", list(ROOT.glob("core/spec/*.tsv")), list_constants)
    parts = "system", "replies", "commands", "main"
    sources = [SOURCES / f"{part}.f90" for part in parts]
    return [program("adapter", sources, f"-I{lists}", "-pthread", "-ldl", "-Wl,-z,now")]
