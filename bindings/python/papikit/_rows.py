"""A result as a flat table, whose columns are named as in CSV."""

from __future__ import annotations

from typing import Any

from . import _native
from ._result import Snapshot, count_or_none, number_in


def rows_of(snapshot: Snapshot) -> list[dict[str, Any]]:
    reader, count = _native.result_rows(snapshot.core)
    return [as_dict(_native.rows_next(reader)) for _ in range(count)]


def as_dict(row: _native.row) -> dict[str, Any]:
    tid = count_or_none(row.tid)
    return {
        "rank": count_or_none(row.rank),
        "pid": count_or_none(row.pid),
        "tid": tid,
        "thread": (row.thread or None) if tid is None else row.thread,
        "region": row.region,
        "calls": count_or_none(row.calls),
        "elapsed_ns": count_or_none(row.elapsed_ns),
        "event": row.event,
        "value": number_in(row, "value"),
        "self": number_in(row, "self_count"),
        "gc": number_in(row, "gc"),
        "source": _native.source_name(row.source),
        "domain": _native.domain_name(row.domain),
        "quality": _native.quality_name(row.quality),
        "overhead": count_or_none(row.overhead),
    }
