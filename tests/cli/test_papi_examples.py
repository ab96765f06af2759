"""Programs that we did not write count under the simulator, unchanged."""

import json
import platform
import sys

import pytest

from support import c_program, run
from support.papi_examples import QUICK_VALIDATION, flags_for, papi_example, verdict_of

IS_X86 = platform.machine() == "x86_64"
LIBPAPIS = ["installed", "newer"]

# These size their work by the caches, which libpapi learns from CPUID.
QUICK_ON_X86 = "papi_l2_dca papi_l2_dcr papi_l2_dcw"
SLOW_VALIDATION = """cycles_validation flops_validation fp_validation_hl papi_br_msp papi_br_prc
    papi_dp_ops papi_fp_ops papi_hw_int papi_l1_dcm papi_l2_dcm papi_ld_ins papi_ref_cyc
    papi_sp_ops papi_sr_ins papi_tot_cyc papi_tot_ins"""
# Every program of the Makefile's `all`, but for two that only serve others.
CTESTS = """all_events all_native_events attach2 attach3 attach_cpu attach_cpu_sys_validate
    attach_cpu_validate attach_validate branches byte_profile calibrate case1 case2 child_overflow
    clockres_pthreads cmpinfo code2name data_range derived describe destroy disable_component
    dmem_info earprofile eventname exec exec2 exec_overflow exeinfo failed_events first fork fork2
    fork_overflow forkexec forkexec2 forkexec3 forkexec4 get_event_component hwinfo inherit
    johnmay2 krentel_pthreads kufrin locks_pthreads low-level max_multiplex memory mendes-alt
    multiattach multiattach2 multiplex1 multiplex1_pthreads multiplex2 multiplex3_pthreads omp_hl
    omptough overflow overflow2 overflow3_pthreads overflow_allcounters overflow_force_software
    overflow_index overflow_one_and_read overflow_pthreads overflow_single_event
    overflow_twoevents p4_lst_ins profile profile_force_software profile_pthreads
    profile_twoevents pthread_hl pthrtough pthrtough2 realtime remove_events reset
    reset_multiplex sdsc-mpx sdsc2-mpx sdsc2-mpx-noreset sdsc4-mpx second serial_hl
    serial_hl_ll_comb shlib sprofile system_child_overflow system_overflow tenth thrspecific
    timer_overflow version virttime zero zero_attach zero_flip zero_fork zero_named zero_omp
    zero_pthreads zero_shmem zero_smp"""

ARGUMENTS = {"timer_overflow": [1]}  # the seconds of each of 21 sleeps, in place of 100

# Those that do not pass, and why.
SKIPS = {
    "papi_hw_int": "the simulator has no interrupts",
    "serial_hl_ll_comb": "it needs libpapi's appio component",
    "derived": "each preset has a code of its own, so libpapi derives none",
    "earprofile": "it is for Itanium",
    "data_range": "it is for Itanium",
    "p4_lst_ins": "it is for the Pentium 4",
    "zero_shmem": "it needs OpenSHMEM",
    **dict.fromkeys(
        ["attach_cpu", "attach_cpu_validate", "attach_cpu_sys_validate"],
        "the simulator counts threads, not processors",
    ),
}
SKIPS_ON_NEWER = {
    "zero_fork": "a second PAPI_library_init in libpapi 7.2 gives each preset's name a wrong code",
}
FAILS = {
    "papi_ref_cyc": "it compares simulated cycles with the real time, unless --clock is given",
    "second": "it counts kernel mode alone",
    "shlib": "it needs encrypt(), which libcrypt no longer has",
}
BY_THE_WALL_CLOCK = "it wants the same rate of overflows in each real second"
MAY_FAIL = dict.fromkeys(
    [
        "fork_overflow",
        "exec_overflow",
        "child_overflow",
        "system_overflow",
        "system_child_overflow",
    ],
    BY_THE_WALL_CLOCK,
)


def check(folder, name, libpapi):
    program = papi_example(f"{folder}/{name}", libpapi)
    command = (
        "papikit",
        "stat",
        "--simulate",
        "-e",
        "TOT_INS",
        f"./{name}",
        *ARGUMENTS.get(name, []),
    )
    done = run(*command, cwd=program.parent, env={"OMP_NUM_THREADS": 2}, check=False, timeout=1800)
    if verdict_of(done) == "failed" and name in MAY_FAIL:
        pytest.xfail(MAY_FAIL[name])
    skips = name in SKIPS or (libpapi == "newer" and name in SKIPS_ON_NEWER)
    expected = "skipped" if skips else "failed" if name in FAILS else "passed"
    assert verdict_of(done) == expected, done.stdout[-2000:] + done.stderr[-2000:]


@pytest.mark.parametrize("name", QUICK_VALIDATION + QUICK_ON_X86.split() * IS_X86)
def test_quick_validation(name):
    check("validation_tests", name, "installed")


def test_quick_validation_on_the_newer_libpapi():
    check("validation_tests", "papi_l1_dca", "newer")


def test_the_tutorial_on_the_newer_libpapi():
    program = c_program("examples/first/libpapi.c", *flags_for("newer"), "-lpapi")
    printed = run("papikit", "stat", "-w", "--simulate", program).stdout
    assert 100 < int(printed.split("TOT_CYC")[1]) < 1e6


@pytest.mark.long
@pytest.mark.timeout(2000)
@pytest.mark.parametrize("libpapi", LIBPAPIS)
@pytest.mark.parametrize("name", QUICK_VALIDATION + f"{QUICK_ON_X86} {SLOW_VALIDATION}".split())
def test_all_validation(name, libpapi):
    check("validation_tests", name, libpapi)


@pytest.mark.long
def test_reference_cycles_match_the_counting_clock():
    program = papi_example("validation_tests/papi_ref_cyc")
    assert (
        verdict_of(run("papikit", "stat", "--simulate", "--clock", "TOT_CYC", program)) == "passed"
    )


@pytest.mark.long
@pytest.mark.timeout(2000)
@pytest.mark.parametrize("libpapi", LIBPAPIS)
@pytest.mark.parametrize("name", CTESTS.split())
def test_ctests(name, libpapi):
    for helper in "attach_target", "burn", "child_overflow":  # Some start these.
        papi_example(f"ctests/{helper}", libpapi)
    check("ctests", name, libpapi)


PYPAPI = """
import papikit
from pypapi import events, papi_low

def work():
    total = 0.0
    for _ in range(20_000):
        total += 1.5

papi_low.library_init()
theirs = papi_low.create_eventset()
papi_low.add_events(theirs, [events.PAPI_TOT_INS, events.PAPI_DP_OPS])
with papikit.EventSet(["TOT_INS", "DP_OPS"]) as ours:
    ours.start()
    papi_low.start(theirs)
    work()
    counts = papi_low.stop(theirs)
    print([counts, list(ours.stop())])
"""


@pytest.mark.skipif(not IS_X86, reason="pypapi's wheel is for x86-64")
def test_pypapi_agrees_with_papikit():
    done = run("papikit", "stat", "--simulate", "-e", "TOT_INS", sys.executable, "-c", PYPAPI)
    (instructions, operations), ours = json.loads(done.stdout)
    assert operations == ours[1] == 20_000
    assert 0.95 * ours[0] < instructions < ours[0]
