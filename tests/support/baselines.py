"""Checks of each language's one call for baselines.

A language's checked program has two functions that allocate alike, `steady` and `growing`, of
50,000 iterations each. Its arguments are the iterations that `growing` makes beyond those, the
number of unrelated objects to keep alive, the limit in percent, and 1 to accept. It prints a
failure as a test framework would, and exits with 1.
"""

import json
import re
from collections import defaultdict

from support import ROOT, run

ITERATIONS = 100_000
THREE_PERCENT = 3000
SIMULATE = ["papikit", "stat", "-w", "--simulate", "-e", "TOT_INS"]
ON_A_DESK = {"CI": None}


def recipe(language):
    """The code blocks in a guide's section on baselines, by their kind."""
    guide = (ROOT / f"docs/guides/{language}.md").read_text()
    section = re.search(r"^## Baselines\n(.*?)^## ", guide, re.M | re.S)[1]
    blocks = defaultdict(list)
    for kind, code in re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S):
        blocks[kind].append(code)
    return blocks


def number(text):
    return int(text.replace(",", ""))


def assert_is_three_percent_more(message, function):
    """The message is whole, its counts are the loops' alone, and it blames `function`."""
    assert message.startswith("lists grew past its limit:\nevent "), message
    assert message.endswith("run again with PAPIKIT_ACCEPT=1\n"), message
    old, new = map(number, re.search(r"^TOT_INS +([\d,]+) +([\d,]+)", message, re.M).groups())
    assert 5 <= old / ITERATIONS <= 100, message
    assert 2.8 <= 100 * (new - old) / old <= 3.2, message
    row = re.search(rf"^  {re.escape(function)} .* \+([\d,]+) +\+([\d.]+)% +more$", message, re.M)
    assert row, message
    assert number(row[1]) >= 5 * THREE_PERCENT, message
    assert 5.9 <= float(row[2]) <= 6.1, message
    assert "steady" not in message, message
    assert not re.search("mark_slice|oldify|evacuate", message), message


def assert_only_more_work_fails(function, folder, *program):
    def check(extra, live, limit, accept=0):
        command = [*SIMULATE, *program, extra, live, limit, accept]
        done = run(*command, cwd=folder, env=ON_A_DESK, check=False)
        return done.returncode, done.stdout, done.stderr

    status, output, told = check(0, 0, 1)
    [saved] = (folder / "baselines").iterdir()
    assert (status, output) == (0, ""), told
    assert told.startswith(f"lists is saved as {saved}: TOT_INS ")
    first = saved.read_text()
    assert json.loads(first)["totals"]["TOT_INS"]["gc"] > 0

    assert check(0, 30_000, 1) == (0, "", "")
    status, message, _ = check(THREE_PERCENT, 30_000, 2)
    assert status == 1
    assert_is_three_percent_more(message, function)
    assert saved.read_text() == first

    assert check(THREE_PERCENT, 0, 2, accept=1)[0] == 0
    assert check(THREE_PERCENT, 0, 1) == (0, "", "")
