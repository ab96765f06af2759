"""The manual's console blocks print what they show, apart from their figures."""

import re

import pytest

from support import ROOT, machines, run
from support.pytests import OUTSIDE_A_TEST

GUIDES = "docs/guides"
QUICK = [f"{GUIDES}/{name}.md" for name in ("ci", "hotspots", "libpapi")]
SLOW = ["README.md"] + [
    f"{GUIDES}/{name}.md"
    for name in ("commands", "harnesses", "install", "mpi", "pytest", "regions")
]
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def shape(line):
    """A line's words, less what differs between runs and machines. A zero or a sign stays."""
    line = re.sub(r"[0.]*[1-9][\d,.]*( (ns|us|ms|s|usec)\b)?", "N", line.partition("  #")[0])
    return re.sub(r"\b(papi|perf|rusage) +(user|all)\b", "native", line).split()


def run_page(page, folder, *prefix):
    """Returns the lines that the page shows, and those that its commands print."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, code in re.findall(r"`(\w+\.\w+)`:\n\n```\w+\n(.*?)^```", text, re.M | re.S):
        (folder / name).write_text(code)
    (folder / "examples").symlink_to(ROOT / "examples")
    lines = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S)).splitlines()
    script = "\n".join(["exec 2>&1", *(line[2:] for line in lines if line.startswith("$ "))])
    env = {**OUTSIDE_A_TEST, **LOCAL_MPI}
    done = run(*prefix, "sh", "-c", script, cwd=folder, env=env, check=False)
    return [line for line in lines if line[:2] not in ("$ ", "..")], done.stdout.splitlines()


@pytest.mark.parametrize("page", QUICK + [pytest.param(p, marks=pytest.mark.long) for p in SLOW])
def test_page(page, tmp_path):
    shown, printed = run_page(page, tmp_path, *machines.seccomp())
    assert shown
    remaining = map(shape, printed)
    for line in shown:
        assert shape(line) in remaining, "\n".join([line, "is not next in:", *printed])
