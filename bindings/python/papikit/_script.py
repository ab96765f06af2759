"""Running a script or a module under the hook, as the interpreter itself would run it."""

from __future__ import annotations

import builtins
import os
import runpy
import sys
from importlib import machinery
from types import FunctionType, MethodType, ModuleType

import papikit

from . import _native
from ._tracer import REHEARSALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import TracebackType
    from typing import TextIO


class NotStarted(Exception):
    """The program cannot be read, or the event cannot be counted."""


def flush(stream: TextIO | None) -> None:
    """Put the program's output ahead of ours. The interpreter reports a failure, as it exits."""
    try:
        stream.flush()  # type: ignore[union-attr]
    except Exception:
        return


def new_main() -> ModuleType:
    main = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    sys.modules["__main__"] = main
    return main


def module_runner(name: str, *options: object) -> Callable[[], object]:
    """What `python -m` calls. Unlike a lambda, bound arguments add no frame."""
    runner: Callable[[], object] = runpy._run_module_as_main  # type: ignore[attr-defined]
    for argument in name, *options:
        runner = MethodType(runner, argument)
    return runner


def holds_modules(path: str) -> bool:
    """Whether it is a folder or a zip file, from which the interpreter runs `__main__`."""
    for hook in sys.path_hooks:
        try:
            hook(path)
        except ImportError:
            continue
        return True
    return False


def script_runner(script: str, main: ModuleType) -> Callable[[], object]:
    path = os.path.join(os.getcwd(), script)
    has_own_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if holds_modules(path):
        sys.path[:has_own_folder] = [path]
        return module_runner("__main__", False)
    if has_own_folder:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    main.__file__ = path
    if sys.version_info < (3, 15):
        vars(main)["__cached__"] = None
    try:
        if path.endswith(".pyc"):
            main.__loader__ = compiled = machinery.SourcelessFileLoader("__main__", path)
            code = compiled.get_code("__main__")
        else:
            main.__loader__ = source = machinery.SourceFileLoader("__main__", path)
            code = compile(source.get_data(path), path, "exec", dont_inherit=True)
    except OSError as error:
        raise NotStarted(f"cannot open {script}: {error.strerror}") from None
    assert code is not None
    return FunctionType(code, vars(main))


def without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    while traceback and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    return traceback


def hide_our_frames(error: BaseException) -> None:
    """Let the interpreter end as it would for `error`, but with the program's traceback alone."""
    hook, traceback = sys.excepthook, without_our_frames(error.__traceback__)

    def show(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = hook
        sys.last_traceback = error.__traceback__ = traceback
        hook(kind, error, traceback)

    sys.excepthook = show


def run(module: str | None, words: list[str], event: str | None) -> None:
    """`words` has the script, unless there is a `module`, and its arguments."""
    main = new_main()
    sys.argv[:] = ["-m", *words] if module else words
    try:
        runner = module_runner(module) if module else script_runner(words[0], main)
        _native.trace_onwards(runner, event, REHEARSALS)
    except (SystemExit, NotStarted):
        raise
    except BaseException as error:
        if not without_our_frames(error.__traceback__) and isinstance(error, papikit.PapiError):
            raise NotStarted(error) from None
        hide_our_frames(error)
        raise
