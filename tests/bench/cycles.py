"""How well simulated cycles predict processor time, beside instructions and gungraun's formula.

Each predictor gets one scale factor for the whole set. An error is the larger of prediction over
time and time over prediction, less one. Time is that in user mode, which is all that is simulated.
`python -m bench.cycles` prints every program.
"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench.cycles_programs import ENVIRONMENT, HELD_OUT, STUDIED
from support import c_program, run

EVENTS = ["TOT_CYC", "TOT_INS", "LST_INS", "L1_TCM", "L3_TCM"]
SIMULATE = "papikit", "stat", "--simulate", "-w", "-e", ",".join(EVENTS)
MEAN_TARGET, WORST_TARGET = 20, 100
ROUNDS = 20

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


def commands_in(folder):
    """Those of the programs that are installed, with their inputs made."""
    return {
        name: [word(folder) if callable(word) else word for word in command]
        for name, command in (STUDIED | HELD_OUT).items()
        if shutil.which(command[0])
    }


def usage_of(command):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    child = subprocess.Popen(command, env=os.environ | ENVIRONMENT, **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode in (0, 1, 20), command  # as grep, diff and minisat answer
    return usage


def user_ns(usages):
    """The kernel measures a run's time exactly, but only samples how much was in user mode."""
    totals = [usage.ru_utime + usage.ru_stime for usage in usages]
    return 1e9 * min(totals) * sum(usage.ru_utime for usage in usages) / sum(totals)


def native_times(kernel_names, commands):
    """All take turns for over a minute, so that a busy spell spoils only some runs of each."""
    kernel_rounds, program_rounds = [], []
    for _ in range(ROUNDS):
        kernel_rounds.append([int(run(kernels(), n, env=ENVIRONMENT).stdout) for n in kernel_names])
        program_rounds.append(list(map(usage_of, commands.values())))
    times = dict(zip(kernel_names, map(min, zip(*kernel_rounds))))
    return times | dict(zip(commands, map(user_ns, zip(*program_rounds))))


def program_counts(command):
    with tempfile.NamedTemporaryFile(suffix=".json") as saved:
        run(*SIMULATE, "--json", saved.name, *command, env=ENVIRONMENT, check=False)
        totals = json.loads(Path(saved.name).read_text())["totals"]
    return [totals[event]["value"] for event in EVENTS]


def kernel_counts(name):
    done = run(*SIMULATE, kernels(), name, ",".join(EVENTS), env=ENVIRONMENT)
    return map(int, done.stdout.split())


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
    held_out = HELD_OUT.keys() & times
    for label, summary, names, target in [
        (f"mean error of {len(times)}", statistics.mean, times, MEAN_TARGET),
        ("median error", statistics.median, times, MEAN_TARGET),
        ("worst error", max, times, WORST_TARGET),
        (f"mean error of the {len(held_out)} held out", statistics.mean, held_out, MEAN_TARGET),
        ("worst error of those", max, held_out, WORST_TARGET),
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
    names = run(kernels()).stdout.splitlines()
    with tempfile.TemporaryDirectory() as folder:
        commands = commands_in(Path(folder))
        times = native_times(names, commands)
        predicted = {name: predictions(*kernel_counts(name)) for name in names}
        predicted |= {name: predictions(*program_counts(each)) for name, each in commands.items()}
    if missing := sorted((STUDIED | HELD_OUT).keys() - commands):
        print("not installed, and left out:", "; ".join(missing))
    report(times, predicted, each_program)


if __name__ == "__main__":
    main(each_program=True)
