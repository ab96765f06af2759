"""Jobs of several ranks, on this machine alone."""

import json
import os
from pathlib import Path

import pytest

from support import c_program, run
from support.mpi import LAUNCHERS
from support.results import count, rank_of_job


@pytest.fixture(params=LAUNCHERS)
def job(request):
    name = request.param
    program = c_program(
        "tests/cli/programs/ranks.c", "-lpapikit", name=f"ranks-{name}", compiler=f"mpicc.{name}"
    )

    def launch(*words, arguments=(), **options):
        return run(*LAUNCHERS[name], "-np", 4, *words, program, *arguments, timeout=120, **options)

    return launch


def merged(folder, load):
    run("papikit", "report", folder, "--json", "../merged.json")
    return load("../merged.json")


def test_one_folder_and_one_aggregate(job, load):
    done = job("papiex", "-f", "out", "-e", "PAGE_FAULTS")
    (folder,) = Path("out").iterdir()
    assert done.stderr.count("across 4 ranks") == done.stderr.count(" elapsed") == 1
    assert "slowest: rank 3" in done.stderr
    whole = merged("out", load)
    for rank in range(4):
        threads = [thread for thread in whole["threads"] if thread["rank"] == rank]
        assert any(0 <= count(thread) - 1000 * (rank + 1) < 20 for thread in threads)
        assert (folder / f"task_{rank}.summary").exists()
        assert len(os.listdir(folder / f"task_{rank}")) == len(threads) > 1
    assert count(whole) == sum(map(count, whole["ranks"])) > 10000


def test_ranks_never_overwrite_each_others_json(job, load):
    job("papikit", "stat", "-w", "--json", "run.json")
    assert sorted(os.listdir()) == [f"run.rank{rank}.json" for rank in range(4)]
    (work,) = merged(".", load)["regions"]
    assert (work["calls"], work["imbalance"]["slowest_rank"]) == (4, 3)
    os.remove("run.rank1.json")
    assert "missing ranks: 1" in run("papikit", "report", ".").stdout


def test_a_rank_that_dies_hangs_nobody(job, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # The launcher kills the rest outright.
    assert job("papiex", "-f", "out", arguments=["die"], check=False).returncode != 0
    (folder,) = Path("out").glob("ranks*")
    assert "rank 3 was killed by signal 9" in run("papikit", "report", folder).stdout


def slurm_task(rank, step=0):
    names = ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"]
    return dict(zip(names, [rank, 2, 77, step]))


def test_slurm_steps_and_repeated_runs_each_get_a_folder():
    order = [(0, 0), (0, 0), (0, 1), (1, 1), (1, 0), (1, 0)]
    reports = [run("papiex", "true", env=slurm_task(*task)).stderr for task in order]
    assert ["across 2 ranks" in report for report in reports] == [False] * 3 + [True] * 3
    assert [len(list(folder.glob("task_*.json"))) for folder in Path().iterdir()] == [2] * 3


def test_a_batch_script_is_not_a_rank():
    env = {"SLURM_PROCID": 0, "SLURM_NTASKS": 4, "SLURM_JOB_ID": 7, "SLURM_JOB_NODELIST": "a"}
    run("papikit", "stat", "--json", "run.json", "true", env=env)
    assert os.listdir() == ["run.json"]


def test_merging_512_ranks():
    present = [rank for rank in range(512) if rank not in (3, 100, 101, 102)]
    for rank in present:
        Path(f"task_{rank}.json").write_text(json.dumps(rank_of_job(rank, 512)))
    report = run("papikit", "report", ".").stdout
    assert f"{sum(16 * (100 + rank) for rank in present):,}" in report
    assert f"imbalance {2 * 508 / 509:.2f} (slowest: rank 7)" in report
    assert "across 8,128 threads" in report
    assert "missing ranks: 3, 100-102" in report


def test_ranks_of_different_commands_are_pointed_out():
    run("papiex", "true", env=slurm_task(0))
    assert "different commands" in run("papiex", "echo", env=slurm_task(1)).stderr


@pytest.mark.parametrize(
    ("other", "words"), [({"rank": 0}, "comes twice"), ({"job": "other"}, "is of another")]
)
def test_two_jobs_are_not_merged(other, words):
    Path("a.json").write_text(json.dumps(rank_of_job(0, 2)))
    Path("b.json").write_text(json.dumps({**rank_of_job(1, 2), **other}))
    done = run("papikit", "report", ".", check=False)
    assert done.returncode == 2
    assert words in done.stderr
