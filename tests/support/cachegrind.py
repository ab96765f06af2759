"""Valgrind's own cachegrind, as an oracle and a rival for the simulator."""

import shutil
from pathlib import Path

from support import run

GEOMETRY = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]


def valgrind():
    """Debian's `valgrind` is a script that changes the program's environment."""
    return shutil.which("valgrind.bin") or "valgrind"


def command(output, models):
    switch = "yes" if models else "no"
    flags = [f"--cache-sim={switch}", f"--branch-sim={switch}", f"--cachegrind-out-file={output}"]
    return [valgrind(), "-q", "--tool=cachegrind", *GEOMETRY, *flags]


def totals(output):
    lines = Path(output).read_text().splitlines()
    names, counts = (
        next(line.split()[1:] for line in lines if line.startswith(key))
        for key in ("events:", "summary:")
    )
    return dict(zip(names, map(int, counts)))


def counts(*program, **options):
    """Without chasing, cachegrind counts only the instructions that ran."""
    run(*command("cachegrind.out", True), "--vex-guest-chase=no", *program, **options)
    return totals("cachegrind.out")
