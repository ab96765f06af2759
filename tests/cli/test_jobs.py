"""Knowing the job and the rank under each launcher, and never guessing."""

import os
from pathlib import Path

import pytest

from support import c_program, run
from support.journals import calls_in, journaled, report
from support.mpi import LAUNCHERS
from support.results import count

# What each launcher's documents say that it sets, for a rank of a job of two.
OUTER_STEP = "SLURM_JOB_ID=9 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"
HYDRA = "PMI_RANK={rank} PMI_SIZE=2 MPI_LOCALRANKID={rank}"
VARIABLES = {
    "Intel MPI": HYDRA + " I_MPI_HYDRA_UUID=9d26-{job}",
    "Intel MPI in Slurm": f"{OUTER_STEP} PMI_JOBID=9.0 {HYDRA} I_MPI_HYDRA_UUID=9d26-{{job}}",
    "Flux": "FLUX_TASK_RANK={rank} FLUX_JOB_SIZE=2 FLUX_JOB_ID=ƒ3E{job} PMI_RANK={rank} PMI_SIZE=2",
    "Flux with no PMI": "FLUX_TASK_RANK={rank} FLUX_JOB_SIZE=2 FLUX_JOB_ID=ƒ3E{job}",
    "two instances of Flux": "FLUX_TASK_RANK={rank} FLUX_JOB_SIZE=2 FLUX_JOB_ID=ƒ3E "
    "FLUX_JOB_ID_PATH=/ƒ{job}/ƒ3E",
    "PALS": "PALS_RANKID={rank} PALS_APID=52f1-{job} PMI_RANK={rank} PMI_SIZE=2 PMI_JOBID=4",
    "PALS with no size": "PALS_RANKID={rank} PALS_APID=52f1-{job} PALS_LOCAL_SIZE=2",
    "named by hand": "PMI_RANK={rank} PMI_SIZE=2 PAPIKIT_JOB=run-{job}",
}
UNNAMED = f"{OUTER_STEP} {HYDRA}"


def as_rank(variables, job, rank, *command, **options):
    return run("env", *variables.format(job=job, rank=rank).split(), *command, **options)


def refusal(path):
    done = run("papikit", "report", path, check=False)
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize("launcher", VARIABLES)
def test_two_jobs_in_one_folder_stay_apart(launcher):
    for job, rank in [(1, 0), (2, 1), (1, 1), (2, 0)]:
        as_rank(VARIABLES[launcher], job, rank, "papiex", journaled(), "calls", f"job{job}", 3)
    jobs = [report(folder) for folder in Path().glob("[!.]*")]
    assert sorted(list(calls_in(job).items()) for job in jobs) == [[("job1", 6)], [("job2", 6)]]
    for job in jobs:
        assert [rank["rank"] for rank in job["ranks"]] == [0, 1]
        is_noted = any("job's size" in note for note in job.get("notes", []))
        assert is_noted == (launcher == "PALS with no size")


ROUTES = {
    "command": ["papikit", "stat", "--json", "out/r.json"],
    "file": ["PAPIKIT_OUTPUT=out/r.json"],
    "folder": ["PAPIKIT_OUTPUT=out/"],
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("launcher", VARIABLES)
def test_ranks_of_two_jobs_are_not_merged(launcher, route):
    def launch(job, rank):
        as_rank(VARIABLES[launcher], job, rank, *ROUTES[route], journaled(), "calls", "work", 3)

    os.mkdir("out")
    launch(1, 0)
    launch(1, 1)
    assert (len(os.listdir("out")), calls_in(report("out"))) == (2, {"work": 6})
    launch(2, 1)
    assert "more than one job" in refusal("out")


@pytest.mark.parametrize("route", ROUTES)
def test_ranks_whose_job_has_no_name_are_merged_only_on_the_users_word(route):
    os.mkdir("out")
    for rank in range(2):
        as_rank(UNNAMED, 1, rank, *ROUTES[route], journaled(), "calls", "work", 3)
    assert "set PAPIKIT_JOB" in refusal("out")
    assert "6 " in run("papikit", "report", "out", env={"PAPIKIT_JOB": "one"}).stdout


def test_ranks_whose_job_has_no_name_each_get_a_folder():
    reports = [as_rank(UNNAMED, 1, rank, "papiex", "-o", "out", "true").stderr for rank in (0, 1)]
    assert all("did not name the job" in text and "elapsed" in text for text in reports)
    assert sorted(map(str, Path().glob("*/*.json"))) == ["out.1/task_1.json", "out/task_0.json"]


def test_rank_0s_threads_are_labelled_like_the_others(subject):
    for rank in range(2):
        done = as_rank(VARIABLES["Flux"], 1, rank, "papiex", subject, "threads")
    assert [done.stderr.count(f"rank {rank}: programs-subj") for rank in (0, 1)] == [4, 4]
    assert "rank" not in run("papiex", "-n", subject, "threads").stderr


def test_no_gather_leaves_the_ranks_files_alone():
    for rank in range(2):
        done = as_rank(VARIABLES["Flux"], 1, rank, "papiex", "--no-mpi-gather", "-o", "out", "true")
    assert (done.stderr, os.listdir()) == ("", ["out"])
    assert len(report("out")["ranks"]) == 2


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_repeating_an_mpi_program_is_refused(launcher):
    def repeat(*command, **options):
        words = ["-np", 2, "papikit", "stat", "--repeat", 2, "--json", "r.json", *command]
        return run(*LAUNCHERS[launcher], *words, timeout=120, **options)

    source, name = "tests/cli/programs/ranks.c", f"ranks-{launcher}"
    program = c_program(source, "-lpapikit", name=name, compiler=f"mpicc.{launcher}")
    direct = repeat(program, check=False)
    assert (direct.returncode != 0, os.listdir()) == (True, [])
    wrapped = repeat("sh", "-c", f"{program}; :", check=False)
    assert wrapped.returncode != 0
    for done in direct, wrapped:
        assert "put it outside" in done.stderr
    assert "only 1 of the 2 runs" in wrapped.stderr
    repeat("true")
    assert report("r.rank1.json")["runs"] == 2


@pytest.mark.parametrize("driverless", [False, True])
def test_a_command_that_only_one_rank_runs_is_not_taken_for_the_program(subject, driverless):
    prefix = (
        ["sh", "-c", run("papiex", "-s").stdout + 'exec "$@"', "sh"] if driverless else ["papiex"]
    )
    program = subject, "touch", 5000
    turns = [(0, ["mkdir", "made"]), (0, program), (1, program)]
    for rank, command in [turns[0], turns[2], turns[1]] if driverless else turns:
        as_rank(VARIABLES["Flux"], 1, rank, *prefix, *command)
    (folder,) = Path().glob(f"{subject.name}.*")
    assert [count(rank) // 1000 for rank in report(folder)["ranks"]] == [5, 5]


def test_a_bound_rank_that_visits_other_cpus_gets_no_note(subject):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2 or os.cpu_count() > 32:
        pytest.skip("this needs 2 to 32 CPUs")
    words = (
        "taskset",
        "-c",
        cpus[0],
        "papikit",
        "stat",
        "taskset",
        "-c",
        cpus[1],
        subject,
        "touch",
        9000,
    )
    assert "privilege" not in as_rank(VARIABLES["Flux"], 1, 0, *words).stderr
