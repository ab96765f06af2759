"""The C enums, and the rows of the core's own tables."""

from __future__ import annotations

from collections.abc import Sequence

from tables import NOTICE, Event, Status, Tables

KERNEL_TYPES = {"hardware": "HARDWARE", "software": "SOFTWARE", "cache": "HW_CACHE"}
PURPOSES = {
    "event": "The events that have a number. Native events are known only by name.",
    "status": "What a function returns. libpapi's errors keep their names and numbers.",
}


def source(lines: Sequence[str]) -> str:
    return "\n".join([f"/* {NOTICE} */", "/* clang-format off */", *lines, ""])


def enum_header(kind: str, rows: Sequence[Event | Status]) -> str:
    guard = f"PAPIKIT_{kind.upper()}_H"
    members = [f"    PAPIKIT_{row.name} = {row.number}, /* {row.description} */" for row in rows]
    opening = [f"#ifndef {guard}", f"#define {guard}", "", f"/* {PURPOSES[kind]} */"]
    return source([*opening, f"enum papikit_{kind} {{", *members, "};", "", "#endif"])


def event_row(event: Event) -> str:
    kernel = ""
    if event.kernel:
        kind, config = event.kernel
        kernel = f", .generic = true, .type = PERF_TYPE_{KERNEL_TYPES[kind]}, .config = {config:#x}"
    return (
        f'{{.code = {event.number}, .name = "{event.name}", '
        f'.description = "{event.description}"{kernel}}},'
    )


def spelling_rows(events: Sequence[Event]) -> list[str]:
    spellings = [
        (spelling.upper().replace("-", "_"), index)
        for index, event in enumerate(events)
        for spelling in (event.name, *event.aliases)
    ]
    return [f'{{"{spelling}", {index}}},' for spelling, index in sorted(spellings)]


def emit(tables: Tables) -> dict[str, str]:
    statuses = [f'{{{s.number}, "{s.name}", "{s.description}"}},' for s in tables.statuses]
    return {
        "core/include/papikit_event.h": enum_header("event", tables.events),
        "core/include/papikit_status.h": enum_header("status", tables.statuses),
        "core/base/status_rows.inc": source(statuses),
        "core/base/event_rows.inc": source([event_row(event) for event in tables.events]),
        "core/base/spelling_rows.inc": source(spelling_rows(tables.events)),
    }
