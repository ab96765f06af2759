"""Many threads at once, on the newest Python with and without the GIL."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support import PREFIX, ROOT, pythons, run, workload_library
from support.lint import clang_tidy

CROWD = Path(__file__).with_name("crowd_scenes.py")
TRACES = Path(__file__).with_name("trace_scenes")


def scenes_in(*paths):
    source = "".join(path.read_text() for path in paths)
    return re.findall(r"^@scene\ndef (\w+)", source, re.MULTILINE)


def play(version, program, *scenes, prefix=()):
    """Python warns if an import turns the GIL on, which is then an error."""
    python, paths = pythons.with_package(version)
    command = python, "-W", "error::RuntimeWarning", program, workload_library(), *scenes
    return run(*prefix, *command, env={**paths, "PYTHON_GIL": None, "PYTHONHASHSEED": 0}).stdout


@pytest.mark.stress
@pytest.mark.parametrize("scene", scenes_in(CROWD))
@pytest.mark.parametrize("version", [pythons.NEWEST, pythons.FREE_THREADED])
def test_sixteen_threads(version, scene):
    play(version, CROWD, scene)


def test_tracing_without_the_gil():
    """Here only a collection frees code, and a new thread takes up to 40 faults to make its own
    heap and table of reference counts. The crowd's scenes cover what that rules out."""
    unfit = "simulated|freed_code|new_threads|a_thread_that_outlives|a_native_thread"
    scenes = scenes_in(*sorted(TRACES.glob("*.py")))
    play(pythons.FREE_THREADED, TRACES, *(s for s in scenes if not re.match(unfit, s)))


@pytest.mark.long
def test_the_hook_is_left_out_of_simulated_counts_without_the_gil():
    simulate = "papikit", "stat", "--simulate", "-e", "TOT_INS"
    scene = "simulated_counts_are_near_the_untraced"
    counts, _ = json.loads(play(pythons.FREE_THREADED, TRACES, scene, prefix=simulate))
    for shape, (untraced, _, traced, _) in counts.items():
        assert 0.9 < traced / untraced < 1.15, (shape, counts)


@pytest.mark.long
def test_no_static_variable_of_the_glue_has_a_race(tmp_path):
    """Two cores seldom show a race, but ThreadSanitizer does. It cannot see how the interpreter
    hands objects between threads, so reports about the heap mean nothing."""
    shutil.copytree(ROOT / "bindings/python/papikit", tmp_path / "papikit")
    flags = "-g", "-fsanitize=thread", "-shared", "-fPIC", *pythons.includes(pythons.FREE_THREADED)
    link = PREFIX / "lib/libpapikit.so.1", "-o", tmp_path / "papikit/_native.so"
    run("gcc", *flags, pythons.wrapper(), *pythons.GLUE, *link)
    sanitizer = run("gcc", "-print-file-name=libtsan.so").stdout.strip()
    sanitized = "setarch", "-R", "env", f"LD_PRELOAD={sanitizer}"
    # -O drops the scenes' assertions, since the sanitizer takes page faults of its own.
    python = pythons.interpreter(pythons.FREE_THREADED), "-O"
    env = {
        "PYTHONPATH": tmp_path,
        "PAPIKIT_STRESS": None,
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 exitcode=0 verbosity=1",
    }
    said = run(*sanitized, *python, CROWD, workload_library(), *scenes_in(CROWD), env=env).stderr
    assert "Running under ThreadSanitizer" in said
    assert re.findall(r"Location is global .*_native.*", said) == []


def test_the_code_for_no_gil_is_linted():
    flags = "-Wall", "-Wextra", "-Werror", *pythons.includes(pythons.FREE_THREADED)
    differing = [ROOT / f"bindings/python/native/{name}.c" for name in ("regions", "trace_numbers")]
    clang_tidy(differing, flags)
