"""ALLOC_BYTES and ALLOC_COUNT under `papikit stat`, where they count malloc and new."""

import re
import sys

import pytest

from support import PREFIX, ROOT, c_program, run, workload_library
from support.results import count

BOTH = "-e", "ALLOC_BYTES,ALLOC_COUNT"
EACH = 1111111, 8


def allocating(name="plain", *flags):
    flags = flags or ("-DWITHOUT_REGIONS",)
    source, headers = "tests/cli/programs/allocating.cpp", f"-I{PREFIX}/include"
    return c_program(
        source, "-std=c++17", headers, *flags, name=f"allocating-{name}", compiler="c++"
    )


def totals(node):
    return count(node, "ALLOC_BYTES"), count(node, "ALLOC_COUNT")


def by_dhat(*command):
    report = run("valgrind", "--tool=dhat", "--dhat-out-file=/dev/null", *command, check=False)
    found = re.search(r"Total: +([\d,]+) bytes in ([\d,]+) blocks", report.stderr)
    return tuple(int(number.replace(",", "")) for number in found.groups())


def test_totals_agree_with_dhat_natively_and_simulated(stat):
    command = allocating(), "each", "containers"
    expected = by_dhat(*command)
    for flags in [], ["--simulate"]:
        result = stat(*flags, *BOTH, *command).result
        assert totals(result) == expected
        origin = result["totals"]["ALLOC_BYTES"]
        assert (origin["source"], origin["quality"]) == ("runtime", "exact")


@pytest.mark.long
@pytest.mark.parametrize(("compiler", "ending"), [("rustc", "rs"), ("gfortran", "f90")])
def test_other_languages_agree_with_dhat(stat, tmp_path, compiler, ending):
    program = tmp_path / "program"
    run(compiler, "-O", ROOT / f"tests/cli/programs/allocating.{ending}", "-o", program)
    assert totals(stat(*BOTH, program).result) == by_dhat(program)


def test_threads_children_and_repeats_are_counted_however_they_end(stat):
    idle = totals(stat(*BOTH, allocating()).result)
    result = stat(*BOTH, "--repeat", "2", allocating(), "each", "child").result
    assert result["totals"]["ALLOC_BYTES"]["samples"] == [idle[0] + 2 * EACH[0]] * 2
    threaded = totals(stat(*BOTH, allocating(), "thread").result)
    result = stat(*BOTH, "--per-thread", allocating(), "thread").result
    assert totals(result) == threaded
    assert totals(result["threads"][1]) == EACH


def test_regions_leave_out_papikits_own_allocations(stat):
    result = stat(*BOTH, allocating("regions", "-lpapikit"), "regions").result
    [outer] = result["regions"]
    inner = {region["name"]: totals(region) for region in outer["regions"]}
    assert inner == {"empty": (0, 0), "full": (2 * EACH[0], 2 * EACH[1])}
    assert totals(outer) == inner["full"]


def test_what_cannot_be_seen_says_so(stat):
    def origin(*command):
        result = stat(*BOTH, *command).result
        return result["totals"]["ALLOC_BYTES"]["quality"], [
            gap["count"] for gap in result.get("gaps", [])
        ]

    static = allocating("static", "-static", "-DWITHOUT_REGIONS")
    assert origin(static, "each") == ("not-counted", [])
    assert origin("sh", "-c", f"{static}; {static}; {allocating()}") == ("estimated", [2])
    assert origin("sh", "-c", f"env -i {allocating()}; true") == ("estimated", [1])
    assert origin("sh", "-c", f"/missing; {allocating()}; true") == ("exact", [])
    assert origin(sys.executable, "-S", "-c", "") == ("estimated", [])


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        ("plugin", None),
        ("shell", None),
        ("stack", None),
        ("deep-plugin", "RTLD_DEEPBIND"),
        ("heap", "mmap"),
        ("bare-shell", "cannot be seen"),
        ("bare-pipe", "cannot be seen"),
    ],
)
def test_ways_around_malloc_say_so(stat, scene, reason):
    """Only the program's own run path finds the plugin."""
    folder = workload_library().parent
    program = c_program("tests/cli/programs/bypassing.c", f"-Wl,-rpath,{folder}", "-ldl")
    total = stat(*BOTH, program, scene).result["totals"]["ALLOC_BYTES"]
    assert total["quality"] == ("estimated" if reason else "exact")
    assert not reason or reason in total["reason"]


@pytest.mark.parametrize(
    ("event", "flags", "small", "large"),
    [("ALLOC_BYTES", [], 300, 900), ("alloc_count", ["--simulate"], 3, 1)],
)
def test_hotspots_name_the_functions_that_allocate(stat, event, flags, small, large):
    result = stat(*flags, f"--hotspots={event}", allocating(), "split").result
    functions = {function["name"]: function for function in result["functions"]}
    assert functions["many_small"]["self_count"] == pytest.approx(100000 * small, rel=0.05)
    assert functions["one_large"]["self_count"] == pytest.approx(100000 * large, rel=0.05)
    assert functions["main"]["count"] == pytest.approx(100000 * (small + large), rel=0.02)
