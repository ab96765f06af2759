"""Adding what only Python knows to a finished result."""

from __future__ import annotations

from collections.abc import Iterable

from ._result import Snapshot, Stored, loads


def amended(result: Snapshot, notes: Iterable[str] = (), **keys: object) -> Snapshot:
    """A copy with more notes, and with keys that the core keeps without knowing them."""
    import json

    document = {**Stored(result).to_dict(), **keys}
    document["notes"] = [*document.get("notes", ()), *notes]
    return loads(json.dumps(document))._snapshot()
