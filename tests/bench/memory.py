"""Peak resident memory, of saving many regions and of merging a large job."""

import json
import tempfile
from pathlib import Path

from support import c_program, run
from support.results import rank_of_job

SEVEN_EVENTS = (
    "TASK_CLOCK,CPU_CLOCK,PAGE_FAULTS,MINOR_FAULTS,MAJOR_FAULTS,CONTEXT_SWITCHES,CPU_MIGRATIONS"
)
SAVING_TARGET, MERGING_TARGET = 60, 200


def peak_megabytes(*command):
    """A child's peak starts from its parent's, so a small program runs the command."""
    return int(run(c_program("tests/bench/peak_memory.c"), *command).stdout) * 1024 / 1e6


def saving_regions(threads_are, reset, saved):
    program = c_program("tests/bench/many_regions.c", "-lpapikit")
    return peak_megabytes(program, SEVEN_EVENTS, threads_are, int(reset), saved)


def merging_ranks(ranks, job):
    for rank in range(ranks):
        (job / f"task_{rank}.json").write_text(json.dumps(rank_of_job(rank, ranks)))
    return peak_megabytes("papikit", "report", job)


def rows():
    """Each row's name, its peak and its target, in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        for threads_are in ("live", "exited"):
            saved = Path(folder, "regions.json")
            peak = max(saving_regions(threads_are, reset, saved) for reset in (False, True))
            yield f"saving 1,024 regions, 64 {threads_are} threads", peak, SAVING_TARGET
    with tempfile.TemporaryDirectory() as folder:
        yield "merging 5,000 ranks of 16 threads", merging_ranks(5000, Path(folder)), MERGING_TARGET
