"""Made-up PMUs, described in a folder that one command sees in place of the kernel's.

Each command gets a mount namespace of its own, so nothing changes on the host.
"""

import functools
import os
from pathlib import Path

import pytest

from support import SUPPORT, c_program, machines, run

DEVICES = Path("/sys/bus/event_source/devices")
SOFTWARE, RAW, CPU_ATOM = 1, 4, 1000
X86_FORMAT = {
    "format/event": "config:0-7,32-35",
    "format/umask": "config:8-15",
    "format/edge": "config:18",
    "format/offcore_rsp": "config1:0-63",
    "format/ldlat": "config1:0-15",
}


@functools.cache
def can_mount(*arguments):
    return run(*unshare(), "mount", *arguments, check=False).returncode == 0


def unshare():
    return ["unshare", "--mount" if os.geteuid() == 0 else "--map-root-user", "--mount"]


def with_mount(*arguments):
    """A command prefix that first mounts something, where only that command sees it."""
    script = 'mount "$1" "$2" "$3" "$4" && shift 4 && exec "$@"'
    return [*unshare(), "sh", "-c", script, "sh", *arguments]


def with_tracefs():
    arguments = ("-t", "tracefs", "nodev", "/sys/kernel/tracing")
    if not can_mount(*arguments):
        pytest.skip("this user cannot mount tracefs")
    return with_mount(*arguments)


def with_pmus(folder, **pmus):
    """A command prefix. Each PMU is a mapping from its files' paths to their contents."""
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("perf_event_open is denied here")
    if not can_mount("--bind", "/tmp", DEVICES):
        pytest.skip("this user cannot have a mount namespace")
    devices = Path(folder) / "devices"
    for name, files in {"software": {"type": SOFTWARE}, **pmus}.items():
        # A newer libpfm knows a PMU by this file.
        for path, content in {"perf_event_mux_interval_ms": 1, **files}.items():
            (devices / name / path).parent.mkdir(parents=True, exist_ok=True)
            (devices / name / path).write_text(f"{content}\n")
    return with_mount("-o", "bind", devices, DEVICES)


def with_core_pmus(folder, pmus=None, **settings):
    """Like with_pmus(), with pmu_shim.c for a driver. `settings` join the environment."""
    shim = c_program(SUPPORT / "pmu_shim.c", "-shared", "-fPIC", name="pmu_shim.so")
    settings = {"LD_PRELOAD": shim, "LIBPFM_DISABLED_PMUS": "", **settings}
    variables = [f"{name}={value}" for name, value in settings.items()]
    return [*with_pmus(folder, **(pmus or {"cpu": {"type": RAW, **X86_FORMAT}})), "env", *variables]


def two_cpus():
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        pytest.skip("this process may run on only one CPU")
    return allowed[:2]


def with_intel_hybrid(folder, **settings):
    """The first of two_cpus() is a cpu_core, and the second a cpu_atom."""
    core, atom = two_cpus()
    pmus = {
        "cpu_core": {"type": RAW, "cpus": core, **X86_FORMAT},
        "cpu_atom": {"type": CPU_ATOM, "cpus": atom, **X86_FORMAT},
    }
    prefix = with_core_pmus(folder, pmus, PMU_SHIM_CPUS=f"{core} {atom}", **settings)
    return ["taskset", "-c", f"{core},{atom}", *prefix]


def with_meters(folder):
    """PMUs outside the cores, whose events count page faults.

    power/energy-pkg/ is the whole machine's, and meter/charge/ the measured code's own: both are
    1/4,096 of a joule a fault. The two boxes of uncore_imc each give 64 bytes a fault, in MiB.
    """
    faults = {"type": SOFTWARE, "format/event": "config:0-7"}

    def event(name, unit, scale):
        files = {"": "event=0x2", ".unit": unit, ".scale": scale}
        return {f"events/{name}{suffix}": text for suffix, text in files.items() if text}

    machine = {**faults, "cpumask": Path("/sys/devices/system/cpu/online").read_text().strip()}
    box = {**machine, **event("cas_count_read", "MiB", "6.103515625e-5")}
    return with_pmus(
        folder,
        power={**machine, **event("energy-pkg", "Joules", "2.44140625e-4")},
        meter={**faults, **event("charge", "Joules", "2.44140625e-4"), **event("slots", "", "4")},
        uncore_imc_0=box,
        uncore_imc_1=box,
    )
