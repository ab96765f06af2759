"""./dev wheel, and its wheel in a Debian root that has only Python."""

import json
import os
import platform
import re
import shutil
import sys
import zipfile
from email import message_from_bytes

import pytest

from install.calipers import check_calipers
from install.roots import inside, make_root
from support import (
    BUILD,
    ROOT,
    SUPPORT,
    machines,
    pythons,
    run,
    skip_outside_ci,
    without_built_tree,
    workload_library,
)

TOOLS = BUILD / "conda/wheel"
DEBIAN, ITS_PYTHON = "bookworm", "3.11"

COUNT = """
import ctypes, json, papikit
work = ctypes.CDLL("/home/libworkload.so").workload_run
work(b"touch", 1)
with papikit.counters("PAGE_FAULTS") as c:
    work(b"touch", 1000)
print(json.dumps([c["PAGE_FAULTS"], json.loads(papikit.doctor("json"))]))
"""

HOTSPOTS = """
import ctypes, papikit
work = ctypes.CDLL("/home/libworkload.so").workload_run
loaded = lambda: "libpapikit-dw" in open("/proc/self/maps").read()
assert not loaded()
result = papikit.hotspots(lambda: work(b"touch", 1000), "PAGE_FAULTS", 10)
assert loaded()
print(result.functions[0].module, result.functions[0].name, result.functions[0].self_count)
"""

