"""From Python 3.12, a native profile has Python's functions too."""

import json
import os
from pathlib import Path

import pytest

from support import pythons, run, workload_library
from support.results import compare, count, note_kinds
from support.stacks import function, under

VERSIONS = [
    pythons.NEWEST,
    *(pytest.param(each, marks=pytest.mark.long) for each in ("3.12", "3.13", "3.14", "3.14t")),
]
SIMULATE = "--simulate", "-e", "TOT_INS"

# Native code does the work, three parts for one Python caller and one for the other.
SHAPES = """
import ctypes, os, sys
run = ctypes.CDLL(sys.argv[1]).workload_run
run.argtypes = ctypes.c_char_p, ctypes.c_int64
kind, size = sys.argv[2].encode(), int(sys.argv[3])

def large():
    run(kind, 3 * size)

def small():
    run(kind, size)

def bytecode():
    for number in range(100_000):
        number += 1

def both():
    large(), small()
"""

FORKING = f"""{SHAPES}
def forks():
    child = os.fork()
    if not child:
        both()
        os._exit(0)
    os.waitpid(child, 0)
    print(os.getpid(), child)

bytecode(), forks()
"""

OWN = f"""{SHAPES}
import json, papikit

def forks():
    child = os.fork()
    if not child:
        os._exit(sys.is_stack_trampoline_active())
    assert os.waitpid(child, 0)[1] == 0
    return child

children = []
papikit.hotspots(lambda: children.append(forks()))
for _ in range(300 if kind == b"spin" else 0):  # more than a code object has spare slots
    papikit._trampolines.trampolines.start(), papikit._trampolines.trampolines.stop()
papikit.hotspots(small)
result = papikit.hotspots(both)
assert not sys.is_stack_trampoline_active()
print(json.dumps([json.loads(result.format("json")), [os.getpid(), *children]]))
"""

GATED = """
import papikit

TURNS = [None] * 1000

def empty():
    pass

def calls():
    for _ in TURNS:  # Making numbers would cost what the heap's state decides.
        empty()

print(papikit.sample(calls, "TOT_INS", runs=3, warmup=5)["TOT_INS"].min)
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stat(version, source, *flags, arguments=(), **env):
    python, paths = pythons.with_package(version)
    Path("x.py").write_text(source)
    command = python, "-S", "x.py", workload_library(), *arguments
    done = run("papikit", "stat", "--json", "run.json", *flags, *command, env={**paths, **env})
    return json.loads(Path("run.json").read_text()), done.stdout


def assert_both_kinds_of_frame(result, callers, pids):
    large, small = (
        under(result, f"{callers};both;.*{name};.*workload_run.*") for name in ("large", "small")
    )
    assert large / small == pytest.approx(3, rel=0.3)
    found = function(result, "large")
    assert (found["module"], Path(found["file"]).name) == ("x.py", "x.py")
    assert "python-trampolines" in note_kinds(result)
    assert not [pid for pid in pids if os.path.exists(f"/tmp/perf-{pid}.map")]


SAMPLED, SIMULATED = ((), ("spin", 60_000)), (SIMULATE, ("loop", 2_000_000))


@pytest.mark.parametrize(("flags", "arguments"), [SAMPLED, SIMULATED])
@pytest.mark.parametrize("version", VERSIONS)
def test_the_command_shows_python_above_native_code(version, flags, arguments):
    result, pids = stat(version, FORKING, *flags, "--hotspots", arguments=arguments)
    assert_both_kinds_of_frame(result, "^_start;.*<module>;.*forks;.*", pids.split())
    if flags:
        assert function(result, "bytecode")["self_count"] > 100_000 * 30
        assert result["profile"]["quality"] == "estimated"
        assert sum(each["self_count"] for each in result["functions"]) == count(result, "TOT_INS")


@pytest.mark.parametrize(
    ("flags", "arguments"), [SAMPLED, pytest.param(*SIMULATED, marks=pytest.mark.long)]
)
@pytest.mark.parametrize("version", VERSIONS)
def test_a_programs_own_hotspots_do_too(version, flags, arguments):
    result, pids = json.loads(stat(version, OWN, *flags, arguments=arguments)[1])
    assert_both_kinds_of_frame(result, ".*", pids)


@pytest.mark.parametrize("version", VERSIONS)
def test_trampolines_reach_no_verdict_unseen(version):
    plain, inside_plain = stat(version, GATED, *SIMULATE)
    profiled, inside_profiled = stat(version, GATED, *SIMULATE, "--hotspots")
    assert int(inside_profiled) == pytest.approx(int(inside_plain), rel=0.002)
    assert compare(plain, profiled, "--fail-over", "TOT_INS=1000").returncode == 2


def test_a_users_own_setting_stays():
    result, _ = stat(pythons.NEWEST, "sum(range(10**6))", "--hotspots", PYTHONPERFSUPPORT=0)
    assert "python-trampolines" not in note_kinds(result)
