"""Hostile machines, made for one child process. No setting of the host changes."""

import functools
import os
import re
from pathlib import Path

import pytest

from support import SUPPORT, c_program, run


def unprivileged():
    """A command prefix that drops root, keeping only the right to use the test's files."""
    if os.geteuid() != 0:
        return []
    identity = ["--reuid=65534", "--regid=65534", "--clear-groups"]
    return ["setpriv", *identity, "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]


def seccomp():
    """A command prefix under which perf_event_open gives EPERM, as in a container."""
    return [c_program(SUPPORT / "deny_perf.c")]


@functools.cache
def core_pmus():
    """libpfm's names for this CPU's PMUs; none if it does not know the CPU."""
    listing = run("papi_component_avail", check=False).stdout
    found = re.search(r"Name:\s+perf_event\s[^\n]*\n[^\n]*\n\s+PMUs supported: (.*)", listing)
    names = found[1].split(", ") if found else []
    return [name for name in names if name not in ("perf", "perf_raw")]


def unknown_cpu():
    """An environment in which libpapi does not know the CPU."""
    return {"LIBPFM_DISABLED_PMUS": ",".join(core_pmus()) or "none"}


def paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@functools.cache
def perf_counts(event, *prefix):
    """Whether `perf`, an independent witness, can count the event."""
    done = run(*prefix, "perf", "stat", "-x,", "-e", event, "true", check=False)
    return done.returncode == 0 and bool(re.search(r"^\d", done.stderr, re.MULTILINE))


def has_pmu():
    return perf_counts("instructions:u")


def libpapi_counts():
    """Whether libpapi's CPU component works here."""
    return bool(core_pmus()) and perf_counts("page-faults:u")


def mapped_presets(folder):
    """An environment in which presets run through libpapi's real code, onto page faults.

    TOT_INS is the faults, TOT_CYC twice and FP_OPS five times that, and DP_OPS 2^44 times, which
    passes 2^53 at 512 pages.
    """
    if not libpapi_counts():
        pytest.skip("libpapi's CPU component does not work here; the guest tests cover presets")
    table = Path(folder) / "presets.csv"
    faults, minor = "perf::PAGE-FAULTS", "perf::MINOR-FAULTS"
    rows = [
        *(f"CPU,{pmu}" for pmu in core_pmus()),
        f"PRESET,PAPI_TOT_INS,NOT_DERIVED,{faults}",
        f"PRESET,PAPI_TOT_CYC,DERIVED_ADD,{faults},{minor}",
        f"PRESET,PAPI_FP_OPS,DERIVED_POSTFIX,N0|4|*|N1|+|,{faults},{minor}",
        f"PRESET,PAPI_DP_OPS,DERIVED_POSTFIX,N0|4194304|*|4194304|*|,{faults}",
    ]
    table.write_text("\n".join(rows) + "\n")
    return {"PAPI_CSV_EVENT_FILE": table}
