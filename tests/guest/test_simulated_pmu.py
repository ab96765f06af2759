"""The simulator's PMU on arm64, where libpapi knows no such CPU and the kernel forbids counting."""

import re
import shutil

import pytest

from support import ROOT, run
from support.papi_examples import QUICK_VALIDATION, installed_examples, verdict_of

SIMULATE = "papikit stat --simulate -w -e TOT_INS"
FORBID = "echo 3 >/proc/sys/kernel/perf_event_paranoid"


def in_guest(sources, *steps, check=True):
    added = [word for source in sources for word in ("--with", source)]
    shell = ROOT / "tests/guest/shell.c"
    return run(
        ROOT / "dev", "guest", "--cpu", "cortex-a72", *added, shell, " && ".join(steps), check=check
    )


@pytest.mark.long
def test_raw_calls_and_libpapi():
    scenes = "switching formats groups software inheritance at_exec traced descriptors overflow"
    in_guest(
        [ROOT / f"tests/cli/programs/{name}.c" for name in ("own_counters", "libpapi_client")],
        f"{SIMULATE} /bin/own_counters {scenes} readv_and_poll refusals",
        f"{SIMULATE} libpapi_client own-sources",
        FORBID,
        f"{SIMULATE} libpapi_client",
    )


@pytest.mark.long
def test_the_tutorial():
    printed = in_guest([ROOT / "examples/first/libpapi.c"], FORBID, f"{SIMULATE} /bin/libpapi")
    assert 100 < int(re.search(r"TOT_CYC (\d+)", printed.stdout)[1]) < 1e6


# libpapi's own programs. Two of its 25 validation programs are left out:
# - papi_hw_int skips, as the simulator has no interrupts.
# - flops_validation wants the loop with fewer cache misses to take less real time, and the
#   emulator has no caches.
UNCHANGED = f"""{" ".join(QUICK_VALIDATION)} cycles_validation papi_l2_dca papi_l2_dcr papi_l2_dcw
    papi_ld_ins papi_ref_cyc papi_sr_ins papi_tot_ins
    exec exec2 fork fork2 forkexec forkexec2 forkexec3 forkexec4 max_multiplex"""
# These run with the sizes below, as the emulator is slow.
SHRUNK = """fp_validation_hl papi_br_msp papi_br_prc papi_dp_ops papi_fp_ops papi_l1_dcm papi_l2_dcm
    papi_sp_ops papi_tot_cyc
    attach_validate inherit kufrin locks_pthreads multiattach multiplex1 multiplex1_pthreads
    multiplex2 overflow overflow2 overflow3_pthreads overflow_allcounters overflow_force_software
    overflow_index overflow_one_and_read overflow_pthreads overflow_single_event overflow_twoevents
    profile profile_twoevents pthread_hl pthrtough pthrtough2 reset_multiplex serial_hl sprofile
    thrspecific zero_attach zero_fork zero_named zero_pthreads"""
OPTIONS = {"papi_ref_cyc": "--clock TOT_CYC"}  # It compares its cycles with the real time.
SIZES = {
    "ROWS": 100,
    "COLUMNS": 100,
    "MATRIX_SIZE": 64,
    "NUM_RUNS": 2,
    "num_runs": 2,
    "NUM_FLOPS": 100_000,
    "NUM_READS": 400,
    "NUM_ITERS": 10_000,
    "THRESHOLD": 10_000,
    "NUM_WORK_SECONDS": 0,
    "NITER": 20,
    "APPR_TOTAL_ITER": 10_000,
}
# The files that the Makefiles name by a variable.
HELPERS = {
    "TESTLIB": "test_utils",
    "DOLOOPS": "do_loops",
    "TESTINS": "instructions_testcode",
}


def sources_of(name, folder, sizes):
    """Copies the examples, and gives the program's files as `./dev guest --with` takes them."""
    rules = ""
    for part in ("testlib", "validation_tests", "ctests"):
        shutil.copytree(installed_examples() / part, folder, dirs_exist_ok=True)
        rules += (folder / "Makefile").read_text()
    needs = re.search(rf"^{name}:(.*)", rules, re.M)[1]
    stems = re.findall(r"([\w-]+)\.[co]\b", needs) + [HELPERS[v] for v in HELPERS if v in needs]
    files = [folder / f"{stem}.c" for stem in stems]
    for file in [*files, folder / "do_loops.h"]:
        text = file.read_text()
        for constant, size in sizes.items():
            text = re.sub(rf"(#define {constant}\s+|int {constant}=)\d+", rf"\g<1>{size}", text)
        file.write_text(text)
    # Optimising would remove do_loops' arithmetic. The estimates of loads are for scalar code.
    return ",".join([*map(str, files), "-O0" if "do_loops" in stems else "-fno-tree-vectorize"])


def describe_caches():
    """Steps that give sysfs the simulator's caches. The guest's have no size."""
    cpu = "/sys/devices/system/cpu/cpu0"
    yield f"mount -t tmpfs none {cpu}"
    caches = (1, "Data", 32), (1, "Instruction", 32), (2, "Unified", 256)
    for index, (level, kind, kib) in enumerate(caches):
        yield f"mkdir -p {cpu}/cache/index{index} && cd {cpu}/cache/index{index}"
        # libpapi 7.0 knows no type that ends in a newline, as the kernel's do.
        yield f"printf {kind} >type && echo {level} >level && echo {kib}K >size"
        yield "echo 64 >coherency_line_size && echo 8 >ways_of_associativity"
        yield f"echo {kib * 1024 // 64 // 8} >number_of_sets"


@pytest.mark.long
@pytest.mark.parametrize("name", UNCHANGED.split() + SHRUNK.split())
def test_libpapis_own_programs(name, tmp_path):
    sources = sources_of(name, tmp_path, SIZES if name in SHRUNK.split() else {})
    steps = *describe_caches(), FORBID, "cd /tmp", f"{SIMULATE} {OPTIONS.get(name, '')} /bin/{name}"
    done = in_guest([sources], *steps, check=False)
    assert verdict_of(done) == "passed", done.stdout[-2000:] + done.stderr[-2000:]
