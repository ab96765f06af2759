"""Building Fortran programs against the installed module."""

import shutil
from pathlib import Path

from support import ROOT, built, run

STRICT = ["-std=f2018", "-pedantic", "-Wall", "-Wextra", "-Werror", "-ffree-line-length-100"]


def module_source():
    return Path(run("pkg-config", "--variable=fortran_source", "papikit").stdout.strip())


def empty_folder(path):
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    return path


def module():
    """A folder with papikit.o and its .mod files, compiled without OpenMP as a library would be."""

    def compile_module(folder):
        run("gfortran", *STRICT, "-O2", "-c", module_source(), cwd=empty_folder(folder))

    return built("fortran-module", [], compile_module)


def program(name, sources, *flags, compiler="gfortran"):
    """Compile the sources, in order, with warnings as errors. Returns the program's path."""
    sources, compiled = [ROOT / source for source in sources], module()

    def link(folder):
        papikit = f"-I{compiled}", compiled / "papikit.o", "-lpapikit"
        command = compiler, *STRICT, "-O1", *sources, *papikit, *flags, "-o", name
        run(*command, cwd=empty_folder(folder))

    return built(f"fortran-{name}", sources, link) / name
