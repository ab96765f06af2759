"""Merging results."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Literal

from . import _native
from ._result import Result, Snapshot, load, stored

if TYPE_CHECKING:
    from ._types import Path

WAYS = {"sum": _native.MERGE_SUM, "ranks": _native.MERGE_RANKS, "runs": _native.MERGE_RUNS}


def merge(results: Iterable[Result | Path], how: Literal["sum", "ranks", "runs"] = "sum") -> Result:
    """Make one result of several, or of their saved files.

    "sum" adds up the parts of one run, such as a pool's workers. "ranks" does so for an MPI job,
    and records missing ranks and imbalance. "runs" makes repeats of one measurement into samples.
    Results that do not belong together raise EMISMATCH.
    """
    if how not in WAYS:
        raise ValueError(f"how must be one of {', '.join(map(repr, WAYS))}, not {how!r}")
    if isinstance(results, (Result, str, bytes, PathLike)):
        raise TypeError("merge takes a list of results or paths, as in merge([first, second])")
    parts = [(each if isinstance(each, Result) else load(each))._snapshot() for each in results]
    return stored(Snapshot(_native.result_merge(tuple(part.core for part in parts), WAYS[how])))
