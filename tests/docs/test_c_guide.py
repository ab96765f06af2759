"""The programs of the guide to C. tests/cpp has the one in C++."""

import json
import re

from support import baselines, guides, machines, run
from support.results import count


def test_the_program(tmp_path):
    (tmp_path / "app.c").write_text(guides.joined("c", "c", "}\n"))
    run("sh", "-ec", "cc -Wall -Werror app.c $(pkg-config --cflags --libs papikit)", cwd=tmp_path)
    guides.assert_begins_as_shown("c", run(*machines.seccomp(), "./a.out", cwd=tmp_path).stdout)
    assert 3e5 < count(json.loads((tmp_path / "work.json").read_text()), "TOT_INS") < 1e6
    assert "work" in (tmp_path / "profile.html").read_text()
    report = run("papikit", "stat", "--simulate", "./a.out", cwd=tmp_path).stderr
    assert re.search(r"solve +1 ", report), report


def test_the_baseline(tmp_path):
    recipe = baselines.recipe("c")
    [code], [commands] = recipe["c"], recipe["sh"]

    def check(steps):
        (tmp_path / "cost.c").write_text(code.replace("2000", steps))
        return run("sh", "-ec", commands, cwd=tmp_path, env=baselines.ON_A_DESK, check=False)

    saved, unchanged, grown = map(check, ("2000", "2000", "2100"))
    assert [saved.returncode, unchanged.returncode, grown.returncode] == [0, 0, 1]
    assert re.search(r"changed most.*\n.*\n +count_up ", grown.stderr)
    assert grown.stderr.splitlines()[0] == recipe["text"][0].splitlines()[0]
