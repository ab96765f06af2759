"""Stacks stay right across exceptions, long jumps, signals and switches of coroutines."""

import re

import pytest

from support import c_program, machines
from support.results import note_kinds
from support.stacks import function, stacks_of, under


@pytest.fixture
def switches():
    return c_program("tests/cli/programs/switches.cpp", compiler="c++")


def test_simulated_stacks_are_those_that_exist(stat, switches):
    result = stat("--simulate", "-e", "TOT_INS", "--hotspots", switches).result
    calls = {
        "_start;.*;main;catcher;thrower": 50,
        "_start;.*;main;catcher": 50,
        "_start;.*;main;lander;jumper": 50,
        "_start;.*;main;lander": 50,
        "_start;.*;main;signalled;raise;.+;handler": 50,
        "_start;.*;main;signalled": 50,
        "_start;.*;main;scheduler": 25,
        "(?!_start).+;scheduler": 25,
        "first;yield": 49,
        "second;yield": 49,
    }
    each = function(result, "burn")["self_count"] / sum(calls.values())
    for callers, number in calls.items():
        assert under(result, f"^{callers};burn$") == pytest.approx(number * each, rel=0.1), callers
    known = re.compile(f"(?:{'|'.join(calls)});burn")
    assert [
        path for path in stacks_of(result) if "burn" in path and not known.fullmatch(path)
    ] == []
    assert under(result, "catcher;.*catcher|lander;.*lander|yield;.*scheduler") == 0
    assert under(result, r"\[cut short\].*") == 0
    assert "stacks-cut-short" not in note_kinds(result)


@pytest.mark.skipif(not machines.perf_counts("page-faults:u"), reason="perf_event_open is denied")
def test_a_coroutines_sampled_stack_is_not_marked_as_cut(stat, switches):
    result = stat("--hotspots", switches, 1_000_000).result
    assert under(result, "^(first|second);yield;burn") == under(result, "yield;burn") > 0
