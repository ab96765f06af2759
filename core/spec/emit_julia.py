"""The Julia package's event and status constants."""

from __future__ import annotations

from tables import NOTICE, Tables


def emit(tables: Tables) -> dict[str, str]:
    lines = [
        f"# {NOTICE}",
        "",
        "@enum Event::Int32 begin",
        *(f"    {event.name} = {event.number}" for event in tables.events),
        "end",
        "",
        *(f'@doc "{event.description}." {event.name}' for event in tables.events),
        "",
        "const SOFTWARE_EVENTS = [",
        *(f"    {event.name}," for event in tables.events if not event.is_preset),
        "]",
        "",
        *(f"const {status.name} = Status({status.number})" for status in tables.statuses),
        "",
        "const STATUSES = (;",
        *(f"    {status.name}," for status in tables.statuses),
        ")",
        "",
    ]
    return {"bindings/julia/src/constants.jl": "\n".join(lines)}
