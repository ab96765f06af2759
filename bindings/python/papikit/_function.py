"""The functions and lines of a profile."""

from __future__ import annotations

import typing  # noqa: F401  Or `dataclass` may use it while another thread is still loading it.
from dataclasses import dataclass

from . import _native
from ._enums import Quality


@dataclass(frozen=True)
class Function:
    """What one function counted, whether it was sampled, simulated or traced."""

    name: str
    """Or "?", where no symbol covers the code."""
    module: str
    """The program or library that holds it, or a Python module's name."""
    file: str
    """Its source; empty if unknown."""
    line: int | None
    calls: int | None
    """Known only where calls are traced."""
    self_count: int
    """Without its callees."""
    count: int
    """With its callees, counting recursion once."""
    event: str
    quality: Quality
    """Of `self_count`."""


def function_at(result: _native.result, index: int) -> Function:
    found = _native.result_function(result, index)
    return Function(
        name=found.name,
        module=found.module,
        file=found.file,
        line=None if found.line < 0 else found.line,
        calls=None if found.calls < 0 else found.calls,
        self_count=found.self_count,
        count=found.count,
        event=found.event,
        quality=Quality(_native.quality_name(found.quality)),
    )


@dataclass(frozen=True)
class Line:
    """What a function counted itself at one line of its source."""

    file: str
    line: int
    """0 for code that the compiler gave no line."""
    function: str
    """The innermost, where functions are inlined."""
    event: str
    count: int


def line_at(result: _native.result, index: int) -> Line:
    found = _native.result_line(result, index)
    return Line(found.file, found.line, found.function, found.event, found.count)
