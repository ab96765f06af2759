"""The manual's tables of events and status codes."""

from __future__ import annotations

from tables import NOTICE, Tables


def emit(tables: Tables) -> dict[str, str]:
    lines = [
        f"<!-- {NOTICE} -->",
        "# Events and status codes",
        "",
        "## Events",
        "",
        "`papikit list` shows which of these count on your machine.",
        "[Counting](counting.md#naming-events) explains the spellings.",
        "",
        "| name and other spellings | counts |",
        "| --- | --- |",
        *(f"| `{'`, `'.join([e.name, *e.aliases])}` | {e.description} |" for e in tables.events),
        "",
        "## Status codes",
        "",
        "| number | name | meaning |",
        "| --- | --- | --- |",
        *(f"| {s.number} | `{s.name}` | {s.description} |" for s in tables.statuses),
        "",
    ]
    return {"docs/reference/events.md": "\n".join(lines)}
