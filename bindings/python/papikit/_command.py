"""The options and the report of `python -m papikit`.

It imports little, and no argparse: a module that is loaded here would cost the script nothing.
"""

from __future__ import annotations

import atexit
import os
import sys

from . import _native, _output, _script
from ._result import Snapshot, Stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

USAGE = "usage: python -m papikit [-e EVENT] [-o FILE] (SCRIPT | -m MODULE) [ARGUMENT...]"
HELP = f"""{USAGE}

Runs a Python program, and shows each function's calls and count on standard error.

  -e, --event EVENT   what to count: TASK_CLOCK by default, or TOT_INS under the simulator
  -o, --output FILE   save the result instead: JSON, or by the suffix .html, .csv or .txt
  -m MODULE           run a module, as python -m does
  --install-kernel    instead, add a Jupyter kernel that runs under the simulator
  -h, --help          show this

The exit status is the program's, or 2 if it could not be started or the profile is lost."""

OPTIONS = {"-e": "event", "--event": "event", "-o": "output", "--output": "output", "-m": "module"}


def fail(message: str) -> NoReturn:
    print(f"python -m papikit: {message}", file=sys.stderr)
    raise SystemExit(2)


def take_options(words: list[str]) -> dict[str, str]:
    """Remove our options from `words`, which leaves the script, if any, and its arguments."""
    options: dict[str, str] = {}
    while words and words[0].startswith("-") and "module" not in options:
        word = words.pop(0)
        if word == "--":
            break
        if word in ("-h", "--help"):
            print(HELP)
            raise SystemExit
        if word == "--install-kernel":
            fail(f"{word} takes no other arguments")
        flag, joined, value = word.partition("=") if word[:2] == "--" else (word[:2], "", word[2:])
        if flag not in OPTIONS:
            fail(f"unknown option {word}\n{USAGE}")
        if not value and not joined and words:
            value = words.pop(0)
        if not value:
            fail(f"{flag} needs a value\n{USAGE}")
        if OPTIONS[flag] in options:
            fail(f"{flag} may be given only once")
        options[OPTIONS[flag]] = value
    if not words and "module" not in options:
        fail(f"name a script, or a module with -m\n{USAGE}")
    return options


def writable_path(path: str) -> str:
    """An absolute path, since the program may change folder. It fails now, not after a long run."""
    absolute = os.path.abspath(path)
    if os.path.isdir(absolute) or path.endswith("/"):
        fail(f"cannot write {path}: it is a folder")
    if path.endswith(".py"):
        fail(f"cannot write {path}: it is Python source, so -o may lack its FILE")
    try:
        _output.file_format(path, None, _output.FOR_RESULTS)
    except ValueError as error:
        fail(f"cannot write {path}: {error}")
    folder = os.path.dirname(absolute)
    if not os.path.isdir(folder):
        fail(f"cannot write {path}: there is no folder {folder}")
    if not os.access(absolute if os.path.exists(absolute) else folder, os.W_OK):
        fail(f"cannot write {path}: permission denied")
    return absolute


def report(path: str | None) -> None:
    core = _native.trace_kept()
    if core is None:  # The trace never began, or this is a forked child.
        return
    result = Stored(Snapshot(core))
    for stream in sys.stdout, sys.stderr:
        _script.flush(stream)
    problem = None
    if path:
        try:
            return result.save(path)
        except Exception as error:
            # Raising PapiError imports it, which fails if the program left no right to, or no file.
            is_ours = type(error).__name__ == "PapiError"
            problem = error if is_ours else f"cannot write {path}"
            _native.trace_fail_at_exit()
    try:
        # The program may have closed or replaced sys.stderr.
        with open(2, "w", encoding="utf-8", closefd=False) as terminal:
            if problem:
                print(f"python -m papikit: {problem}", file=terminal)
            result.show(terminal)
    except BrokenPipeError:
        pass
    except OSError:
        _native.trace_fail_at_exit()


def install_kernel() -> None:
    from . import _kernel

    try:
        print(_kernel.install())
    except OSError as error:
        fail(f"cannot add the kernel: {error}" if error.errno else f"the kernel needs {error}")


def main() -> None:
    words = sys.argv[1:]
    if words == ["--install-kernel"]:
        return install_kernel()
    options = take_options(words)
    path = writable_path(options["output"]) if "output" in options else None
    # These run in reverse, after the program's own handlers and threads have finished.
    atexit.register(report, path)
    atexit.register(_native.trace_finish)
    try:
        _script.run(options.get("module"), words, options.get("event"))
    except _script.NotStarted as error:
        fail(str(error))
