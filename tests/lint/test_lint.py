"""The linters, over the whole tree. Each binding's own tests lint what needs its compiler."""

import pytest

from support import ROOT, SUPPORT, cores, run, tracked_files
from support.lint import clang_tidy
from support.simulator import tool_flags

OWN_C = [
    "tests/abi",
    "tests/core",
    "tests/faults",
    "tests/fuzz",
    "tests/guest",
    "tests/bench",
    "tests/bench/allocating",
    "tests/cli/programs",
    "tests/support",
    "tests/conformance/adapters",
    "tests/fortran/programs",
    "examples/c",
    "examples/first",
]
SIMULATOR_C = tracked_files("core/simulator/*.c")
CORE_C = sorted(
    {
        str(path.parent.relative_to(ROOT))
        for path in set(tracked_files("core/*/*.c")) - {*SIMULATOR_C}
    }
)


def c_files(folder):
    return [path for path in tracked_files(f"{folder}/*.c") if path.parent == ROOT / folder]


def c_flags():
    mpi = run("mpicc.openmpi", "--showme:incdirs").stdout.split()
    system = [f"-isystem{folder}" for folder in mpi]
    return [
        "-std=gnu11",
        "-D_GNU_SOURCE",
        "-Wall",
        "-Wextra",
        "-Werror",
        cores.INCLUDE,
        f"-I{ROOT}/core",
        f"-I{SUPPORT}",
        *system,
    ]


def test_clang_format():
    run("clang-format", "--dry-run", "--Werror", *tracked_files("*.c", "*.h", "*.cpp", "*.hpp"))


@pytest.mark.stress
@pytest.mark.parametrize("folder", CORE_C + OWN_C)
def test_clang_tidy(folder):
    clang_tidy(c_files(folder), c_flags())


def test_clang_tidy_on_the_cpp_header():
    clang_tidy([ROOT / "core/include/papikit.hpp"], ["-xc++", "-std=c++11", cores.INCLUDE])


@pytest.mark.stress
@pytest.mark.parametrize("path", SIMULATOR_C, ids=lambda path: path.name)
def test_the_simulator(path):
    """Valgrind's interface passes addresses as integers, and arguments that few tools need."""
    flags = [*c_flags(), *tool_flags(), "-Wno-unused-parameter"]
    exempt = "--checks=-performance-no-int-to-ptr,-misc-unused-parameters"
    clang_tidy([path], flags, exempt)
    run("gcc", *flags, "-O2", "-S", path, "-o", "/dev/null")


def test_gcc_warnings():
    """The core itself is built with warnings as errors by the tests that use sanitizers."""
    for folder in ["core/cli", "core/preload", "tests/guest", "tests/bench"]:
        for path in tracked_files(f"{folder}/*.c"):
            run("gcc", *c_flags(), "-O1", "-S", path, "-o", "/dev/null")


def test_ruff():
    run("ruff", "check", "--no-cache", cwd=ROOT)
    run("ruff", "format", "--check", "--no-cache", cwd=ROOT)


def test_mypy_on_the_generator(tmp_path):
    run("mypy", "--strict", "--cache-dir", tmp_path, ROOT / "core/spec", cwd=tmp_path)


def test_shellcheck():
    scripts = [
        "*.sh",
        "*.bash",
        "dev",
        ".ci/run",
        "scripts/guest-init",
        "core/abi/record",
        "core/abi/constants",
    ]
    run("shellcheck", "--external-sources", *tracked_files(*scripts), cwd=ROOT)
