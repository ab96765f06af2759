"""libpapi's own test programs, from Debian's papi-examples, built by their own Makefiles."""

import shutil
from pathlib import Path

from support import built, run, skip_outside_ci
from support.cores import newer_libpapi

EXAMPLES = Path("/usr/share/doc/papi-examples/examples")
QUICK_VALIDATION = [
    "papi_l1_dca",
    "papi_br_cn",
    "papi_br_ins",
    "papi_br_ntk",
    "papi_br_tkn",
    "papi_br_ucn",
]


def installed_examples():
    if not EXAMPLES.exists():
        skip_outside_ci("libpapi's test programs come from Debian's papi-examples")
    return EXAMPLES


def examples_folder(libpapi):
    """A copy of the examples, with their helper library built."""

    def make(folder):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(installed_examples(), folder)
        helpers = folder / "testlib"
        sources = ["test_utils.c", "do_loops.c", "clockcore.c"]
        # Optimising would remove the arithmetic that they are there to do.
        run("cc", "-O0", "-I.", *flags_for(libpapi), "-c", *sources, cwd=helpers)
        run("ar", "rcs", "libtestlib.a", "test_utils.o", cwd=helpers)
        make_work = "make", "-C", folder / "validation_tests", *settings_for(libpapi)
        run(*make_work, "flops_testcode.o", "instructions_testcode.o", "busy_work.o")
        # Its estimate of stores is for scalar code, and GCC 12 vectorises at -O2.
        run(*make_work, "matrix_multiply.o", "OPTFLAGS=-fno-tree-vectorize")

    return built(f"papi-examples-{libpapi}", [], make)


def flags_for(libpapi):
    if libpapi == "installed":
        return []
    prefix = newer_libpapi()
    return [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]


def settings_for(libpapi):
    """Debian's Makefiles lack these, or name files that it does not install."""
    return [
        " ".join(["CC=cc", *flags_for(libpapi)]),
        "INCLUDE=-I. -I../testlib -I../validation_tests",
        "testlibdir=../testlib",
        "DOLOOPS=../testlib/do_loops.o",
        "CLOCKCORE=../testlib/clockcore.o",
        "TESTFLOPS=../validation_tests/flops_testcode.o",
        "TESTINS=../validation_tests/instructions_testcode.o",
        "TESTCYCLES=../validation_tests/busy_work.o",
        "PAPILIB=",
        "LDFLAGS=-Wl,-z,now -lpapi -lm",
    ]


def papi_example(name, libpapi="installed"):
    """Builds one such as "ctests/zero", against the "installed" or the "newer" libpapi."""
    top = examples_folder(libpapi)
    program = top / name
    run("flock", top, "make", "-C", program.parent, program.name, *settings_for(libpapi))
    return program


def verdict_of(done):
    """A program that skips exits with 0 too."""
    if done.returncode != 0 or "FAILED" in done.stdout:
        return "failed"
    return "skipped" if "SKIPPED" in done.stdout else "passed" if "PASSED" in done.stdout else None
