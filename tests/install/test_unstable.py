"""The manual's first gate, on the newest C library, compiler, Python and valgrind of Debian."""

import re
import shutil
import sys
import time

import pytest

from install.roots import inside, make_root
from support import BUILD, ROOT, fresh_clone, run

UNSTABLE = BUILD / "debian-unstable"
WEEK = 7 * 24 * 3600


@pytest.fixture
def root():
    """Has the packages that the guide asks for. It is kept for a week, with /home made afresh."""
    made = UNSTABLE / ".complete"
    if not made.exists() or time.time() - made.stat().st_mtime > WEEK:
        guide = (ROOT / "docs/guides/python.md").read_text()
        listed = re.search(r"^sudo apt-get install (.*)", guide, re.MULTILINE)[1]
        packages = listed.replace("libdw1", "libdw1t64").split()  # as apt would find for itself
        shutil.rmtree(UNSTABLE, ignore_errors=True)
        # apt would add libc6-dev as a recommendation, and pip would download the other two.
        make_root(UNSTABLE, "unstable", *packages, "libc6-dev", "cmake", "ninja-build")
        made.touch()
    for folder in "home", "venv":
        shutil.rmtree(UNSTABLE / folder, ignore_errors=True)
    (UNSTABLE / "home").mkdir()
    return UNSTABLE


@pytest.mark.long
def test_pip_installs_it_and_the_first_example_gates(root):
    home = root / "home"
    fresh_clone(home / "papikit")
    wanted = "--dest", home / "wheels", "pytest", "scikit-build-core"
    run(sys.executable, "-m", "pip", "download", *wanted)
    inside(root, "python3 -m venv /venv")
    inside(root, "pip install --no-index --find-links wheels ./papikit pytest")

    guide = (ROOT / "docs/guides/pytest.md").read_text()
    example = re.search(r"^```python\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)[1]
    save, compare = re.findall(r"^\$ (pytest --papikit-simulate .*)", guide, re.MULTILINE)[:2]
    (home / "suite").mkdir()

    def pytest_on(code, command):
        (home / "suite/test_json.py").write_text(code)
        return inside(root, f"cd suite; {command}", check=False)

    more_work = example.replace("1000", "1030")
    runs = pytest_on(example, save), pytest_on(example, compare), pytest_on(more_work, compare)
    assert [done.returncode for done in runs] == [0, 0, 1], "".join(done.stdout for done in runs)
    growth = float(re.search(r"^TOT_INS .*? \+([\d.]+)%", runs[2].stdout, re.MULTILINE)[1])
    assert 2.5 < growth < 3.5, runs[2].stdout
