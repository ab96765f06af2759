"""The Julia package's events, statuses, enums and structs."""

from __future__ import annotations

from structs import Enumeration, Field, Kind, Struct
from tables import NOTICE, Tables

TYPES = {
    "int32_t": "Int32",
    "uint32_t": "UInt32",
    "int64_t": "Int64",
    "uint64_t": "UInt64",
    "double": "Float64",
    "const char *": "Cstring",
}

# Julia's reserved words that C allows as names.
RESERVED = (
    "baremodule begin catch elseif end export false finally function global import in isa let "
    "local macro module quote true try using where"
)


def identifier(name: str) -> str:
    return f'var"{name}"' if name in RESERVED.split() else name


def field_type(field: Field) -> str:
    if field.kind is Kind.CHARS:
        return f"NTuple{{{field.length},UInt8}}"
    return "Ptr{Cvoid}" if field.kind in (Kind.POINTER, Kind.CALLBACK) else TYPES[field.c_type]


def zero(field: Field) -> str:
    if field.kind is Kind.CHARS:
        return f"ntuple(_ -> 0x00, {field.length})"
    return "0" if field.kind in (Kind.INTEGER, Kind.REAL) else "C_NULL"


def struct_lines(struct: Struct) -> list[str]:
    """Options are built by keyword, so that their callers need no change when one is added."""
    fields = [f"    {identifier(field.name)}::{field_type(field)}" for field in struct.fields]
    if not struct.is_options:
        return [f"struct {struct.name}", *fields, "end"]
    defaults = [f"sizeof({struct.name})", *(zero(field) for field in struct.fields[1:])]
    defaulted = [f"{field} = {defaults[index]}" for index, field in enumerate(fields)]
    return [f"Base.@kwdef struct {struct.name}", *defaulted, "end"]


def enum_lines(enum: Enumeration) -> list[str]:
    members = [f"    {identifier(m.short_name.lower())} = {m.value}," for m in enum.members]
    return [f"const {enum.name} = (", *members, ")"]


def declarations(tables: Tables) -> str:
    blocks = [
        [f"# {NOTICE}", "# The enums and structs of papikit.h, under their C names."],
        *map(enum_lines, tables.enums),
        *map(struct_lines, tables.structs),
    ]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def constants(tables: Tables) -> str:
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
    return "\n".join(lines)


def emit(tables: Tables) -> dict[str, str]:
    return {
        "bindings/julia/src/constants.jl": constants(tables),
        "bindings/julia/src/structs.jl": declarations(tables),
    }