GATED = """
import os

def test_sum(measure):
    numbers = [1] * int(os.environ["SIZE"])
    measure(lambda: sum(numbers))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if not shutil.which("micromamba"):
        skip_outside_ci("the wheel's tools come from conda-forge, which needs micromamba")
    folder = tmp_path_factory.mktemp("dist")
    printed = run(ROOT / "dev", "wheel", "--output", folder, ITS_PYTHON).stdout
    (wheel,) = folder.iterdir()
    assert printed == f"{wheel}\n"
    return wheel


@pytest.fixture(scope="module")
def root(wheel, tmp_path_factory):
    """Has the wheel installed in /venv, and is used with no network."""
    root = tmp_path_factory.mktemp("root")
    make_root(root, DEBIAN, "python3-venv")
    home = root / "home"
    target = "--only-binary=:all:", f"--python-version={ITS_PYTHON}"
    run(sys.executable, "-m", "pip", "download", *target, "--dest", home, "pytest")
    for path in wheel, workload_library():
        shutil.copy(path, home)
    inside(root, "python3 -m venv /venv")
    inside(root, f"/venv/bin/pip install --no-index --find-links . {wheel.name} pytest")
    yield root
    shutil.rmtree(root)


@pytest.mark.parametrize("words", ["3.8", "3.12t", "python3", "--output", "3.12 --fast"])
def test_a_wrong_argument_builds_nothing(words):
    done = run(ROOT / "dev", "wheel", *words.split(), check=False)
    assert done.returncode == 1 and done.stderr.startswith("dev: usage: ./dev wheel")


@pytest.mark.long
def test_auditwheel_accepts_the_finished_wheel(wheel):
    tag = f"manylinux_2_28_{platform.machine()}"
    assert wheel.name.endswith(f"-cp311-cp311-{tag}.whl")
    shown = run(TOOLS / "bin/auditwheel", "show", wheel, env=without_built_tree()).stdout
    found = re.search(r'following platform tag: "manylinux_2_(\d+)_', " ".join(shown.split()))
    assert found and int(found[1]) <= 28, shown


@pytest.mark.long
def test_it_has_its_licences_and_no_path_of_this_machine(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    for name, contents in files.items():
        for place in ROOT, BUILD.resolve():
            assert os.fsencode(f"{place}/") not in contents, name
    (metadata,) = (name for name in files if name.endswith(".dist-info/METADATA"))
    fields = message_from_bytes(files[metadata])
    folder = metadata.replace("METADATA", "licenses/")
    licences = {name: files[folder + name].decode() for name in fields.get_all("License-File")}
    assert "LGPL-3.0-or-later" in fields["License-Expression"]
    assert "Version 3, 29 June 2007" in licences["third-party/valgrind/COPYING"]
    assert "Permission is hereby granted" in licences["third-party/papi/LICENSE.libpfm"]
    notice = licences["third-party/NOTICE"]
    libraries = [name.split("/")[1] for name in files if re.match(r"papikit\.libs/.", name)]
    assert len(libraries) >= 5 and all(library in notice for library in libraries)
    for project in "elfutils", "valgrind":
        assert re.search(rf"source: +https://sourceware.org/\S+/{project}-[\d.]+\.tar", notice)


@pytest.mark.long
def test_the_root_has_nothing_to_help(root):
    names = "cc", "gcc*", "valgrind*", "libpapi*", "libpfm*", "libjansson*", "libdw*", "libelf*"
    folders = root / "usr/bin", root / f"usr/lib/{platform.machine()}-linux-gnu"
    assert all(folder.is_dir() for folder in folders)
    assert [path for folder in folders for name in names for path in folder.glob(name)] == []


@pytest.mark.long
def test_it_counts_with_its_own_libpapi(root):
    faults, doctor = json.loads(inside(root, "python", input=COUNT).stdout)
    assert 1000 <= faults <= 1005
    assert doctor["libpapi"].startswith("7.2")
    assert "/site-packages/papikit.libs/libpapi-" in doctor["libpapi_path"]
    assert (root / "venv/bin/papikit").read_bytes().startswith(b"\x7fELF")
    text = inside(root, "papikit doctor").stdout
    assert "libpapi is loaded from /venv/lib/papikit/libs/libpapi-" in text
    inside(root, "papikit stat --per-thread --json run.json python", input=COUNT)
    saved = json.loads((root / "home/run.json").read_text())
    assert saved["totals"]["PAGE_FAULTS"]["value"] > 1000
    assert saved["threads"], "the commands did not find the preloaded library"


@pytest.mark.long
def test_it_names_hotspots(root):
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("sampling needs perf_event_open, which this machine denies")
    module, name, faults = inside(root, "python", input=HOTSPOTS).stdout.split()
    assert (module, name) == ("/home/libworkload.so", "write_pages")
    assert 990 <= int(faults) <= 1000
    touch = COUNT.replace("1000", "100_000")
    for flags in "--hotspots=PAGE_FAULTS", "--simulate --hotspots=TOT_INS":
        inside(root, f"papikit stat {flags} --json profile.json python", input=touch)
        stacks = inside(root, "papikit report --folded - profile.json").stdout
        assert re.search(
            r";_PyEval_EvalFrameDefault;.*;workload_run;touch_pages;write_pages \d", stacks
        ), flags


@pytest.mark.long
@pytest.mark.parametrize(
    "simulate",
    [
        "PYTHONHASHSEED=0 papikit stat --simulate -e TOT_INS python -m pytest",
        "PATH=/usr/bin /venv/bin/pytest --papikit-simulate",
    ],
    ids=["under the command", "by the flag, with the environment not activated"],
)
def test_it_gates_simulated_counts(root, simulate):
    (root / "home/test_sum.py").write_text(GATED)
    shutil.rmtree(root / "home/baseline", ignore_errors=True)

    def gate(size, flags):
        return inside(root, f"SIZE={size} {simulate} {flags}", check=False)

    limit = "--papikit-compare=baseline --papikit-fail-over=TOT_INS=2"
    runs = gate(10000, "--papikit-save=baseline"), gate(10000, limit), gate(10500, limit)
    assert [done.returncode for done in runs] == [0, 0, 1], runs
    assert re.search(r"TOT_INS .* \+(4\.9|5\.0)\d% .* FAIL", runs[2].stdout), runs[2].stdout


@pytest.mark.long
def test_it_runs_on_the_glibc_of_its_tag(root, tmp_path):
    """conda-forge's sysroot is that release, and its Pythons run on it."""
    target = f"{platform.machine()}-conda-linux-gnu"
    flags = "-D_GNU_SOURCE", "-shared", "-fPIC", "-pthread", "-o", tmp_path / "libworkload.so"
    run(TOOLS / f"bin/{target}-gcc", SUPPORT / "workload.c", *flags)
    old = TOOLS / target / "sysroot/lib64"
    (loader,) = old.glob("ld-linux*")
    python = BUILD / f"conda/python{ITS_PYTHON}/bin/python"
    site = root / f"venv/lib/python{ITS_PYTHON}/site-packages"
    env = {**without_built_tree(), "PYTHONPATH": site, "LD_BIND_NOW": 1}
    on_old = loader, "--library-path", old
    code = COUNT.replace("/home", str(tmp_path))
    code += "assert c.environment['libc'] == 'glibc 2.28', c.environment"
    faults, _ = json.loads(run(*on_old, python, "-c", code, env=env).stdout)
    assert 1000 <= faults <= 1005
    assert "libpapi 7.2" in run(*on_old, root / "venv/bin/papikit", "doctor", env=env).stdout


@pytest.mark.long
def test_a_free_threaded_wheel_leaves_the_gil_off(wheel, tmp_path):
    """It is made with conda-forge's SWIG, which declares that in another way than Debian's."""
    made = run(ROOT / "dev", "wheel", "--output", tmp_path, pythons.FREE_THREADED).stdout.strip()
    python, site = pythons.interpreter(pythons.FREE_THREADED), tmp_path / "site"
    run(python, "-m", "pip", "install", "--target", site, made, env=without_built_tree())
    scenes = "first_uses", "blocks", "regions", "one_set_and_one_list_for_all", "one_trace_of_all"
    crowd = ROOT / "tests/python/crowd_scenes.py", workload_library(), *scenes
    run(python, *crowd, env={**without_built_tree(), "PYTHONPATH": site, "PAPIKIT_STRESS": None})


@pytest.mark.long
def test_c_programs_link_with_it(root, tmp_path):
    check_calipers(root / "venv", tmp_path)
