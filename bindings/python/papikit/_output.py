"""Text and files from the core's formatters."""

from __future__ import annotations

import sys

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

    from ._types import Path

FORMATS = {
    "text": _native.FORMAT_TEXT,
    "json": _native.FORMAT_JSON,
    "csv": _native.FORMAT_CSV,
    "html": _native.FORMAT_HTML,
    "markdown": _native.FORMAT_MARKDOWN,
    "terse": _native.FORMAT_TERSE,
    "folded": _native.FORMAT_FOLDED,
}
FOR_RESULTS = "text", "json", "csv", "html", "terse", "folded"
FOR_COMPARISONS = "text", "json", "markdown", "html"


def format_number(name: str, offered: tuple[str, ...]) -> int:
    if name not in offered:
        raise ValueError(f"format must be one of {', '.join(offered)}, not {name!r}")
    return FORMATS[name]


def file_format(path: Path, name: str | None, offered: tuple[str, ...]) -> int:
    if not name:
        implied = _native.format_for(path)
        name = next(word for word, number in FORMATS.items() if number == implied)
    return format_number(name, offered)


def written(write: Callable[[bytearray], int]) -> str:
    """Call `write`, which returns the length that it needs, until its text fits."""
    buffer = bytearray(1 << 16)
    while (length := write(buffer)) >= len(buffer):
        buffer = bytearray(length + 1)
    return buffer[:length].decode(errors="replace")


def wants_color(file: TextIO | None) -> bool:
    try:
        return bool(_native.style_for((file or sys.stdout).fileno()))
    except (AttributeError, OSError):
        return False
