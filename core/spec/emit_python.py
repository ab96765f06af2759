"""Python's Event and Status enums."""

from __future__ import annotations

from tables import NOTICE, Tables


def module(imports: list[str], name: str, base: str, summary: str, members: list[str]) -> str:
    opening = [
        f"# {NOTICE}",
        *imports,
        "",
        "",
        f"class {name}({base}):",
        f'    """{summary}"""',
        "",
    ]
    return "\n".join([*opening, *(f"    {member}" for member in members), ""])


def emit(tables: Tables) -> dict[str, str]:
    events = [
        line
        for event in tables.events
        for line in (f'{event.name} = "{event.name}", {event.number}', f'"""{event.description}"""')
    ]
    statuses = [
        line
        for status in tables.statuses
        for line in (f"{status.name} = {status.number}", f'"""{status.description}"""')
    ]
    return {
        "bindings/python/papikit/_event.py": module(
            ["from ._enums import NumberedWord"],
            "Event",
            "NumberedWord",
            "A preset or software event. It equals its name, and has a number and a description.",
            events,
        ),
        "bindings/python/papikit/_status.py": module(
            ["from ._enums import Code"],
            "Status",
            "Code",
            "Why a call failed. A number that is not listed is kept, under the name UNKNOWN.",
            statuses,
        ),
    }
