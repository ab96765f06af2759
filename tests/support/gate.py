"""The check, shared by the garbage-collected languages, of comparing without the collector."""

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


def assert_the_changed_function_is_named(function, folder, *program):
    """`program`'s last argument is how many more iterations `function` makes."""
    files = [folder / "before.json", folder / "after.json"]
    for file, extra in zip(files, ["000000", "200000"]):
        flags = "--simulate", "-e", "TOT_INS", "--hotspots", "--json", file
        run("papikit", "stat", *flags, *program, extra)
    compared = json.loads(run("papikit", "compare", "--json", *files).stdout)
    first, *others = compared["functions"]
