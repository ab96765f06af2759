"""pytest for other Pythons, and other projects' plugins.

Each has a folder of its own, since a plugin among the test tools would load into every run.
"""

import fcntl
import shutil
import sys

from support import BUILD, pythons, run


def installed(version, *packages):
    """A folder that has the packages, for that Python. It outlasts changes to the core."""
    folder = BUILD / "tests" / "-".join(["packages", version, *packages])
    folder.parent.mkdir(parents=True, exist_ok=True)
    python = sys.executable if version == pythons.OWN else pythons.interpreter(version)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            pip = python, "-m", "pip", "install", "-q"
            run(*pip, "--target", folder, *packages, env={"PYTHONPATH": None})
            (folder / ".complete").touch()
    return folder


def python_with(version, *packages):
    """A command that runs that Python, and an `env` in which it has papikit and the packages."""
    python, env = pythons.with_package(version)
    own = env.get("PYTHONPATH", BUILD / "python")
    folders = [own, *(installed(version, package) for package in packages)]
    return python, {"PYTHONPATH": ":".join(map(str, folders))}


def pytest_on(version, folder):
    """Likewise with pytest and the plugin, which for another Python is copied to `folder`."""
    if version == pythons.OWN:
        return python_with(version)
    python, env = python_with(version, "pytest")
    shutil.copytree(BUILD / "python/pytest_papikit", folder / "pytest_papikit")
    return python, {
        "PYTHONPATH": f"{env['PYTHONPATH']}:{folder}",
        "PYTEST_PLUGINS": "pytest_papikit",
    }


def pytest_in(folder, *options, env=(), command=(sys.executable, "-m", "pytest")):
    return run(*command, *options, cwd=folder, env={**OUTSIDE_A_TEST, **dict(env)}, check=False)


OUTSIDE_A_TEST = {"PYTEST_CURRENT_TEST": None, "PYTHONHASHSEED": None, "COLUMNS": 200}
