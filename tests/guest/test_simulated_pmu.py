"""The simulator's PMU on arm64, where libpapi knows no such CPU and the kernel forbids counting."""

import re
import shutil

import pytest

from support import ROOT, run
from support.papi_examples import QUICK_VALIDATION, installed_examples

SIMULATE = "papikit stat --simulate -w -e TOT_INS"
FORBID = "echo 3 >/proc/sys/kernel/perf_event_paranoid"


def in_guest(sources, *steps):
    added = [word for source in sources for word in ("--with", source)]
    shell = ROOT / "tests/guest/shell.c"
    return run(ROOT / "dev", "guest", "--cpu", "cortex-a72", *added, shell, " && ".join(steps))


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


# Each with the files that it is linked with. Others take minutes here, or size their work by the
# caches, which libpapi cannot learn in the guest.
EXAMPLES = {
    **dict.fromkeys(QUICK_VALIDATION, ("branches_testcode", "cache_testcode", "display_error")),
    "zero_named": ["do_loops"],
    "forkexec": [],
    "max_multiplex": [],
}


@pytest.mark.long
def test_libpapis_own_programs(tmp_path):
    for folder in ("testlib", "validation_tests", "ctests"):
        shutil.copytree(installed_examples() / folder, tmp_path, dirs_exist_ok=True)
    sources = [
        ",".join(f"{tmp_path}/{part}.c" for part in (name, "test_utils", *others))
        for name, others in EXAMPLES.items()
    ]
    steps = [f"{SIMULATE} /bin/{name} TESTS_QUIET" for name in EXAMPLES]
    tutorial = ROOT / "examples/first/libpapi.c"
    printed = in_guest([*sources, tutorial], FORBID, *steps, f"{SIMULATE} /bin/libpapi").stdout
    assert printed.count("PASSED") == len(EXAMPLES)
    assert 100 < int(re.search(r"TOT_CYC (\d+)", printed)[1]) < 1e6
