"""A result's notes, for programs to act on."""

from __future__ import annotations

import typing  # noqa: F401  Or `dataclass` may use it while another thread is still loading it.
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Note:
    """Something that a reader should know about a result."""

    kind: str
    """Such as "other-threads". Programs go by this and the figures."""
    text: str
    """The sentence for people, which may change in any release."""
    figures: dict[str, int]
    """By name, such as "cpu_ns"."""


def note_at(result: _native.result, index: int) -> Note:
    figures: dict[str, int] = {}
    while name := _native.result_note_figure_name(result, index, len(figures)):
        figures[name] = _native.result_note_figure(result, index, name)
    return Note(
        _native.result_note_kind(result, index), _native.result_note(result, index), figures
    )
