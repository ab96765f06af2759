"""A result as a flat table, whose columns are named as in CSV."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import _native
from ._result import Snapshot, Stored, count_or_none


def rows_of(snapshot: Snapshot) -> list[dict[str, Any]]:
    whole = Stored(snapshot)
    rows = list(walk(snapshot, {"rank": None, "pid": None, "tid": None, "thread": None}, ()))
    for thread in whole.threads:
        who = {"rank": thread.rank, "pid": thread.pid, "tid": thread.tid, "thread": thread.name}
        rows += walk(thread._snapshot(), who, ())
    return rows


def walk(part: Snapshot, who: dict[str, Any], path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    result = Stored(part)
    for index in range(part.info.values):
        value = _native.result_value(part.core, index)
        yield {
            **who,
            "region": "/".join(path),
            "calls": result.calls,
            "elapsed_ns": result.elapsed_ns,
            "event": value.event,
            "value": count_or_none(value.count),
            "self": count_or_none(value.self_count),
            "gc": count_or_none(value.gc),
            "source": _native.source_name(value.source),
            "domain": _native.domain_name(value.domain),
            "quality": _native.quality_name(value.quality),
        }
    for name, region in result.regions.items():
        yield from walk(region._snapshot(), who, (*path, name))
