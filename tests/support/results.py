"""Reading and making up saved results."""

import json
from pathlib import Path

from support import run

SUM, RANKS, RUNS = range(3)


def count(node, event="PAGE_FAULTS"):
    return node["totals"][event]["value"]


def note_kinds(node):
    """But for the one that comes and goes with the load on a virtual machine's host."""
    return [note["kind"] for note in node.get("note_kinds", []) if note["kind"] != "stolen-time"]


def note_figures(node, kind):
    """The figures of the node's one note of that kind."""
    (note,) = [note for note in node.get("note_kinds", []) if note["kind"] == kind]
    return note.get("figures", {})


def thousands(nodes):
    """Each node's page faults in whole thousands, which the workloads touch."""
    return [count(node) // 1000 for node in nodes]


def value(number, source="perf", **more):
    return {"value": number, "source": source, "domain": "user", "quality": "exact", **more}


def document(totals, **more):
    return {"format": "papikit", "version": 1, "scope": "command", "totals": totals, **more}


def single(number, **more):
    return document({"TOT_INS": value(number, **more)})


def sampled(samples, **more):
    return single(sorted(samples)[len(samples) // 2], samples=samples, **more)


def compare(old, new, *flags):
    """Runs `papikit compare` on two documents, which it leaves in old.json and new.json."""
    for name, content in [("old.json", old), ("new.json", new)]:
        Path(name).write_text(json.dumps(content))
    return run("papikit", "compare", "old.json", "new.json", *flags, check=False)


def region(name, faults, elapsed_ns, *inner):
    totals = {"PAGE_FAULTS": value(faults)}
    return {"name": name, "calls": 1, "elapsed_ns": elapsed_ns, "totals": totals, "regions": inner}


def rank_of_job(rank, size, threads=16):
    """A rank whose "solve" takes twice as long as the others' if it is rank 7."""
    events = ["PAGE_FAULTS", "TASK_CLOCK", "TOT_INS", "TOT_CYC", "BR_INS", "BR_MSP"]
    sweep = region("sweep", 60, 600)
    return document(
        {event: value(threads * (100 + rank)) for event in events},
        rank=rank,
        job_size=size,
        job="job",
        host=f"node{rank // 32}",
        elapsed_ns=5000,
        regions=[region("solve", 100, 2000 if rank == 7 else 1000, sweep), region("io", 30, 400)],
        threads=[
            {
                **{"rank": rank, "pid": 1000 + rank, "tid": 2000 + thread, "name": "worker"},
                "totals": {event: value(100 + rank) for event in events},
            }
            for thread in range(threads)
        ],
    )
