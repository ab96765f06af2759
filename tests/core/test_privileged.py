"""A privileged program takes no path or library from its caller's environment."""

import os

import pytest

from support import PREFIX, c_program, cores, machines, run

UNSAFE = {
    "PAPIKIT_OUTPUT": "chosen/regions.json",
    "PAPIKIT_BASELINES": "chosen/baselines",
    "PAPIKIT_RUN_SPOOL": "chosen",
    "PAPIEX_OPTIONS": "-f chosen",
    "PAPI_ROCMSMI_LIB": "chosen/library.so",
    "PAPI_ROCM_ROOT": "chosen",
    "LIBPFM_VERBOSE": "0",
    "DEBUGINFOD_CACHE_PATH": "chosen",
}
HARMLESS = {"PAPIKIT_EVENTS": "PAGE_FAULTS", "PAPIKITCHEN": "sink"}


@pytest.mark.parametrize("privileged", [False, True])
def test_only_an_ordinary_program_obeys(privileged, tmp_path):
    """A set-user-id root program has the ids that setpriv gives this one."""
    if privileged and os.geteuid() != 0:
        pytest.skip("only root can start a privileged program")
    static = PREFIX / "lib/libpapikit.a", *cores.LIBRARIES
    program = c_program("tests/core/programs/uses_environment.c", *static)
    (tmp_path / "chosen").mkdir()
    presets = machines.mapped_presets(tmp_path)
    env = {**UNSAFE, **HARMLESS, **presets, "CI": None}
    prefix = ["setpriv", "--ruid", "65534"] if privileged else []
    printed = run(*prefix, program, env=env, cwd=tmp_path).stdout.splitlines()
    seen = dict(line.split("=", 1) for line in printed if "=" in line)
    written = {path.name for path in (tmp_path / "chosen").iterdir()}
    assert HARMLESS.items() <= seen.items()
    if privileged:
        assert written == set()
        assert not seen.keys() & {*UNSAFE, "PAPI_CSV_EVENT_FILE"}
    else:
        assert {"regions.json", "baselines"} <= written
        assert "FAULTS" in seen["definition"]
