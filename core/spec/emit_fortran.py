"""Fortran's constants, structs and records, and the interfaces of the C functions that it calls."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable

from functions import Function, Parameter
from structs import Field, Kind, Struct
from tables import NOTICE, SPEC, Tables

FOLDER = "bindings/fortran"
NUMBERS = {
    "int32_t": "integer(c_int32_t)",
    "uint32_t": "integer(c_int32_t)",
    "int64_t": "integer(c_int64_t)",
    "uint64_t": "integer(c_int64_t)",
    "papikit_set": "integer(c_int64_t)",
    "double": "real(c_double)",
}
USE_C = "use, intrinsic :: iso_c_binding"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" if line else "" for line in lines]


def continued(statement: str) -> list[str]:
    *lines, last = textwrap.wrap(statement, 92, subsequent_indent="    ")
    return [*(f"{line} &" for line in lines), last]


def module(name: str, purpose: str, body: list[str], procedures: Iterable[str] = ()) -> str:
    contained = indented(procedures)
    lines = [f"! {NOTICE}", f"! {purpose}", f"module {name}", *indented(body)]
    lines += ["", "contains", *contained] if contained else []
    return "\n".join([*lines, f"end module {name}", ""])


def constants(tables: Tables) -> str:
    groups = [
        [(f"PAPIKIT_{event.name}", event.number) for event in tables.events],
        [(f"PAPIKIT_{status.name}", status.number) for status in tables.statuses],
        *([(member.name, member.value) for member in enum.members] for enum in tables.enums),
    ]
    body = [
        f"{USE_C}, only: c_int32_t, c_int64_t",
        "implicit none",
        "private :: c_int32_t, c_int64_t",
        "",
        "integer(c_int64_t), parameter :: PAPIKIT_NOT_COUNTED = ibset(0_c_int64_t, 63)",
    ]
    for group in groups:
        body += ["", *(f"integer(c_int32_t), parameter :: {name} = {n}" for name, n in group)]
    return module("papikit_constants", "The events, statuses and enums of papikit.h.", body)


def mirror_name(struct: Struct) -> str:
    """Programs fill in options themselves, but get each record as a type with Fortran's strings."""
    return struct.name if struct.is_options else f"c_{struct.name}"


def mirror_field(field: Field) -> str:
    if field.kind is Kind.CHARS:
        return f"character(kind=c_char) :: {field.name}({field.length}) = c_null_char"
    if field.kind is Kind.CALLBACK:
        return f"type(c_funptr) :: {field.name} = c_null_funptr"
    if field.kind in (Kind.TEXT, Kind.POINTER):
        return f"type(c_ptr) :: {field.name} = c_null_ptr"
    return f"{NUMBERS[field.c_type]} :: {field.name} = 0"


def structs(tables: Tables) -> str:
    body = [USE_C, "implicit none", "private"]
    for struct in tables.structs:
        size, *fields = struct.fields
        members = [f"{NUMBERS[size.c_type]} :: size = {struct.size}", *map(mirror_field, fields)]
        name = mirror_name(struct)
        body += ["", f"type, bind(c), public :: {name}", *indented(members), f"end type {name}"]
    return module("papikit_structs", "The structs of papikit.h, in C's layout.", body)


def record_field(field: Field) -> str:
    if field.kind in (Kind.TEXT, Kind.CHARS):
        return f"character(:), allocatable :: {field.name}"
    return mirror_field(field)


def field_copy(field: Field) -> str:
    if field.kind in (Kind.TEXT, Kind.CHARS):
        return f"call copy_text(from%{field.name}, to%{field.name})"
    return f"to%{field.name} = from%{field.name}"


def record_copy(struct: Struct) -> list[str]:
    body = [
        f"type({mirror_name(struct)}), intent(in) :: from",
        f"type({struct.name}), intent(out) :: to",
        *map(field_copy, struct.fields[1:]),
    ]
    name = f"copy_{struct.short_name}"
    return ["", f"recursive subroutine {name}(from, to)", *indented(body), f"end subroutine {name}"]


