"""Checks of gates and simulated profiles, which several languages share."""

import json

from support import run


def assert_only_real_work_fails(*program, env=None, drift):
    """`program` prints a line for each comparison: its name, its failures and its percent. The
    unchanged function's own count may move by `drift` percent."""
    output = run("papikit", "stat", "--simulate", *program, env=env).stdout
    lines = [line.split() for line in output.splitlines()]
    assert {name: int(failures) for name, failures, _ in lines} == {
        "unchanged": 1,
        "unchanged-without-gc": 0,
        "more-work-without-gc": 1,
    }, output
    percents = {name: float(percent) for name, _, percent in lines}
    assert percents["unchanged"] > 20
    assert abs(percents["unchanged-without-gc"]) < drift
    assert 3 < percents["more-work-without-gc"] < 8


def assert_the_changed_function_is_named(function, folder, measure):
    """`measure(file, extra)` saves a profile in which `function` makes `extra` more iterations."""
    files = [folder / "before.json", folder / "after.json"]
    for file, extra in zip(files, ["000000", "200000"]):
        measure(file, extra)
    gate = run("papikit", "compare", "--fail-over", "TOT_INS=0.01%", *files, check=False)
    assert (gate.returncode, function in gate.stdout) == (1, True)
    first, *others = json.loads(run("papikit", "compare", "--json", *files).stdout)["functions"]
    assert first["name"] == function
    assert first["difference"] >= 200_000 > 10 * sum(abs(each["difference"]) for each in others)


def simulated_hotspots(*program):
    """A `measure` for a native program, whose last argument is `extra`."""
    flags = "--simulate", "-e", "TOT_INS", "--hotspots", "--json"
    return lambda file, extra: run("papikit", "stat", *flags, file, *program, extra)


def assert_own_hotspots_are_exact(function, iterations, *program):
    """`program` prints the hottest function of its own `hotspots`, and that one's own count."""
    name, counted = run("papikit", "stat", "--simulate", "-e", "TOT_INS", *program).stdout.split()
    each, outside_the_loop = divmod(int(counted), iterations)
    assert (name, 3 <= each <= 20, outside_the_loop < 20) == (function, True, True), counted
