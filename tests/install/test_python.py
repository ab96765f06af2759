"""Installing the Python package with pip, outside the checkout, and then counting."""

import json
import sys

import pytest

from install.calipers import check_calipers
from support import BUILD, fresh_clone, run, skip_outside_ci, without_built_tree, workload_library

CONDA = BUILD / "conda/python"

COUNT = """
import ctypes, importlib.metadata, pathlib, sys
import papikit

package = pathlib.Path(papikit.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "py.typed").exists()
(plugin,) = importlib.metadata.distribution("papikit").entry_points
assert (package.parent / plugin.value / "__init__.py").exists()
for name in papikit.__all__:
    getattr(papikit, name)

work = ctypes.CDLL(sys.argv[1]).workload_run
touch = papikit.region("touch")(lambda pages: work(b"touch", pages))
touch(1)
with papikit.counters(["PAGE_FAULTS"]) as c:
    touch(1000)
assert papikit.sample(lambda: touch(100), "faults", runs=3)["faults"].median == 100
print(c["PAGE_FAULTS"], papikit.machine().libpapi_version, *sys.version_info[:2])
"""


@pytest.fixture
def clone(tmp_path):
    return fresh_clone(tmp_path / "clone")


def outside(*command, **env):
    """Run with nothing of the checkout on any path. An unoptimised build takes a third as long."""
    return run(
        *command, cwd="/", env={**without_built_tree(), "SKBUILD_CMAKE_BUILD_TYPE": "None", **env}
    )


def install(place, requirement, python=sys.executable, **env):
    outside(python, "-m", "venv", place)
    outside(place / "bin/pip", "install", "--no-cache-dir", requirement, **env)
    faults, *versions = outside(
        place / "bin/python", "-c", COUNT, workload_library()
    ).stdout.split()
    assert 1000 <= int(faults) <= 1005
    return versions


def test_from_a_wheel_with_the_commands(clone, tmp_path):
    outside(sys.executable, "-m", "build", "--wheel", "--no-isolation", clone)
    (wheel,) = (clone / "dist").glob("*.whl")
    place = tmp_path / "venv"
    install(place, wheel)

    assert (place / "bin/papikit").read_bytes().startswith(b"\x7fELF")
    report = tmp_path / "report.json"
    program = place / "bin/python", "-c", COUNT, workload_library()
    outside(place / "bin/papikit", "stat", "--per-thread", "--json", report, *program)
    saved = json.loads(report.read_text())
    assert saved["totals"]["PAGE_FAULTS"]["value"] > 1300
    assert [region["name"] for region in saved["regions"]] == ["touch"]
    assert saved["threads"], "the commands did not find the preloaded library"
    simulate = place / "bin/papikit", "stat", "--simulate", "-e", "TOT_INS", "/bin/sh", "-c", ":"
    assert "simulated" in outside(*simulate, PATH="/nowhere").stderr
    assert "GNU General Public" in (place / "lib/papikit/simulator/NOTICE").read_text()
    assert "papiex" in outside(place / "bin/papiex", "--help").stdout
    check_calipers(place, tmp_path)


@pytest.mark.long
def test_from_git(clone, tmp_path):
    install(tmp_path / "venv", f"git+file://{clone}")


@pytest.mark.long
def test_from_an_sdist_on_python_3_9_with_conda_forges_libraries(clone, tmp_path):
    if not (CONDA / ".complete").exists():
        skip_outside_ci("Python 3.9 comes from conda-forge, which needs micromamba")
    outside(sys.executable, "-m", "build", "--sdist", "--no-isolation", clone)
    (sdist,) = (clone / "dist").glob("*.tar.gz")
    activated = {"PAPI_DIR": CONDA, "PATH": f"{CONDA}/bin:{without_built_tree()['PATH']}"}
    libpapi, *python = install(tmp_path / "venv", sdist, CONDA / "bin/python", **activated)
    assert python == ["3", "9"]
    assert list(CONDA.glob(f"conda-meta/papi-{libpapi[:3]}*")), "it linked the system's libpapi"
    doctor = tmp_path / "venv/bin/papikit", "doctor"
    loaded = (CONDA / "lib/libpapi.so").resolve()
    assert json.loads(outside(*doctor, "--json").stdout)["libpapi_path"] == str(loaded)
    assert f"libpapi is loaded from {loaded}\n" in outside(*doctor).stdout
