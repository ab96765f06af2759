"""How well simulated cycles predict processor time, beside instructions and gungraun's formula.

Each predictor gets one scale factor for the whole set. An error is the larger of prediction over
time and time over prediction, less one. `python -m bench.cycles` prints every program.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from support import c_program, run

EVENTS = ["TOT_CYC", "TOT_INS", "LST_INS", "L1_TCM", "L3_TCM"]
SIMULATE = "papikit", "stat", "--simulate", "-w", "-e", ",".join(EVENTS)
STEADY = {"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0", "LC_ALL": "C"}
MEAN_TARGET, WORST_TARGET = 20, 100

PYTHON = sys.executable, "-S", "-c"
COUNT_WORDS = """
import sys
counts = {}
for line in open(sys.argv[1]):
    for word in line.split():
        counts[word[:4]] = counts.get(word[:4], 0) + len(word)
"""
CALL_METHODS = """
import sys
class Point:
    def __init__(self, x, y): self.x, self.y = x, y
    def moved(self, by): return Point(self.x + by * 0.5, self.y - by)
point = Point(0, 0)
for letter in open(sys.argv[1], "rb").read(40000):
    point = point.moved(letter)
"""

# Each command is given a file of so many thousand words.
PROGRAMS = {
    "gzip": (60, "gzip", "-6", "-c"),
    "bzip2": (40, "bzip2", "-c"),
    "sort": (300, "sort", "--parallel=1"),
    "sha256sum": (600, "sha256sum"),
    "python, dicts": (60, *PYTHON, COUNT_WORDS),
    "perl, hashes": (80, "perl", "-ne", "$n{lc $_}++ for split"),
}
# These had no part in choosing the model's parameters.
HELD_OUT = {
    "xz": (20, "xz", "-3", "-T1", "-c"),
    "md5sum": (1000, "md5sum"),
    "b2sum": (1000, "b2sum"),
    "base64": (1000, "base64"),
    "grep": (600, "grep", "-cE", "(ta|sh)[a-m]+ .*[xyz]$"),
    "sed": (30, "sed", "-E", r"s/([aeiou])([a-z])/\2\1/g"),
    "awk": (200, "awk", "{for (i = 1; i <= NF; i++) n[$i] += length($i)}"),
    "wc": (400, "wc", "-w"),
    "python, objects": (10, *PYTHON, CALL_METHODS),
    "perl, patterns": (60, "perl", "-pe", r"s/\b(\w)(\w+)/\u$1$2/g"),
}
# Instructions rank each of these pairs wrongly, or barely tell them apart.
PAIRS = [
    ("rows", "columns"),
    ("array", "list in L2"),
    ("array", "list in order"),
    ("sorted branches", "random branches"),
    ("dot, four chains", "dot, one chain"),
    ("float multiplication", "float division"),
    ("integer multiplication", "integer division"),
    ("rep movsb, 256", "rep movsb, 4096"),
    ("crc, braided", "crc, one chain"),
]


def kernels():
    return c_program("tests/bench/kernels.c", "-fno-strict-aliasing", "-lpapikit", "-lm")


def text_of(thousands, folder):
    chance = random.Random(1)
    words = [
        "".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(5000)
    ]
    weights = [1 / rank for rank in range(10, 5010)]
    drawn = chance.choices(words, weights, k=1000 * thousands)
    path = Path(folder, f"{thousands:04}")
    path.write_text("".join(" ".join(drawn[i : i + 8]) + "\n" for i in range(0, len(drawn), 8)))
    return path


def processor_ns(*command):
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **STEADY})
    usage = os.wait4(child.pid, 0)[2]
    child.returncode = 0
    return 1e9 * (usage.ru_utime + usage.ru_stime)


def simulated(*command):
    with tempfile.NamedTemporaryFile(suffix=".json") as saved:
        run(*SIMULATE, "--json", saved.name, *command, env=STEADY, check=False)
        totals = json.loads(Path(saved.name).read_text())["totals"]
    return [totals[event]["value"] for event in EVENTS]


def native_time(name, folder):
    """A program's start-up, which is its run on an empty file, is taken off."""
    if name not in PROGRAMS | HELD_OUT:
        return min(int(run(kernels(), name).stdout) for _ in range(2))
    thousands, *command = (PROGRAMS | HELD_OUT)[name]
    files = text_of(thousands, folder), text_of(0, folder)
    full, empty = (min(processor_ns(*command, file) for _ in range(15)) for file in files)
    return full - empty


def counts(name, folder):
    if name not in PROGRAMS | HELD_OUT:
        return [int(n) for n in run(*SIMULATE, kernels(), name, ",".join(EVENTS)).stdout.split()]
    thousands, *command = (PROGRAMS | HELD_OUT)[name]
    full, empty = (simulated(*command, text_of(size, folder)) for size in (thousands, 0))
    return [a - b for a, b in zip(full, empty)]


def predictions(cycles, instructions, accesses, first_misses, last_misses):
    hits = instructions + accesses - first_misses
    gungraun = hits + 5 * (first_misses - last_misses) + 35 * last_misses
    return {"cycles": cycles, "instructions": instructions, "gungraun's formula": gungraun}


def ratios(times, predicted, predictor):
    """Prediction over time, scaled so that their geometric mean is 1."""
    rates = {name: predicted[name][predictor] / time for name, time in times.items()}
    scale = statistics.geometric_mean(rates.values())
    return {name: rate / scale for name, rate in rates.items()}


def percent_error(ratio):
    return 100 * (max(ratio, 1 / ratio) - 1)


def report(times, predicted, each_program):
    found = {predictor: ratios(times, predicted, predictor) for predictor in predictions(*[0] * 5)}
    print(f"{'':40}" + "".join(f"{predictor:>20}" for predictor in found))
    for name in times if each_program else []:
        row = "".join(f"{column[name]:20.2f}" for column in found.values())
        print(f"{name:28}{times[name] / 1e6:9.2f} ms{row}")
    for label, summary, names, target in [
        (f"mean error of {len(times)}", statistics.mean, times, MEAN_TARGET),
        ("median error", statistics.median, times, MEAN_TARGET),
        ("worst error", max, times, WORST_TARGET),
        (f"mean error of the {len(HELD_OUT)} held out", statistics.mean, HELD_OUT, MEAN_TARGET),
    ]:
        errors = [
            summary(percent_error(column[name]) for name in names) for column in found.values()
        ]
        row = "".join(f"{error:19.1f}%" for error in errors)
        print(f"{label:40}{row}  target {target}%{', missed' * (errors[0] > target)}")
    pairs = [pair for pair in PAIRS if pair[0] in times]
    right = [
        sum((times[a] < times[b]) == (predicted[a][p] < predicted[b][p]) for a, b in pairs)
        for p in found
    ]
    row = "".join(f"{count:20}" for count in right)
    label = f"pairs in the right order, of {len(pairs)}"
    print(f"{label:40}{row}  target all{', missed' * (right[0] < len(pairs))}")


def main(each_program=False):
    names = [*run(kernels()).stdout.splitlines(), *PROGRAMS, *HELD_OUT]
    with tempfile.TemporaryDirectory() as folder:
        times = {name: native_time(name, folder) for name in names}
        predicted = {name: predictions(*counts(name, folder)) for name in names}
    report(times, predicted, each_program)


if __name__ == "__main__":
    main(each_program=True)
