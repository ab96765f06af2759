"""The Go example, against the installed library."""

import fcntl
import shutil

import pytest

from support import BUILD, ROOT, run

EXAMPLE = ROOT / "examples/go"


def go(*arguments, cwd=EXAMPLE):
    """Run go, one at a time: two that start with an empty cache would each compile the runtime."""
    place = BUILD / "go"
    place.mkdir(exist_ok=True)
    env = {"GOCACHE": place / "cache", "GOFLAGS": "-buildvcs=false", "GOPROXY": "off"}
    with open(place / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("go", *arguments, cwd=cwd, env={**env, "CGO_ENABLED": 1})


def test_counts_are_exact(tmp_path):
    go("build", "-o", tmp_path / "count")
    *counts, error = run(tmp_path / "count", env={"GOMAXPROCS": 4}).stdout.splitlines()
    assert counts == [
        "1000 pages: 1000 faults",
        *(f"{pages} pages in a goroutine: {pages} faults" for pages in (100, 200, 300)),
    ]
    assert error.startswith("ENOEVNT: ") and "PAGE_FAULTS" in error


def test_without_the_lock_the_goroutine_leaves_its_counters(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    binding = tmp_path / "papikit.go"
    binding.write_text(binding.read_text().replace("runtime.LockOSThread()", ""))
    go("build", "-o", "unlocked", cwd=tmp_path)
    for _ in range(20):
        done = run(tmp_path / "unlocked", env={"GOMAXPROCS": 4}, check=False)
        if done.returncode != 0:
            assert done.stderr.startswith("ETHREAD: ")
            return
    pytest.fail("no goroutine ever changed threads, so the example does not show its trap")


def test_gofmt():
    assert run("gofmt", "-d", EXAMPLE).stdout == ""


def test_go_vet():
    go("vet")
