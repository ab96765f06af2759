"""Python's Event and Status enums, and the structs' share of the SWIG interface and its stub."""

from __future__ import annotations

import keyword

from structs import Field, Kind, Struct
from tables import NOTICE, Tables

TYPES = {Kind.INTEGER: "int", Kind.REAL: "float", Kind.TEXT: "str", Kind.CHARS: "str"}
PARSED = {Kind.INTEGER: "L", Kind.REAL: "d", Kind.TEXT: "z"}

# Its fields come from the public keywords of `counters`, which options_fill() checks one by one.
COUNTING_OPTIONS = "papikit_options"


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


def attribute(field: Field) -> str:
    if field.name == "self":
        return "self_count"
    return f"{field.name}_" if keyword.iskeyword(field.name) else field.name


def settable(struct: Struct) -> list[Field]:
    """The options that Python can give. Pointers and callbacks stay NULL."""
    return [field for field in struct.fields[1:] if field.kind in PARSED]


def format_unit(field: Field) -> str:
    """PyArg_Parse's. Only its signed units check for overflow, so unsigned fields use them too."""
    return "i" if field.kind is Kind.INTEGER and field.size == 4 else PARSED[field.kind]


def record_typemaps(struct: Struct) -> list[str]:
    fields = struct.fields[1:]
    return [
        f"%returns_struct({struct.name})",
        *(f"%plain_number({field.name})" for field in fields if field.c_type == "int32_t"),
        *(
            f"%rename({attribute(field)}) {struct.name}::{field.name};"
            for field in fields
            if attribute(field) != field.name
        ),
    ]


def options_typemaps(struct: Struct) -> list[str]:
    ignore = f"%ignore {struct.name};"
    if struct.name == COUNTING_OPTIONS:
        return [ignore]
    fields = settable(struct)
    names = "".join(f'"{attribute(field)}", ' for field in fields)
    units = "".join(format_unit(field) for field in fields)
    places = "".join(f", &given.{field.name}" for field in fields)
    return [
        ignore,
        f"%typemap(in) const {struct.name} * ({struct.name} given) {{",
        f"    static char *names[] = {{{names}NULL}};",
        f"    given = ({struct.name}){{.size = sizeof given}};",
        f'    if (!fields_fill($input, "|{units}", names{places}))',
        "        SWIG_fail;",
        "    $1 = &given;",
        "}",
    ]


def interface(structs: list[Struct]) -> str:
    blocks = [options_typemaps(s) if s.is_options else record_typemaps(s) for s in structs]
    return "\n\n".join([f"/* {NOTICE} */", *("\n".join(block) for block in blocks)]) + "\n"


def stub_class(struct: Struct) -> list[str]:
    if not struct.is_options:
        return [
            f"class {struct.short_name}:",
            *(f"    {attribute(f)}: {TYPES.get(f.kind, 'object')}" for f in struct.fields[1:]),
        ]
    types = {**TYPES, Kind.TEXT: "str | None"}
    return [
        f"class {struct.short_name}(TypedDict, total=False):",
        *(f"    {attribute(field)}: {types[field.kind]}" for field in settable(struct)),
    ]


def stub(tables: Tables) -> str:
    blocks = [
        [f"# {NOTICE}", '"""The constants and structs of _native, which its stub takes in."""'],
        ["from typing import TypedDict"],
        *(
            [f"{member.name.removeprefix('PAPIKIT_')}: int" for member in enum.members]
            for enum in tables.enums
        ),
        *(stub_class(struct) for struct in tables.structs if struct.name != COUNTING_OPTIONS),
    ]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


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
        "swig/structs.swg": interface(tables.structs),
        "bindings/python/papikit/_structs.pyi": stub(tables),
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
