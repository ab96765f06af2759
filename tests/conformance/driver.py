"""Reads scenario files, runs them through an adapter, and checks the replies. See README.md."""

import importlib.util
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import ROOT, machines, run, workload_library

HERE = Path(__file__).parent
LANGUAGES = sorted(path.stem for path in (HERE / "adapters").glob("*.py"))
SCENARIOS = sorted((HERE / "scenarios").glob("*.txt"))
UNESCAPED = {"n": "\n", "t": "\t", "\\": "\\"}


class ConformanceError(AssertionError):
    pass


@dataclass
class Step:
    line: int
    command: list
    expected: list


@dataclass
class Machine:
    prefix: list = field(default_factory=list)
    env: dict = field(default_factory=dict)


def adapter(language):
    spec = importlib.util.spec_from_file_location(language, HERE / "adapters" / f"{language}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def require(condition, reason):
    """A scenario may skip only if the host lacks what it is about."""
    if not condition:
        pytest.skip(reason)


def prepare_machine(names, folder, libpapi):
    machine = Machine()
    for name in names:
        if name == "perf":
            require(machines.perf_counts("page-faults:u"), "perf_event_open is denied here")
        elif name == "libpapi":
            machines.need_libpapi(libpapi)
        elif name == "no-pmu":
            require(not machines.has_pmu(), "this machine has a PMU; the guest covers having none")
        elif name == "presets":
            machine.env.update(machines.mapped_presets(folder, libpapi))
        elif name == "unknown-cpu":
            machine.env.update(machines.unknown_cpu(libpapi))
        elif name == "seccomp":
            machine.prefix += machines.seccomp()
        elif name == "malloc":
            machine.prefix += ["papikit", "stat", "-e", "ALLOC_BYTES"]
        elif name == "unprivileged":
            machine.prefix += machines.unprivileged()
        elif "=" in name:
            machine.env.update([name.split("=", 1)])
        else:
            raise ConformanceError(f"unknown machine: {name}")
    return machine


def table(file_name):
    rows = (ROOT / "core/spec" / file_name).read_text().splitlines()
    return [row.split("\t") for row in rows if re.match(r"-?\d", row)]


def parse(text, folder):
    """Return the machine's names and the steps."""
    places = {
        "{tmp}": str(folder),
        "{samples}": str(ROOT / "tests/samples"),
        "{events}": " ".join(f"{row[1]}={row[0]}" for row in table("events.tsv")),
        "{statuses}": " ".join(f"{row[1]}={row[0]}" for row in table("statuses.tsv")),
    }
    names, steps = [], []
    for number, line in enumerate(text.splitlines(), 1):
        for place, value in places.items():
            line = line.replace(place, value)
        words = shlex.split(line, comments=True)
        if words[:1] == ["machine"] and len(words) > 1 and "=>" not in words:
            names += words[1:]
        elif "=>" in words:
            arrow = words.index("=>")
            steps.append(Step(number, words[:arrow], words[arrow + 1 :]))
        elif words:
            steps.append(Step(number, words, ["ok"]))
    refuse_shares_of_time(steps)
    return names, steps


def refuse_shares_of_time(steps):
    """On a busy machine, how a clock's samples divide among functions is luck."""
    events = {}
    for step in steps:
        name, *arguments = step.command
        if name in ("hotspots", "process-hotspots"):
            events[arguments[0]] = arguments[1]
        reads_a_clock = name == "hotspot" and "CLOCK" in events.get(arguments[0], "")
        if reads_a_clock and not step.expected[-1].endswith("..100"):
            raise ConformanceError(f"line {step.line}: to check shares, sample PAGE_FAULTS")


def unescape(text):
    return re.sub(r"\\([nt\\])", lambda found: UNESCAPED[found[1]], text)


def field_matches(pattern, actual, slack):
    if pattern == "*":
        return True
    if pattern.startswith("~"):
        return unescape(pattern[1:]) in unescape(actual)
    if "|" in pattern:
        return any(field_matches(option, actual, slack) for option in pattern.split("|"))
    if count := re.fullmatch(r"(?:(\d+)x)?(\d+)\+(\d*)", pattern):
        factor, least = int(count[1] or 1), int(count[2])
        allowed = range(factor * least, factor * (least + slack) + 1, factor)
        return actual.isdigit() and int(actual) - int(count[3] or 0) in allowed
    if bounds := re.fullmatch(r"(-?[\d.]+?)\.\.(-?[\d.]*)", pattern):
        is_number = re.fullmatch(r"-?\d+(\.\d+)?", actual)
        return is_number and float(bounds[1]) <= float(actual) <= float(bounds[2] or "inf")
    return pattern == actual


def reply_matches(expected, actual, slack):
    if not expected:
        return not actual
    if expected[0] == "...":
        rests = (actual[start:] for start in range(len(actual) + 1))
        return any(reply_matches(expected[1:], rest, slack) for rest in rests)
    return (
        bool(actual)
        and field_matches(expected[0], actual[0], slack)
        and reply_matches(expected[1:], actual[1:], slack)
    )


def check(text, command, slack, folder, env=None, libpapi=None):
    """Run a scenario through the adapter `command`, and raise ConformanceError on a difference.

    `libpapi` is the prefix of the libpapi that the adapter loads, unless that is Debian's.
    """
    names, steps = parse(text, folder)
    machine = prepare_machine(names, folder, libpapi)
    done = run(
        *machine.prefix,
        *command,
        workload_library(),
        input="".join("\t".join(step.command) + "\n" for step in steps),
        env={**machine.env, **(env or {})},
        check=False,
    )
    replies = [line.split("\t") for line in done.stdout.split("\n")[:-1]]
    problems = [
        f"line {step.line}: {shlex.join(step.command)}\n  want {step.expected}\n  got  {reply}"
        for step, reply in zip(steps, replies)
        if not reply_matches(step.expected, reply, slack)
    ]
    if done.returncode or len(replies) != len(steps):
        problems.append(
            f"{len(replies)} replies to {len(steps)} commands, and exit status {done.returncode}\n"
            + done.stderr
        )
    if problems:
        raise ConformanceError("\n".join(problems))
