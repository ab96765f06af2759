"""--papikit-simulate: starting the same pytest again, under the simulator."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from typing import Any

import pytest

SLOWDOWN = 30

# `pytest` and `python -m pytest` differ in sys.path, and a caller of pytest.main may have added to
# it. Unlike PYTHONPATH, this does not pass on to the tests' own subprocesses.
START = (
    "import sys; sys.path[:] = {!a}; "
    "import runpy; runpy.run_module('pytest', run_name='__main__', alter_sys=True)"
)


def has_fixed_seed() -> bool:
    seed = os.environ.get("PYTHONHASHSEED", "")
    return seed.strip().isdigit() and not sys.flags.ignore_environment


def chosen_events() -> str:
    given = os.environ.get("PAPIKIT_EVENTS", "")
    return given if given.replace(",", "").strip() else "TOT_INS"


def count_instructions_by_default(config: pytest.Config) -> None:
    patch = pytest.MonkeyPatch()
    patch.setenv("PAPIKIT_EVENTS", chosen_events())
    config.add_cleanup(patch.undo)


class LongerTimeouts:
    """A plugin. Limits that were set for pytest-timeout are meant for a native run."""

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> object:
        longer = settings._replace(timeout=settings.timeout * SLOWDOWN)
        return sys.modules["pytest_timeout"].pytest_timeout_set_timer(item, longer)


def simulator_command() -> list[str]:
    from papikit._executable import papikit_command

    try:
        return [papikit_command(), "stat", "-w", "--simulate", "--"]
    except FileNotFoundError as error:
        raise pytest.UsageError(f"--papikit-simulate needs {error}") from None


def environment() -> dict[str, str]:
    variables = dict(os.environ)
    if sys.flags.ignore_environment:  # -E or -I, which would also ignore the seed.
        variables = {k: v for k, v in variables.items() if not k.startswith("PYTHON")}
    if not has_fixed_seed():
        variables["PYTHONHASHSEED"] = "0"
    variables.pop("PAPIEX_DEFAULT_ARGS", None)
    variables["PAPIKIT_EVENTS"] = chosen_events()
    return variables


def interpreter(config: pytest.Config) -> list[str]:
    flags: list[str] = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    flags = [{"-I": "-s"}.get(flag, flag) for flag in flags if flag != "-E"]
    # A program's first handler of SIGSEGV makes the simulator translate all its code again. pytest
    # sets one when most of its own has run.
    if config.pluginmanager.has_plugin("faulthandler"):
        flags += "-X", "faulthandler"
    return [sys.executable, *flags]


def arguments(config: pytest.Config) -> list[str]:
    """The child reads PYTEST_ADDOPTS and the configuration file for itself."""
    words: list[str] = []
    for plugin in config.invocation_params.plugins or ():
        if not isinstance(plugin, str):
            raise pytest.UsageError(
                f"--papikit-simulate runs pytest in a new process, which cannot have {plugin!r}: "
                "give pytest.main the name of the plugin's module"
            )
        words += "-p", plugin
    return [*words, *map(str, config.invocation_params.args)]


def restart(config: pytest.Config) -> tuple[list[str], dict[str, str]] | None:
    """The command that runs this session as it should be, and its variables; None if it is so."""
    variables = environment()  # Before papikit is imported, and claims PAPIKIT_OUTPUT.
    from papikit._settling import is_simulated

    simulated = is_simulated()
    if simulated and has_fixed_seed():
        return None
    if hasattr(config, "workerinput"):
        raise pytest.UsageError("--papikit-simulate cannot reach a worker on another machine")
    simulator = [] if simulated else simulator_command()
    start = START.format([str(entry) for entry in sys.path])
    command = [*simulator, *interpreter(config), "-c", start, *arguments(config)]
    sys.stdout.flush()
    sys.stderr.flush()
    return command, variables


def is_the_whole_program(config: pytest.Config) -> bool:
    """Whether pytest was started as a command, so that nothing waits for it to return."""
    main = vars(sys.modules["__main__"])
    is_module = getattr(main.get("__spec__"), "name", "") == "pytest.__main__"
    is_script = "console_main" in main or "_console_main" in main
    return (is_module or is_script) and list(config.invocation_params.args) == sys.argv[1:]


def replace_process(config: pytest.Config) -> None:
    """Signals, the terminal and the exit status are then the new pytest's own."""
    if is_the_whole_program(config) and (plan := restart(config)):
        command, variables = plan
        os.execve(command[0], command, variables)


def run_in_child(config: pytest.Config) -> int | None:
    """For pytest.main, which must return. None if the session is to run here."""
    plan = restart(config)
    if plan is None:
        return None
    command, variables = plan
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.stop_global_capturing()  # It holds standard input.
    child = subprocess.Popen(command, env=variables, cwd=config.invocation_params.dir)
    try:
        while child.returncode is None:
            # The terminal sends Ctrl-C to the child as well, which then ends in its own way.
            with contextlib.suppress(KeyboardInterrupt):
                child.wait()
    finally:
        child.terminate()
    return child.returncode if child.returncode >= 0 else 128 - child.returncode
