"""What papikit.trace costs, in processor time, beside cProfile in the same process."""

import json
import sys

from support import run

PROGRAM = """
import ast, cProfile, difflib, json, pathlib, sys, time
import papikit

source = pathlib.Path(json.decoder.__file__).read_text()

def library():
    lines = ast.unparse(ast.parse(source)).splitlines()
    json.dumps(list(difflib.ndiff(lines[:60], source.splitlines()[:60])), indent=1)

def fibonacci(n=20):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

def spent(profile, work):
    began = time.process_time()
    profile(work)
    return time.process_time() - began

def cprofile(work):
    profiler = cProfile.Profile()
    profiler.runcall(work)
    profiler.create_stats()

rows = {}
for name, work in ("ast and difflib", library), ("only calls", fibonacci):
    def repeated():
        for _ in range(4):
            work()
    turns = [(spent(papikit.trace, repeated), spent(cprofile, repeated)) for _ in range(3)]
    rows[name] = [1000 * min(column) for column in zip(*turns)]
print(json.dumps(rows))
"""


def rows(python=sys.executable, env=None):
    """The arguments of main.show() for each row."""
    simulate = "papikit", "stat", "--simulate", "-e", "TOT_INS"
    for place, prefix, target in ("simulated", simulate, 2), ("native", (), None):
        done = run(*prefix, python, "-c", PROGRAM, env=env)
        for name, (ours, theirs) in json.loads(done.stdout).items():
            yield f"trace, {place}: {name}", ours, theirs, "ms", ours / theirs, target
