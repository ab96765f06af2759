"""Telling whether a function returned its work undone."""

from __future__ import annotations

import io
import sys
from types import AsyncGeneratorType, GeneratorType

from ._result import Snapshot

MOST_PARTS_SEEN = 100


def is_future(value: object) -> bool:
    futures = sys.modules.get("concurrent.futures")
    return hasattr(type(value), "_asyncio_future_blocking") or (
        futures is not None and isinstance(value, futures.Future)
    )


def is_made_by_contextlib(kind: type) -> bool:
    """Such a context manager holds a generator, which has yet to run."""
    return kind.__name__ in ("_GeneratorContextManager", "_AsyncGeneratorContextManager")


def may_be_lazy(kind: type) -> bool:
    marks = "__next__", "__anext__", "__await__", "add_done_callback"
    return is_made_by_contextlib(kind) or any(hasattr(kind, name) for name in marks)


def is_lazy(value: object) -> bool:
    if isinstance(value, GeneratorType):
        return value.gi_frame is not None
    if isinstance(value, AsyncGeneratorType):
        return value.ag_frame is not None
    if is_future(value):
        return not value.done()  # type: ignore[attr-defined]
    if isinstance(value, io.IOBase):  # A file is an iterator too, but opening it is the work.
        return False
    return any(hasattr(type(value), name) for name in ("__next__", "__anext__", "__await__"))


def noting_laziness(measured: Snapshot, returned: object) -> Snapshot:
    parts = returned[:MOST_PARTS_SEEN] if isinstance(returned, (tuple, list)) else [returned]
    returned = next(filter(is_lazy, parts), None)
    if returned is None:
        return measured
    if isinstance(returned, (GeneratorType, AsyncGeneratorType)):
        kind = "a generator"
    elif is_future(returned) or hasattr(type(returned), "__await__"):
        kind = f"an awaitable ({type(returned).__name__})"
    else:
        kind = f"a lazy iterator ({type(returned).__name__})"
    return measured.noted("lazy-result", f"the function returned {kind}, whose work is not counted")
