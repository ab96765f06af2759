"""Telling whether a function returned its work undone."""

from __future__ import annotations

from types import AsyncGeneratorType, GeneratorType

GENERATORS = GeneratorType, AsyncGeneratorType


def is_lazy(value: object) -> bool:
    """Goes by type, since files and cursors are iterators too, and opening one is real work."""
    if isinstance(value, GeneratorType):
        return value.gi_frame is not None
    if isinstance(value, AsyncGeneratorType):
        return value.ag_frame is not None
    kind = type(value)
    return kind in (map, filter, zip, enumerate) or kind.__module__ == "itertools"


def notes_on(lazy: object) -> list[str]:
    if isinstance(lazy, GENERATORS):
        return []  # Sampling has made the note.
    kind = type(lazy).__name__
    return [f"the function returned a lazy iterator ({kind}), whose work is not counted"]
