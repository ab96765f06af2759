"""The package, built for each Python that it supports."""

import functools
import shutil
import sys

from support import BUILD, PREFIX, ROOT, built, run, skip_outside_ci

OLDEST, NEWEST = "3.9", "3.15"
FREE_THREADED = "3.14t"
BETWEEN = ["3.10", "3.11", "3.12", "3.13", "3.14"]
OWN = "own"  # the one that runs the tests

GLUE = sorted((ROOT / "bindings/python/native").glob("*.c"))


def interpreter(version):
    place = BUILD / "conda" / ("python" if version == OLDEST else f"python{version}")
    if not (place / ".complete").exists():
        skip_outside_ci(f"Python {version} comes from conda-forge, which needs micromamba")
    return place / "bin/python"


def includes(version):
    headers = interpreter(version).parents[1] / f"include/python{version}"
    return [f"-I{ROOT}/core/include", f"-I{ROOT}/bindings/python/native", "-isystem", headers]


def wrapper():
    swig = "swig", "-python", "-builtin", "-O", f"-I{ROOT}/core/include"
    return built("native_wrap.c", [], lambda out: run(*swig, "-o", out, ROOT / "swig/native.i"))


@functools.cache
def with_package(version):
    """A command that runs that Python, and its `env`. To be quick, it links the built core."""
    if version == OWN:
        return sys.executable, {}
    python = interpreter(version)

    def make(site):
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(ROOT / "bindings/python/papikit", site / "papikit")
        flags = "-shared", "-fPIC", "-Werror=implicit-function-declaration", *includes(version)
        link = PREFIX / "lib/libpapikit.so.1", "-Wl,-z,now", "-o", site / "papikit/_native.so"
        run("cc", *flags, wrapper(), *GLUE, *link)
        run(python, "-m", "compileall", "-q", site)

    return python, {"PYTHONPATH": built(f"python{version}", [], make)}
