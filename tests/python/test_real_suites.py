"""Unchanged code passes by a wide margin on real suites, and gating them takes little longer than
with release 1.1. With -s it prints the figures of docs/reference/performance.md."""

import json
import resource
import shutil
import sys
import tarfile
from importlib import metadata
from statistics import fmean, median

import pytest

from support import BUILD, ROOT, run
from support.pytests import installed, pytest_in
from support.pythons import OWN

pytestmark = pytest.mark.long

YARL, RELEASE_1_1 = "yarl-1.19.0", "5a8bdeb"

# As in packaging's own benchmark, whose sample of requirements is in no package.
REQUIREMENT = """
from pathlib import Path
from packaging.requirements import Requirement

def test_requirement(benchmark):
    lines = Path("requirements.txt").read_text().splitlines()
    benchmark(lambda: [Requirement(line) for line in lines])
"""

CONFTEST = """
import os

def pytest_collection_modifyitems(items):
    if "REVERSED" in os.environ:
        items.reverse()
"""

DIFFERENCES = {
    "3 more variables": ([], {f"UNRELATED_{n}": n for n in range(3)}),
    "40 more variables": ([], {f"UNRELATED_{n}": n for n in range(40)}),
    "the reverse order": ([], {"REVERSED": 1}),
    "two workers": (["-n2"], {}),
}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    wanted = "--no-deps", "--no-binary=yarl", YARL.replace("-", "==")
    run(
        sys.executable, "-m", "pip", "download", "-q", *wanted, cwd=folder, env={"PYTHONPATH": None}
    )
    with tarfile.open(folder / f"{YARL}.tar.gz") as source:
        source.extractall(folder, filter="data")
    shutil.move(folder / YARL / "yarl", folder)
    shutil.move(folder / YARL / "tests/test_url_benchmarks.py", folder)
    shutil.rmtree(folder / YARL)
    (folder / "pytest_codspeed.py").write_text("class BenchmarkFixture: ...\n")
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "test_requirement.py").write_text(REQUIREMENT)
    (folder / "requirements.txt").write_text("\n".join(metadata.requires("pandas")[:40]))
    return folder


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def values_in(folder, event):
    saved = [json.loads(path.read_text()) for path in folder.glob("*.json")]
    return {each["name"]: each["totals"][event] for each in saved}


def cycles_in(folder):
    return {test: v["value"] - v["gc"] for test, v in values_in(folder, "TOT_CYC").items()}


def measured(suite, name, options=(), env=(), build=BUILD):
    """Each test's instructions without the collector, and the session's processor time."""
    packages = installed(OWN, "multidict", "propcache", "idna")
    env = {"PYTHONPATH": f"{build / 'python'}:{packages}", "YARL_NO_EXTENSIONS": 1, **dict(env)}
    flags = "--papikit-simulate", "--papikit-benchmarks", f"--papikit-save={name}"
    began = processor_seconds()
    done = pytest_in(suite, *flags, *options, env=env)
    assert done.returncode == 0, done.stdout
    values = values_in(suite / name, "TOT_INS")
    counts = {test: fmean(v["samples"]) - fmean(v["gc_samples"]) for test, v in values.items()}
    return counts, processor_seconds() - began


@pytest.fixture(scope="module")
def plain(suite):
    return measured(suite, "plain")


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_unchanged_code_passes(suite, plain, difference):
    counts, _ = measured(suite, difference, *DIFFERENCES[difference])
    changes = [abs(100 * counts[test] / count - 100) for test, count in plain[0].items()]
    print(f"\n{difference}: {len(changes)} tests moved by at most {max(changes):.2f}%")
    assert len(changes) >= 90
    assert max(changes) < 0.5
    run("papikit", "compare", "plain", difference, "--fail-over=TOT_INS=0.5", cwd=suite)
    before, after = cycles_in(suite / "plain"), cycles_in(suite / difference)
    moves = sorted(abs(100 * after[test] / cycles - 100) for test, cycles in before.items())
    print(f"Their cycles moved by {median(moves):.2f}%, and at most {moves[-1]:.2f}%")
    assert moves[-1] < 1


def test_the_time_beside_release_1_1(suite, plain):
    """A ratio of processor times, in one run. It is printed, and only the counts are checked."""
    tree = BUILD / "tests" / RELEASE_1_1
    if not tree.exists():
        if run("git", "cat-file", "-e", RELEASE_1_1, cwd=ROOT, check=False).returncode:
            pytest.skip("this checkout lacks the history of release 1.1")
        run("git", "clone", "-q", "--no-checkout", ROOT, tree)
        run("git", "checkout", "-q", RELEASE_1_1, cwd=tree)
    run(tree / "dev", "build", "python", env={"PAPIKIT_BUILD_DIR": None})
    path = f"{tree}/build/prefix/bin:/usr/bin:/bin"
    counts, seconds = measured(suite, "1.1", env={"PATH": path}, build=tree / "build")
    ours = measured(suite, "again")[1]
    print(f"\n{ours:.0f} s against {seconds:.0f} s: {ours / seconds:.2f} times as long")
    assert counts == pytest.approx(plain[0], rel=0.3)
