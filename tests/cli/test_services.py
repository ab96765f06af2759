"""Real servers, pools, launchers and libraries keep every finished call, by every route."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

import papikit
from support import ROOT, c_program, run
from support.journals import (
    ROUTES,
    calls_in,
    calls_in_each_file,
    collect,
    collected,
    faults_of,
    gaps_in,
    journaled,
    regions_in,
    report,
)
from support.mpi import LAUNCHERS

PROGRAMS = ROOT / "tests/cli/programs"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def calls_by(route):
    """With PAPIKIT_OUTPUT=FILE each process has a file, and the owner may have none."""
    if route != "file":
        return calls_in(collected(route))
    own = calls_in(collected(route)) if Path("out.json").exists() else {}
    return dict(sum(map(Counter, calls_in_each_file()), Counter(own)))


# ---- Servers ----

SERVERS = {
    "uvicorn": "uvicorn service:asgi --lifespan off --fd {}",
    "gunicorn": "gunicorn service:wsgi --workers 2 --bind fd://{}",
}


@contextmanager
def serving(route, server):
    """Yields a function that sends a request. SIGTERM then stops the server."""
    env = {**os.environ, "HOME": os.getcwd(), "XDG_RUNTIME_DIR": os.getcwd()}
    env |= {"PYTHONPATH": f"{PROGRAMS}:{env['PYTHONPATH']}"}
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def send():
            connection = HTTPConnection(*listener.getsockname(), timeout=120)
            connection.request("GET", "/", headers={"Connection": "close"})
            return connection

        words = SERVERS[server].format(listener.fileno()).split()
        command = [*ROUTES[route][0], sys.executable, "-m", *words]
        with subprocess.Popen(command, env=env, pass_fds=[listener.fileno()]) as process:
            try:
                yield send
            finally:
                process.terminate()
        assert process.returncode in (0, -signal.SIGTERM)


def await_answers(connections):
    for connection in connections:
        with connection.getresponse() as response:
            assert response.status == 200
        connection.close()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("server", SERVERS)
def test_a_server_that_is_stopped_by_sigterm(server, route):
    with serving(route, server) as send:
        first = send()
        wait_until(lambda: server == "uvicorn" or list(Path().glob("worker.*")))
        await_answers([first, *(send() for _ in range(9))])
        if route in ("file", "folder"):
            assert calls_by(route) == {"request": 10}
        if route == "folder":
            running = papikit.load("out")
            assert (running.complete, running.regions["request"].calls) == (True, 10)
            assert len({thread.pid for thread in running.threads}) == 1 + (server == "gunicorn")
        await_answers([send() for _ in range(10)])
    assert calls_by(route) == {"request": 20}
    if route != "file":
        result = collected(route)
        faults = faults_of(regions_in(result)["request"])
        assert (gaps_in(result), faults["quality"]) == ([], "exact")
        assert 2000 <= faults["value"] <= 2200


# ---- Pools ----

POOL = """
import multiprocessing, sys
import papikit

def job(_):
    with papikit.region("job"):
        pass
    everyone.wait()

def keep(barrier):
    global everyone
    everyone = barrier

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    with context.Pool(3, keep, [context.Barrier(3)]) as pool:
        pool.map(job, range(6), chunksize=1)
    with papikit.region("parent"):
        pass
"""


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_that_terminates_its_workers(method, route):
    Path("pool.py").write_text(POOL)
    result = collect(route, sys.executable, "pool.py", method, env={"TMPDIR": None})
    if route == "file":
        assert (calls_in(result), calls_in_each_file()) == ({"parent": 1}, [{"job": 2}] * 3)
        assert gaps_in(result) == [("process", "", 3)]
    else:
        assert (calls_in(result), gaps_in(result)) == ({"job": 6, "parent": 1}, [])


def test_a_child_that_is_given_pythons_copy_of_the_environment_does_not_take_the_file():
    script = f"""if True:
        import os, subprocess, papikit
        for _ in range(2):
            subprocess.run(["{journaled()}", "calls", "child", "1"], env=dict(os.environ))
        with papikit.region("parent"):
            pass
    """
    assert calls_in(collect("file", sys.executable, "-c", script)) == {"parent": 1}
    assert calls_in_each_file() == [{"child": 1}] * 2


# ---- Jobs ----


@pytest.mark.parametrize("route", [*ROUTES, "stat of the launcher"])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_cancelled_job(launcher, route):
    program = c_program(
        "tests/cli/programs/ranks.c",
        "-lpapikit",
        name=f"ranks-{launcher}",
        compiler=f"mpicc.{launcher}",
    )
    mpirun = [*LAUNCHERS[launcher], "-np", "2"]
    prefix = [*mpirun, *ROUTES[route][0]] if route in ROUTES else [*ROUTES["stat"][0], *mpirun]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen([*prefix, program, "hang"], **streams) as job:
        try:
            assert [job.stdout.readline(), job.stdout.readline()] == [b"hanging\n"] * 2
        finally:
            job.terminate()
        job.communicate()
    # A launcher need not wait for what it has killed.
    wait_until(lambda: not list(Path(os.environ["TMPDIR"]).glob("papikit*")))
    result = report({"papiex": "out", "folder": "out"}.get(route, "."))
    assert calls_in(result) == {"work": 2, "hang": 0}
    assert ("call", "hang", 2) in gaps_in(result)


@pytest.mark.parametrize("route", ["stat", "papiex"])
def test_a_rank_that_is_killed_together_with_its_command(route):
    """As MPICH does at MPIEXEC_TIMEOUT. The other rank ends by itself, and has totals."""
    ranks = [{"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": "2"} for rank in (0, 1)]
    ranks = [{**rank, "SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0"} for rank in ranks]
    command = [*ROUTES[route][0], journaled(), "calls", "work", "3"]
    run(*command, env=ranks[0])
    options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options["start_new_session"] = True
    with subprocess.Popen([*command, "wait"], env={**os.environ, **ranks[1]}, **options) as rank:
        assert rank.stdout.readline() == b"waiting\n"
        os.killpg(rank.pid, signal.SIGKILL)
        rank.stderr.read()
    result = report("out" if route == "papiex" else ".")
    assert (calls_in(result), gaps_in(result)) == ({"work": 6}, [("reading", "", 1)])
    assert faults_of(regions_in(result)["work"])["quality"] == "exact"
    assert faults_of(result)["quality"] == "not-counted"


# ---- Two copies of the core ----

AROUND_A_LIBRARY = """
import ctypes, os, sys
library, first, ending = sys.argv[1:]
if first == "python":
    import papikit
solve = ctypes.CDLL(library).solve
import papikit

for _ in range(3):
    with papikit.region("python"):
        solve(1000)
(os._exit if ending == "_exit" else sys.exit)(0)
"""


def around_a_library(route, first, ending, **options):
    library = c_program("tests/cli/programs/library.c", "-shared", "-fPIC", "-lpapikit")
    return collect(route, sys.executable, "-c", AROUND_A_LIBRARY, library, first, ending, **options)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("first", ["python", "library"])
@pytest.mark.parametrize("ending", ["exit", "_exit"])
def test_a_librarys_region_nests_in_pythons(route, first, ending):
    result = around_a_library(route, first, ending)
    assert (calls_in(result), gaps_in(result)) == ({"python": 3, "python/library": 3}, [])
    outer, inner = map(faults_of, regions_in(result).values())
    assert 3000 <= inner["value"] <= outer["value"] <= 3050
    assert outer["self"] == outer["value"] - inner["value"]
    if route in ("file", "folder"):
        assert faults_of(result)["value"] == outer["value"]
