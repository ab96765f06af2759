"""A busy program is read, and killed, at random moments."""

import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import LONG_STRESS, c_program
from support.journals import report

THREADS_AT_ONCE = 2


def finished_calls():
    return int.from_bytes(Path("finished").read_bytes(), sys.byteorder)


def snapshot_with(least, is_dead):
    """Checks a snapshot that must hold `least` calls, and returns its calls."""
    if not list(Path("out").glob("*.journal")):
        assert least == 0
        return 0
    result = report("out")
    lost = result.get("gaps", [])
    assert all(is_dead and "still open" in gap["reason"] for gap in lost), lost
    calls = 0
    for thread in result.get("threads", []):
        (request,) = thread["regions"]
        steps = request.get("regions", [])
        ahead = sum(step["calls"] for step in steps) - request["calls"]
        assert 0 <= ahead <= (request.get("discarded", 0) if is_dead else float("inf"))
        if request["calls"] and not ahead:
            clock = request["totals"]["TASK_CLOCK"]
            inside = sum(step["totals"]["TASK_CLOCK"]["value"] or 0 for step in steps)
            assert clock["value"] == clock["self"] + inside
        calls += request["calls"]
    assert calls == sum(region["calls"] for region in result.get("regions", [])) >= least
    return calls


@pytest.mark.stress
def test_every_snapshot_is_consistent_and_holds_the_finished_calls():
    command = [c_program("tests/cli/programs/busy.c", "-lpapikit"), "finished"]
    env = {**os.environ, "PAPIKIT_OUTPUT": "out/", "PAPIKIT_EVENTS": "TASK_CLOCK"}
    for kill in range(1000 if LONG_STRESS else 30):
        Path("finished").write_bytes(bytes(8))
        shutil.rmtree("out", ignore_errors=True)
        with subprocess.Popen(command, env=env) as program:
            try:
                # Every tenth dies while it starts, or makes its journal.
                while kill % 10 and not finished_calls():
                    assert program.poll() is None
                    time.sleep(0.001)
                time.sleep(random.uniform(0, 0.015))
                running = snapshot_with(finished_calls(), is_dead=False) if kill % 5 == 1 else 0
            finally:
                program.kill()
        least = finished_calls()
        assert running <= snapshot_with(least, is_dead=True) <= least + THREADS_AT_ONCE
