"""Jobs on a real Slurm."""

import os
import signal
import tempfile
from pathlib import Path

import pytest

from support import c_program, run, slurm, wait_until
from support.journals import calls_in, gaps_in, journaled, report
from support.results import count

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as home, slurm.cluster(Path(home)) as env:
        yield env


@pytest.fixture
def submit(cluster, tmp_path):
    """What Slurm kills outright leaves its temporary folder."""
    env = {**cluster, "TMPDIR": tmp_path}
    return lambda *command, **options: run(*command, env=env, timeout=120, **options)


@pytest.mark.parametrize("plugin", ["none", "pmi2", "pmix", "cray_shasta"])
def test_each_step_is_a_job(submit, subject, plugin):
    step = f"srun --mpi={plugin} -n3 papiex -e faults {subject} touch"
    done = submit("salloc", "-n3", "sh", "-c", f"{step} 1000 && {step} 2000")
    assert done.stderr.count("across 3 ranks") == 2
    jobs = [report(folder) for folder in Path().iterdir()]
    assert sorted(count(job) // 1000 for job in jobs) == [3, 6]
    assert jobs[0]["job"] != jobs[1]["job"]


def test_an_mpi_program(submit):
    source = "tests/cli/programs/ranks.c"
    program = c_program(source, "-lpapikit", name="ranks-mpich", compiler="mpicc.mpich")
    launch = ["env", "UCX_TLS=self,sm", "srun", "--mpi=pmi2", "-n4"]
    assert "slowest: rank 3" in submit(*launch, "papiex", "-o", "out", program).stderr
    refused = submit(*launch, "papikit", "stat", "--repeat", 2, program, check=False)
    assert (refused.returncode, "put it outside" in refused.stderr) == (2, True)


def in_terminal(submit, line, typed=""):
    submit("script", "-qec", line, "/dev/null", input=typed)


@pytest.mark.parametrize("plugin", ["none", "pmi2"])
def test_what_is_typed_in_a_shell_is_not_a_rank(submit, plugin):
    typed = f"""papikit stat --json serial.json true
PAPIKIT_OUTPUT=regions.json {journaled()} calls work 1
(sh -c 'sleep 0.1; papikit stat --json detached.json true' &) 2>&1 | cat
srun --overlap -n2 papikit stat --json step.json true </dev/null
exit
"""
    in_terminal(submit, f"srun --mpi={plugin} -n4 --pty bash --norc", typed)
    names = ["detached.json", "regions.json", "serial.json", "step.rank0.json", "step.rank1.json"]
    assert sorted(os.listdir()) == names
    assert "rank" not in report("serial.json")


def test_a_script_with_a_terminal_is_still_four_ranks(submit):
    in_terminal(submit, "srun -n4 --pty sh -c 'papikit stat -w --json r.json true; :'")
    assert sorted(os.listdir()) == [f"r.rank{rank}.json" for rank in range(4)]


def running_job(submit, command, ready):
    script = f"srun --unbuffered {' '.join(map(str, command))} < <(sleep 600)"
    Path("job.sh").write_text(f"#!/bin/bash\n{script}\n")
    job = submit("sbatch", "--parsable", "-n2", "--output=log", "job.sh").stdout.strip()
    wait_until(lambda: os.path.exists("log") and ready(Path("log").read_bytes()), "the ranks")
    return job


def cancel(submit, job):
    submit("scancel", job)
    wait_until(lambda: not submit("squeue", "--noheader").stdout, "the job to end")


@pytest.mark.parametrize("route", [["papiex", "-o", "out"], ["env", "PAPIKIT_OUTPUT=out/"]])
def test_a_cancelled_job_has_its_regions(submit, route):
    command = [*route, journaled(), "calls", "work", 3, "begin", "hang", "wait"]
    cancel(submit, running_job(submit, command, lambda log: log.count(b"waiting") == 2))
    result = report("out")
    assert (len(result["ranks"]), calls_in(result)) == (2, {"work": 6, "hang": 0})
    assert ("call", "hang", 2) in gaps_in(result)


def test_a_signal_to_a_step_reaches_each_rank_once(submit):
    command = ["papiex", "-nw", c_program("tests/cli/programs/undisturbed.c"), "signals"]
    job = running_job(submit, command, lambda log: log.count(b"\n") == 2)
    for number in map(int, (signal.SIGUSR2, signal.SIGPWR)):
        submit("scancel", f"--signal={number}", job)
        wait_until(lambda n=number: Path("log").read_bytes().count(bytes([n, 0])) >= 2, "signals")
    submit("scancel", "--signal=KILL", job)
    assert Path("log").read_bytes().count(bytes([signal.SIGUSR2, 0])) == 2
