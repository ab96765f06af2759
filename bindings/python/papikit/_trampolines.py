"""Python's perf trampolines, which from 3.12 put its functions on the native stack."""

from __future__ import annotations

import _thread
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import _native

__tracebackhide__ = True  # pytest then shows the measured function's frames, and not these.

activate = getattr(sys, "activate_stack_trampoline", None)
are_active = getattr(sys, "is_stack_trampoline_active", bool)


def map_file() -> str:
    return f"/tmp/perf-{os.getpid()}.map"


def remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


class Trampolines:
    """Each activation takes one of a code object's 255 spare slots for good. So they are activated
    once, and then switched by the interpreter's frame evaluator."""

    def __init__(self) -> None:
        self.lock = _thread.allocate_lock()
        self.evaluator = 0
        self.profiles = 0  # that are running, on any thread
        self.are_ours = False

    def _activate(self) -> None:
        """Python keeps the map file open, and the core reads it by that descriptor. So it is
        removed at once, unless it is also another compiler's."""
        path = map_file()
        was_there = os.path.lexists(path)
        with suppress(ValueError, RuntimeError, OSError):  # This build has none, or a JIT is on.
            if activate:
                activate("perf")
        self.evaluator = _native.frame_evaluator()
        if not was_there:
            remove(path)  # Python 3.12 makes the file only now, to list remove().

    def start(self) -> None:
        with self.lock:
            self.profiles += 1
            if not activate or _native.frame_evaluator():  # They are on, or a debugger's is.
                return
            if self.evaluator:
                _native.set_frame_evaluator(self.evaluator)
            else:
                self._activate()
            self.are_ours = True

    def stop(self) -> None:
        with self.lock:
            self.profiles = max(self.profiles - 1, 0)
            if self.are_ours and not self.profiles:
                self.are_ours = False
                if are_active():
                    _native.set_frame_evaluator(0)


trampolines = Trampolines()


def after_fork() -> None:
    """Python starts them afresh in a child, with a map file that nothing would remove."""
    if trampolines.are_ours and are_active():
        _native.set_frame_evaluator(0)
        remove(map_file())
    Trampolines.__init__(trampolines)


os.register_at_fork(after_in_child=after_fork)


@contextmanager
def trampolines_paused() -> Iterator[None]:
    """They make each call dearer, and `papikit stat --hotspots` turns them on unasked."""
    evaluator = _native.frame_evaluator() if are_active() else 0
    if evaluator:
        _native.set_frame_evaluator(0)
    try:
        yield
    finally:
        if evaluator and (trampolines.are_ours or not trampolines.evaluator):
            _native.set_frame_evaluator(evaluator)
