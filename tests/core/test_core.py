"""Runs each TEST of the C files beside this one, in a process of its own, in each build."""

import functools
import re
import shutil
from pathlib import Path

import pytest

from support import C_FLAGS, LONG_STRESS, PREFIX, built, c_program, cores, machines, run

SOURCES = sorted(Path(__file__).parent.glob("*.c"))
# A sanitizer's own locks do not survive such forks, and it makes system calls of its own.
UNSANITIZED = [
    "forks_while_threads_initialise_start_and_stop",
    "a_read_allocates_nothing_and_only_reads",
]
# Hundreds of threads take a sanitizer seconds, and smaller cases run the same code.
UNSANITIZED += [
    "a_crowd_inside_regions_leaves_the_program_descriptors",
    "a_crowd_inside_sets_of_perf_leaves_the_program_descriptors",
    "hotspots_of_the_process_make_do_with_few_descriptors",
    "three_hundred_equal_threads_show_no_outlier",
]
# libdw's memory is leaked on purpose, since freeing it would close a file of the program's.
UNSANITIZED += ["hotspots_keep_their_samples_when_the_program_closes_descriptors"]
# A sanitizer has descriptors and signal handlers of its own.
UNSANITIZED += [
    "hotspots_end_safely_while_a_closed_event_signals",
    "hotspots_do_not_kill_a_program_that_execs_or_resets_its_handlers",
    "hotspots_leave_no_signal_pending",
]
UNSANITIZED += ["small_stack"]  # Their frames and thread-local storage are many times ours.
if not LONG_STRESS:
    UNSANITIZED += ["regions_at_their_limits_are_saved_and_loaded_whole"]
NEEDS_LIBPAPI = [
    name
    for source in SOURCES
    for name in re.findall(r"^TEST\((\w+)\) {\n +need_libpapi", source.read_text(), re.MULTILINE)
]
# What a build cannot run, by case or by file.
LEFT_OUT = {
    "installed": [],
    "asan": UNSANITIZED,
    # Debian's libpapi is made to work on any host, so this is what tests a host where it does not.
    "asan-unknown-cpu": [*UNSANITIZED, *NEEDS_LIBPAPI],
    "tsan": [
        *UNSANITIZED,
        "wide_scopes_with_no_permission",  # It has a thread of its own.
        "three_quarters_and_one_quarter",  # It holds signals back.
        "overflows_reach_the_callback_and_a_full_buffer_counts_its_losses",
    ],
    "libpapi-7.2": ["components", "a_disabled_component_says_why"],  # It has only perf_event.
}
CASES = [
    pytest.param(build, name, marks=[pytest.mark.stress] if source.stem == "stress" else [])
    for build, left_out in LEFT_OUT.items()
    for source in SOURCES
    for name in re.findall(r"^TEST\((\w+)\)", source.read_text(), re.MULTILINE)
    if name not in left_out and source.stem not in left_out
]


@functools.cache
def suite(build):
    """The test program's command, and its environment."""
    if build == "asan-unknown-cpu":
        command, env = suite("asan")
        return command, {**env, **machines.unknown_cpu(), "LIBPAPI_OBSTACLE": "the CPU is hidden"}
    prefix, env, library, papi = [], {}, PREFIX / "lib", None
    if build in cores.SANITIZERS:
        flags = [*cores.SANITIZERS[build], cores.sanitized_core(build)]
        flags += ["-DSLACK=60" if build == "asan" else "-DSLACK=150"]
        flags += cores.LIBRARIES
        prefix = cores.FIXED_ADDRESSES
        env |= cores.SANITIZER_ENV if build == "asan" else {"TSAN_OPTIONS": "halt_on_error=1"}
    elif build == "libpapi-7.2":
        papi, library = cores.newer_libpapi(), cores.core_on_newer_libpapi()
        flags = [f"-I{papi}/include", library / "libpapikit.so.1", papi / "lib/libpapi.so"]
        env = {"LD_LIBRARY_PATH": f"{library}:{papi}/lib"}
    else:
        flags = ["-lpapikit", "-lpapi"]

    def make(out):
        run("cc", *C_FLAGS, *SOURCES, *flags, "-Wl,-z,now", "-o", out)
        shutil.copy(library / "libpapikit.so.1", f"{out}-other-core.so")

    program = built(f"core-tests-{build}", SOURCES, make)
    env["OTHER_CORE"] = f"{program}-other-core.so"
    env["SUBJECT"] = c_program("tests/cli/programs/subject.c", "-fopenmp")
    env |= machines.libpapi_verdict(papi)
    return [*prefix, program], env


@pytest.mark.parametrize(("build", "case"), CASES)
def test_case(build, case, tmp_path):
    command, env = suite(build)
    done = run(*command, case, env=env, cwd=tmp_path, check=False)
    if done.returncode == 77:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "case", ["raw_libpapi_keeps_its_one_running_set", "the_default_domain_nests_with_user_by_name"]
)
def test_a_core_that_lacks_a_source_fails_instead_of_skipping(case, tmp_path):
    machines.need_libpapi()
    command, env = suite("installed")
    done = run(*command, case, env={**env, "PAPIKIT_SOURCES": "rusage"}, cwd=tmp_path, check=False)
    assert done.returncode == 1, done.stderr
