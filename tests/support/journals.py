"""The ways to collect a program's regions, and reading what they collected."""

import json
import os
from pathlib import Path

from support import c_program, run

# What comes before the program's command, and what `papikit report` is then given.
ROUTES = {
    "stat": (["papikit", "stat", "-e", "PAGE_FAULTS", "--json", "out.json"], "out.json"),
    "papiex": (["papiex", "-e", "PAGE_FAULTS", "-f", "out"], "out"),
    "file": (["env", "PAPIKIT_EVENTS=PAGE_FAULTS", "PAPIKIT_OUTPUT=out.json"], "out.json"),
    "folder": (["env", "PAPIKIT_EVENTS=PAGE_FAULTS", "PAPIKIT_OUTPUT=out/"], "out"),
}


def journaled():
    return c_program("tests/cli/programs/journaled.c", "-lpapikit")


def report(path):
    return json.loads(run("papikit", "report", path, "--json", "-").stdout)


def collected(route):
    return report(ROUTES[route][1])


def collect(route, *command, **options):
    run(*ROUTES[route][0], *command, check=False, **options)
    return collected(route)


def regions_in(node, prefix=""):
    """Each region by its path."""
    found = {}
    for region in node.get("regions", []):
        path = prefix + region["name"]
        found |= {path: region, **regions_in(region, f"{path}/")}
    return found


def calls_in(node):
    return {path: region["calls"] for path, region in regions_in(node).items()}


def calls_in_each_file():
    """For PAPIKIT_OUTPUT=out.json, the calls in the files of the owner's descendants."""
    return [calls_in(report(path)) for path in sorted(Path().glob("out.pid*.json"))]


def faults_of(node):
    return node["totals"]["PAGE_FAULTS"]


def gaps_in(result):
    return [(gap["what"], gap.get("region", ""), gap["count"]) for gap in result.get("gaps", [])]


def can_become_nobody():
    return os.geteuid() == 0 and not run("setpriv", "--reuid=65534", "true", check=False).returncode
