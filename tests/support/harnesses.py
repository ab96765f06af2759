"""Running `papikit bench`, and reading what it saves."""

import json
from pathlib import Path

import pytest

from support import ROOT, run

SUITES = ROOT / "tests/cli/programs/harnesses"
CLOCK = "papikit", "stat", "--simulate", "--clock", "TOT_INS", "-e", "TOT_INS", "-w"
GATE = "--compare", "old", "--fail-over", "TOT_INS=2"


def bench(*words, **options):
    return run("papikit", "bench", *words, **options)


def baselines(folder):
    saved = [json.loads(path.read_text()) for path in Path(folder).glob("*.json")]
    return {baseline["name"]: baseline for baseline in saved}


def counts(folder, event="TOT_INS"):
    return {name: saved["totals"][event]["value"] for name, saved in baselines(folder).items()}


def unclear(folder):
    return {
        name
        for name, saved in baselines(folder).items()
        if "iteration-unclear" in json.dumps(saved)
    }


def check_runs(first, second, prefix=""):
    """Two runs of a suite in which "more" does 3% more than "base"."""
    assert set(first) == {f"{prefix}base", f"{prefix}more"}
    assert second == pytest.approx(first, rel=0.002)
    assert first[f"{prefix}more"] / first[f"{prefix}base"] == pytest.approx(1.03, abs=0.002)


def bench_twice(*command, **options):
    for folder in ("first", "second"):
        bench("--save", Path.cwd() / folder, *command, **options)
    return counts("first"), counts("second")
