"""papikit.trace, on the oldest and the newest Python, and under `stress` on all."""

import json
import re
import sys
from pathlib import Path

import pytest

import papikit
from support import ROOT, machines, pythons, run, workload_library
from support.lint import clang_tidy
from support.results import compare

PROGRAM = Path(__file__).with_name("trace_scenes")
SIMULATED, GREENLETS = "simulated_counts_are_near_the_untraced", "greenlets_have_their_own_stacks"
SOURCE = "".join(path.read_text() for path in sorted(PROGRAM.glob("*.py")))
SCENES = re.findall(r"^@scene\ndef (\w+)", SOURCE, re.MULTILINE)
SCENES = [scene for scene in SCENES if scene not in (SIMULATED, GREENLETS)]
VERSIONS = [
    pythons.OLDEST,
    pythons.NEWEST,
    *(pytest.param(version, marks=pytest.mark.long) for version in pythons.BETWEEN),
]


def play(version, *scenes, prefix=(), **env):
    python, paths = pythons.with_package(version)
    return run(*prefix, python, PROGRAM, workload_library(), *scenes, env={**paths, **env}).stdout


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("version", VERSIONS)
def test_scene(version, scene):
    play(version, scene)


def test_all_the_scenes_in_one_process():
    play(pythons.OWN, *SCENES)


@pytest.mark.parametrize("version", [pythons.OWN, *VERSIONS[1:]])
def test_greenlets(version):
    play(version, GREENLETS)


def test_with_no_permission_to_count():
    scenes = [scene for scene in SCENES if re.search("known_faults|time_is|outlives", scene)]
    assert len(scenes) == 3
    play(pythons.OWN, *scenes, prefix=machines.seccomp())


@pytest.mark.parametrize("version", [pythons.OWN, *VERSIONS])
def test_the_hook_is_left_out_of_simulated_counts(version):
    simulate = "papikit", "stat", "--simulate", "-e", "TOT_INS"
    counts, reason = json.loads(play(version, SIMULATED, prefix=simulate, PYTHONHASHSEED=0))
    untraced, slowdown, traced, _ = counts["arithmetic"]
    slows_bytecode = slowdown > 0.1 * untraced
    assert ("all bytecode more slowly" in reason) == slows_bytecode, counts
    assert traced == pytest.approx(untraced + slowdown * slows_bytecode, rel=0.05), counts
    for shape, (untraced, slowdown, traced, overhead) in counts.items():
        if shape in ("native", "sorting"):
            assert traced == pytest.approx(untraced, rel=0.02), shape
            continue
        expected = untraced + slowdown if slows_bytecode else untraced
        # Python 3.15 gains more from specialising len() and append(), which a hook prevents.
        most = 1.4 if (shape, version) == ("builtins", "3.15") else 1.15
        assert 0.9 < traced / expected < most, (shape, counts)
        if shape != "arithmetic":
            assert overhead > expected, "with the hook left in, the test should fail"


def test_a_ufunc_is_a_function_though_numpy_loads_during_the_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("x.py").write_text("import numpy\nfor _ in range(7): numpy.sin(numpy.ones(10**5))")
    run(sys.executable, "-m", "papikit", "-o", "run.json", "x.py")
    result = json.loads(Path("run.json").read_text())
    (sine,) = [each for each in result["functions"] if each["name"] == "sin"]
    assert (sine["module"], sine["calls"]) == ("numpy", 7)
    assert sine["self_count"] > 7 * 10**5 / 10  # nanoseconds


def test_a_comparison_says_why_a_trace_exceeds_its_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = json.loads(papikit.trace(lambda: [len(()) for _ in range(1000)]).format("json"))
    assert "add up to" not in compare(result, result).stdout
    total = result["totals"]["TASK_CLOCK"]
    total["value"] = round(total["value"] / 1.3)
    said = " ".join(compare(result, result).stdout.split())
    assert "add up to 30% more" in said and result["profile"]["reason"] in said


def test_the_newest_pythons_hook_is_linted():
    flags = "-Wall", "-Wextra", "-Werror", *pythons.includes(pythons.NEWEST)
    clang_tidy([ROOT / "bindings/python/native/trace_monitoring.c"], flags)
