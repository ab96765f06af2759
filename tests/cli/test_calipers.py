"""Programs that were written for papiex: its macros, its Fortran calls and its library's name."""

import shlex
from pathlib import Path

import pytest

from support import PREFIX, run, workload_library
from support.results import count

# Each program touches 100 pages at point 1, and 200 and then 400 in "for loop".
C = """
#include "papiex.h"
#ifdef __cplusplus
extern "C"
#endif
long workload_run(const char *name, long n);

int main(int argc, char **argv) {
    const char *label = "for loop";
    workload_run("touch", !argv);
    PAPIEX_START();
    workload_run("touch", 100);
    PAPIEX_ACCUM();
    if (argc)
        PAPIEX_STOP();
    else
        return 1;
    PAPIEX_START_ARG(PAPIEX_MAX_CALIPERS, label);
    workload_run("touch", 200);
    PAPIEX_ACCUM_ARG(PAPIEX_MAX_CALIPERS);
    workload_run("touch", 400);
    PAPIEX_STOP_ARG(PAPIEX_MAX_CALIPERS);
    return 0;
}
"""

# Valid in both source forms.
TOUCH = """
      subroutine touch(pages)
      use iso_c_binding
      integer pages
      interface
        subroutine run(name, n) bind(c, name="workload_run")
        import
        character(kind=c_char) name(*)
        integer(c_int64_t), value :: n
        end
      end interface
      call run("touch" // c_null_char, int(pages, c_int64_t))
      end
"""

PREPROCESSED = f"""
#include "papiex.h"
      program macros
      call touch(1)
      PAPIEX_START()
      call touch(100)
      PAPIEX_ACCUM()
      if (command_argument_count() == 0) PAPIEX_STOP()
      PAPIEX_START_ARG(2,"for loop")
      call touch(200)
      PAPIEX_ACCUM_ARG(2)
      call touch(400)
      PAPIEX_STOP_ARG(2)
      end
{TOUCH}"""

PLAIN = f"""
      program plain
      character(2000) padded
      character(12) longer
      padded = "for loop"
      longer = "for loop two"
      call touch(1)
      call papiex_start(1, "   ")
      call touch(100)
      call papiex_stop(1)
      call papiex_start(2, padded)
      call touch(200)
      call papiex_accum(2)
      call papiex_stop(2)
      CALL PAPIEX_START(2, longer(:8))
      call touch(400)
      CALL PAPIEX_STOP(2)
      call papiex_start(2, "for loop" // char(0))
      call papiex_stop(2)
      end
{TOUCH}"""

WITH_MACROS = [
    ("cc -std=c99 -pedantic", "app.c", C),
    ("g++", "app.cpp", C),
    ("gfortran", "app.F", PREPROCESSED),
    ("gfortran -std=f2018", "app.F90", PREPROCESSED),
]
WITHOUT_MACROS = [
    ("gfortran", "app.f", PLAIN),
    ("gfortran -fsecond-underscore", "app.f90", PLAIN),
    ("gfortran -fdefault-integer-8", "wide.f90", PLAIN),
]


def each(programs):
    names = [name for _, name, _ in programs]
    return pytest.mark.parametrize(("compiler", "name", "source"), programs, ids=names)


def config(*flags):
    return shlex.split(run("papiex-config", *flags).stdout)


def build(compiler, name, source, *flags):
    Path(name).write_text(source)
    strict = "-Wall", "-Wextra", "-Werror"
    # Without the built tree on the compiler's own paths, the flags alone must find everything.
    unaided = {"CPATH": None, "LIBRARY_PATH": None}
    run(*compiler.split(), *strict, name, *flags, workload_library(), env=unaided)


def check_calipers(stat, passes):
    result = stat("-e", "PAGE_FAULTS", "./a.out").result
    first, loop = result["regions"]
    assert [(r["name"], r["calls"]) for r in (first, loop)] == [
        ("point 1", 1),
        ("for loop", passes),
    ]
    assert 100 <= count(first) <= 103
    assert 600 <= count(loop) <= 603


@each(WITH_MACROS + WITHOUT_MACROS)
def test_calipers(compiler, name, source, stat):
    build(compiler, name, source, *config("--cflags", "--libs"))
    check_calipers(stat, 3 if source is PLAIN else 1)
    alone = run("./a.out")
    assert alone.stdout + alone.stderr == ""


@each(WITH_MACROS)
def test_no_papiex_needs_no_library(compiler, name, source):
    build(compiler, name, source, "-DNO_PAPIEX", *config("--cflags"))
    assert "papiex" not in run("nm", "a.out").stdout
    run("./a.out")


@pytest.mark.parametrize("linking", ["-Bdynamic", "-Bstatic"])
def test_linking_with_lpapiex(linking, stat):
    library = f"-L{PREFIX}/lib", f"-Wl,{linking}", "-lpapiex", "-Wl,-Bdynamic"
    needed = ["-lpapi", "-ljansson"] if linking == "-Bstatic" else []
    build("gfortran", "app.f", PLAIN, *library, *needed)
    assert ("libpapikit.so.1" in run("ldd", "a.out").stdout) == (linking == "-Bdynamic")
    check_calipers(stat, 3)


def test_fortran_meets_no_c_comment_in_the_header():
    """flang rejects one in fixed form, and `cpp -C` leaves it for any compiler."""
    seen = run("cpp", "-traditional", "-C", "-P", "-nostdinc", PREFIX / "include/papiex.h")
    assert seen.stdout.strip() == ""


def test_the_exec_prefix():
    assert config("--exec-prefix") == [str(PREFIX.resolve())]
