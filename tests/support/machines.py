"""What this machine can count, and hostile machines made for one child process.

The answers come from `perf` and libpapi's own tools, never from papikit, so that a broken papikit
fails its tests and cannot skip them. No setting of the host changes. A `libpapi` argument is the
prefix of an installation; None is Debian's.
"""

import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from support import SUPPORT, c_program, run

# An environment in which no hardware event counts, on any machine.
NO_COUNTERS = {"PAPIKIT_SOURCES": "rusage"}


def unprivileged():
    """A command prefix that drops root, keeping only the right to use the test's files."""
    if os.geteuid() != 0:
        return []
    identity = ["--reuid=65534", "--regid=65534", "--clear-groups"]
    return ["setpriv", *identity, "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]


def seccomp():
    """A command prefix under which perf_event_open gives EPERM, as in a container."""
    return [c_program(SUPPORT / "deny_perf.c")]


class CpuComponent(NamedTuple):
    pmus: list  # libpfm's names for this CPU's PMUs; none if the component is disabled
    disabled_reason: str


@functools.cache
def cpu_component(libpapi=None, **env):
    """What a libpapi says of its perf_event component. Each brings its own libpfm."""
    tool = libpapi / "bin/papi_component_avail" if libpapi else "papi_component_avail"
    listing = run(tool, env=env).stdout
    if disabled := re.search(r"Name:\s+perf_event\s.*\n.*Disabled: (.*)", listing):
        return CpuComponent([], disabled[1])
    active = re.search(r"Name:\s+perf_event\s.*\n.*\n\s+PMUs supported: (.*)", listing)
    assert active, f"{tool} shows perf_event neither as active nor as disabled:\n{listing}"
    names = [name for name in active[1].split(", ") if name not in ("perf", "perf_raw")]
    return CpuComponent(names or ["perf_raw"], "")  # See libpfm_shim.c.


def unknown_cpu(libpapi=None):
    """An environment in which libpapi does not know the CPU."""
    hidden_already = os.environ.get("LIBPFM_DISABLED_PMUS", "")
    hidden = filter(None, [hidden_already, *cpu_component(libpapi).pmus])
    return {"LIBPFM_DISABLED_PMUS": ",".join(hidden)}


def paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@functools.cache
def perf_counts(event, *prefix):
    """Whether `perf`, an independent witness, can count the event."""
    done = run(*prefix, "perf", "stat", "-x,", "-e", event, "true", check=False)
    return done.returncode == 0 and bool(re.search(r"^\d", done.stderr, re.MULTILINE))


def has_pmu():
    return perf_counts("instructions:u")


def libpapi_obstacle(libpapi=None):
    """Why libpapi's CPU component cannot count here; "" if it can."""
    if not perf_counts("page-faults:u"):
        return "perf_event_open is denied here"
    reason = cpu_component(libpapi).disabled_reason
    return reason and f"libpapi's CPU component is disabled here: {reason}"


def libpapi_counts(libpapi=None):
    return not libpapi_obstacle(libpapi)


def libpapi_verdict(libpapi=None):
    """An environment that passes libpapi_obstacle() on to a test program in another language."""
    return {"LIBPAPI_OBSTACLE": libpapi_obstacle(libpapi)}


def need_libpapi(libpapi=None):
    if obstacle := libpapi_obstacle(libpapi):
        pytest.skip(obstacle)


def mapped_presets(folder, libpapi=None):
    """An environment in which presets run through libpapi's real code, onto page faults.

    TOT_INS is the faults, TOT_CYC twice and FP_OPS five times that, and DP_OPS 2^44 times, which
    passes 2^53 at 512 pages.
    """
    need_libpapi(libpapi)
    table = Path(folder) / "presets.csv"
    faults, minor = "perf::PAGE-FAULTS", "perf::MINOR-FAULTS"
    rows = [
        *(f"CPU,{pmu}" for pmu in cpu_component(libpapi).pmus),
        f"PRESET,PAPI_TOT_INS,NOT_DERIVED,{faults}",
        f"PRESET,PAPI_TOT_CYC,DERIVED_ADD,{faults},{minor}",
        f"PRESET,PAPI_FP_OPS,DERIVED_POSTFIX,N0|4|*|N1|+|,{faults},{minor}",
        f"PRESET,PAPI_DP_OPS,DERIVED_POSTFIX,N0|4194304|*|4194304|*|,{faults}",
    ]
    table.write_text("\n".join(rows) + "\n")
    return {"PAPI_CSV_EVENT_FILE": table}
