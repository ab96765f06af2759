"""What every language's tests share: paths, running programs, and building things once."""

import fcntl
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PAPIKIT_BUILD_DIR", ROOT / "build"))
PREFIX = BUILD / "prefix"
SUPPORT = ROOT / "tests/support"
LONG_STRESS = os.environ.get("PAPIKIT_STRESS") == "long"
C_FLAGS = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", f"-I{SUPPORT}"]


def run(*command, env=None, check=True, **options):
    """Run a command, with `env` laid over the environment; None there removes a variable."""
    merged = {**os.environ, **(env or {})}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [str(word) for word in command],
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        **options,
    )
    if check:
        assert done.returncode == 0, f"{command} gave {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def wait_until(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + 60
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return answer


def skip_outside_ci(reason):
    """Skip for want of something that Debian lacks. CI must have it."""
    if os.environ.get("CI"):
        pytest.fail(f"CI may not skip this: {reason}")
    pytest.skip(reason)


def built(name, sources, make):
    """Return BUILD/tests/name, after `make(path)` if it is older than the sources or the core."""
    target = BUILD / "tests" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{target}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = Path(f"{target}.done")
        inputs = [*sources, *(BUILD / "stamps").glob("*[!k]"), *SUPPORT.glob("*.[ch]")]
        if not stamp.exists() or any(p.stat().st_mtime > stamp.stat().st_mtime for p in inputs):
            stamp.unlink(missing_ok=True)
            make(target)
            stamp.touch()
    return target


def c_program(source, *flags, name=None, compiler="cc"):
    """Compile a C file with warnings as errors, and return the output's path."""
    source = ROOT / source
    return built(
        name or f"{source.parent.name}-{source.stem}",
        [source],
        lambda out: run(compiler, *C_FLAGS, source, *flags, "-o", out),
    )


def workload_library():
    """libworkload.so, whose one function is described in workload.h."""
    return c_program(SUPPORT / "workload.c", "-shared", "-fPIC", name="libworkload.so")


def tracked_files(*patterns):
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", "--", *patterns, cwd=ROOT)
    return [ROOT / name for name in listed.stdout.split("\0") if name and (ROOT / name).exists()]


def fresh_clone(place):
    """A git repository at `place` that holds the work tree as it is now."""
    for path in tracked_files():
        copy = place / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Snapshot"]):
        run("git", *step, cwd=place)
    return place


def first_on_library_path(folder):
    """An `env` for `run` in which libraries are looked for in `folder` first."""
    others = os.environ.get("LD_LIBRARY_PATH")
    return {"LD_LIBRARY_PATH": f"{folder}:{others}" if others else str(folder)}


def without_built_tree():
    """An `env` for `run` that takes the checkout and its build off every path."""
    env = {}
    for name, value in os.environ.items():
        kept = [part for part in value.split(":") if not part.startswith((str(BUILD), str(ROOT)))]
        if len(kept) != len(value.split(":")):
            env[name] = ":".join(kept) or None
    return env
