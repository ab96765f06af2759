"""Telling whether a function returned its work undone."""

from __future__ import annotations

from types import AsyncGeneratorType, GeneratorType


def is_lazy(value: object) -> bool:
    """Goes by type, since files and cursors are iterators too, and opening one is real work."""
    if isinstance(value, GeneratorType):
        return value.gi_frame is not None
    if isinstance(value, AsyncGeneratorType):
        return value.ag_frame is not None
    kind = type(value)
    return kind in (map, filter, zip, enumerate) or kind.__module__ == "itertools"


def laziness_note(lazy: object) -> str:
    """By its ending, the core knows that a limit checks such a result only in part."""
    is_generator = isinstance(lazy, (GeneratorType, AsyncGeneratorType))
    kind = "a generator" if is_generator else f"a lazy iterator ({type(lazy).__name__})"
    return f"the function returned {kind}, whose work is not counted"
