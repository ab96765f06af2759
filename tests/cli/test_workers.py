"""Workers whose parent never loads papikit, that change folder, or that outlive their parent."""

import os
import sys
from pathlib import Path

import pytest

from support import run
from support.journals import calls_in, calls_in_each_file, collect, faults_of, gaps_in, report

PYTHON = sys.executable
WORKER = "import papikit\nfor _ in range(10):\n    with papikit.region('job'): pass\n"


@pytest.mark.parametrize(
    "start",
    [
        "os.wait() if os.fork() else (exec(worker), sys.exit())",
        "os.wait() if os.fork() else (exec(worker), os._exit(0))",
        "subprocess.run([sys.executable, '-c', worker])",
    ],
)
def test_a_later_worker_never_replaces_an_earlier_one(start):
    parent = f"import os, subprocess, sys\nworker = {WORKER!r}\nfor _ in range(3): {start}"
    Path("out.json").write_text("an earlier run's")
    result = collect("file", PYTHON, "-c", parent)
    assert calls_in(result) == {"job": 10}
    assert gaps_in(result) == [("process", "", 2)]
    assert calls_in_each_file() == [{"job": 10}] * 2


def test_a_scripts_later_run_replaces_its_earlier_one():
    result = collect("file", "sh", "-c", '"$0" -c "$1"; "$0" -c "$1$1"; true', PYTHON, WORKER)
    assert (calls_in(result), gaps_in(result), calls_in_each_file()) == ({"job": 20}, [], [])


@pytest.mark.parametrize("route", ["file", "folder"])
def test_a_child_in_another_folder_is_gathered(route):
    Path("elsewhere").mkdir()
    child = f"import subprocess; subprocess.run([{PYTHON!r}, '-c', {WORKER!r}], cwd='elsewhere')"
    result = collect(route, PYTHON, "-c", f"{WORKER}{child}")
    assert not os.listdir("elsewhere")
    if route == "file":
        assert (gaps_in(result), calls_in_each_file()) == ([("process", "", 1)], [{"job": 10}])
    else:
        assert calls_in(result) == {"job": 20}


def test_a_folder_is_where_the_program_began():
    Path("elsewhere").mkdir()
    moved = f"import os, papikit; os.chdir('elsewhere')\n{WORKER}"
    assert calls_in(collect("folder", PYTHON, "-c", moved)) == {"job": 10}


def test_a_child_that_outlives_the_owner_is_a_gap():
    # The pipe closes with the parent, and `collect` waits for the child's output to close.
    daemon = f"""{WORKER}import os, time
reading, writing = os.pipe()
if not os.fork():
    os.close(writing); os.read(reading, 1); time.sleep(0.05); exec({WORKER!r})"""
    assert gaps_in(collect("file", PYTHON, "-c", daemon)) == [("process", "", 1)]


def test_a_missing_file_points_to_its_workers():
    parent = f"import os, papikit\nos.wait() if os.fork() else exec({WORKER!r})"
    run(PYTHON, "-c", parent, env={"PAPIKIT_OUTPUT": "out.json"})
    assert "workers' files" in run("papikit", "report", "out.json", check=False).stderr


def test_a_warm_pools_own_regions_are_not_counted_twice_unsaid():
    code = """
import concurrent.futures, papikit
def job(_):
    with papikit.region("job"): bytearray(1 << 20)
if __name__ == "__main__":
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        pool.submit(int).result()
        papikit.configure_regions(["PAGE_FAULTS"], scope="process", descendants=True)
        with papikit.region("all"): list(pool.map(job, range(4)))
"""
    Path("pool.py").write_text(code)
    run(PYTHON, "pool.py", env={"PAPIKIT_OUTPUT": "out/", "PAPIKIT_EVENTS": "PAGE_FAULTS"})
    result = report("out")
    assert calls_in(result) == {"all": 1, "job": 4}
    assert faults_of(result)["quality"] == "estimated"
    assert "same work" in faults_of(result)["reason"]