def records(tables: Tables) -> str:
    given = [struct for struct in tables.structs if not struct.is_options]
    body = [
        *(USE_C, "use papikit_structs", "use papikit_text, only: copy_text"),
        *("implicit none", "private", "public :: copy_record", "", "interface copy_record"),
        *indented(f"module procedure copy_{struct.short_name}" for struct in given),
        "end interface copy_record",
    ]
    for struct in given:
        members = indented(map(record_field, struct.fields[1:]))
        body += ["", f"type, public :: {struct.name}", *members, f"end type {struct.name}"]
    purpose = "The structs that the library fills in, as types that own their strings."
    return module("papikit_records", purpose, body, (x for s in given for x in record_copy(s)))


def dummy(parameter: Parameter, is_array: bool, known: dict[str, Struct]) -> str:
    name, c_type = parameter.name, parameter.c_type
    target = c_type.removeprefix("const ").removesuffix(" *")
    if c_type in NUMBERS:
        return f"{NUMBERS[c_type]}, value :: {name}"
    if target in NUMBERS and is_array:
        return f"{NUMBERS[target]}, intent(inout), optional :: {name}(*)"
    if target in NUMBERS:
        return f"{NUMBERS[target]}, intent(out) :: {name}"
    if target == "char":
        return (
            f"character(kind=c_char), intent({'in' if 'const' in c_type else 'out'}) :: {name}(*)"
        )
    if target in known:
        use = "intent(in), optional" if known[target].is_options else "intent(inout)"
        return f"type({mirror_name(known[target])}), {use} :: {name}"
    if c_type == "papikit_work":
        return f"type(c_funptr), value :: {name}"
    if c_type.endswith("*const *"):
        return f"type(c_ptr), intent(in) :: {name}(*)"
    if c_type.endswith("**"):
        return f"type(c_ptr), intent(out) :: {name}"
    if c_type.endswith("*"):
        return f"type(c_ptr), value :: {name}"
    raise ValueError(f"Fortran cannot pass `{c_type} {name}`")


def interface(function: Function, known: dict[str, Struct]) -> list[str]:
    name, parameters = f"c_{function.name}", function.parameters
    body = ["import"]
    for index, parameter in enumerate(parameters):
        is_array = parameters[index + 1 : index + 2] == (Parameter("length", "uint64_t"),)
        body.append(dummy(parameter, is_array, known))
    kind = "subroutine" if function.returns == "void" else "function"
    gives_text = function.returns == "const char *"
    if kind == "function":
        body.append(f"{'type(c_ptr)' if gives_text else NUMBERS[function.returns]} :: {name}")
    # Only a pure function can give the length of another's result.
    prefix = "pure " if gives_text else ""
    listed = ", ".join(parameter.name for parameter in parameters)
    opening = continued(f'{prefix}{kind} {name}({listed}) bind(c,name="{function.name}")')
    return [
        *(line.replace("c,name", "c, name") for line in opening),
        *indented(body),
        f"end {kind}",
    ]


def called_functions() -> set[str]:
    sources = (path.read_text() for path in (SPEC.parents[1] / FOLDER).glob("*.f90"))
    written = "".join(text for text in sources if NOTICE not in text)
    return set(re.findall(r"\bc_(papikit_\w+)", written))


def calls(tables: Tables) -> str:
    known, called = {struct.name: struct for struct in tables.structs}, called_functions()
    functions = [function for function in tables.functions if function.name in called]
    body = [USE_C, "use papikit_structs", "implicit none", "", "interface"]
    body += indented(line for function in functions for line in interface(function, known))
    purpose = "Each function of papikit.h that the other modules name, with c_ before its name."
    return module("papikit_calls", purpose, [*body, "end interface"])


def emit(tables: Tables) -> dict[str, str]:
    parts = constants, structs, records, calls
    return {f"{FOLDER}/{part.__name__}.f90": part(tables) for part in parts}
