"""The public structs and enums, read from papikit.h.

Offsets and sizes are those of the 64-bit platforms that papikit supports.
"""

from __future__ import annotations

import os.path
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

PREFIX = "papikit_"
POINTER_SIZE = 8
NUMBER_SIZES = {"int32_t": 4, "uint32_t": 4, "int64_t": 8, "uint64_t": 8, "double": 8}

COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
STRUCT = re.compile(r"\bstruct (papikit_\w+)\s*\{(.*?)\}", re.DOTALL)
ENUM = re.compile(r"\benum (papikit_\w+)\s*\{(.*?)\}", re.DOTALL)
CALLBACK = re.compile(r"\btypedef [\w *]+\(\*(\w+)\)")
FUNCTION = re.compile(r"^PAPIKIT_API [^;]*;", re.MULTILINE)
FIELD = re.compile(r"(?P<type>[\w *]+?[ *])(?P<name>\w+)(?:\[(?P<length>\d+)\])?")
MEMBER = re.compile(r"(?P<name>PAPIKIT_\w+) = (?P<value>-?(?:0x[0-9a-fA-F]+|[1-9]\d*|0))")


class Kind(Enum):
    """How a field is marshalled."""

    INTEGER = "integer"
    REAL = "real"
    TEXT = "text"  # const char *
    CHARS = "chars"  # char[length], ending in NUL
    POINTER = "pointer"  # void *
    CALLBACK = "callback"  # a function pointer, by its typedef


@dataclass(frozen=True)
class Field:
    name: str
    c_type: str  # of one element, as "int64_t", "const char *" or "char"
    kind: Kind
    offset: int
    size: int  # of the whole field
    length: int | None  # of an array

    @property
    def end(self) -> int:
        return self.offset + self.size

    @property
    def alignment(self) -> int:
        return self.size // (self.length or 1)


@dataclass(frozen=True)
class Struct:
    name: str  # as "papikit_result_info"
    fields: tuple[Field, ...]  # in order, beginning with `size`
    is_options: bool  # goes into the library; otherwise it is a record that comes out

    @property
    def short_name(self) -> str:
        return self.name.removeprefix(PREFIX)

    @property
    def size(self) -> int:
        return self.fields[-1].end


@dataclass(frozen=True)
class Member:
    name: str  # as "PAPIKIT_QUALITY_NOT_COUNTED"
    short_name: str  # less what the enum's members share, as "NOT_COUNTED"
    value: int


@dataclass(frozen=True)
class Enumeration:
    name: str  # as "papikit_quality"
    members: tuple[Member, ...]

    @property
    def short_name(self) -> str:
        return self.name.removeprefix(PREFIX)


def classify(c_type: str, is_array: bool, callbacks: set[str]) -> tuple[Kind, int] | None:
    """A field's kind and the size of one element, or None if no binding could marshal it."""
    if is_array:
        return (Kind.CHARS, 1) if c_type == "char" else None
    if c_type in NUMBER_SIZES:
        return Kind.REAL if c_type == "double" else Kind.INTEGER, NUMBER_SIZES[c_type]
    if c_type in callbacks:
        return Kind.CALLBACK, POINTER_SIZE
    kind = {"const char *": Kind.TEXT, "void *": Kind.POINTER}.get(c_type)
    return (kind, POINTER_SIZE) if kind else None


def split(body: str, separator: str) -> list[str]:
    return [" ".join(part.split()) for part in body.split(separator) if part.strip()]


def parse_fields(struct: str, body: str, callbacks: set[str]) -> tuple[Field, ...]:
    fields: list[Field] = []
    for declaration in split(body, ";"):
        match = FIELD.fullmatch(declaration)
        found = match and classify(match["type"].strip(), bool(match["length"]), callbacks)
        if not match or not found:
            raise ValueError(f"{struct}: the bindings cannot marshal `{declaration}`")
        kind, element_size = found
        length = int(match["length"]) if match["length"] else None
        offset = fields[-1].end if fields else 0
        size = element_size * (length or 1)
        fields.append(Field(match["name"], match["type"].strip(), kind, offset, size, length))
    return tuple(fields)


def is_passed_as_options(struct: str, functions: Iterable[str]) -> bool:
    """Options are passed by const pointer, and records by plain pointer."""
    parameter = re.compile(rf"(const )?\b{struct} \*")
    constness = {bool(const) for function in functions for const in parameter.findall(function)}
    if len(constness) != 1:
        raise ValueError(f"{struct}: functions must take it either always or never as const")
    return constness.pop()


def validate(struct: Struct) -> None:
    if not struct.fields or struct.fields[0].name != "size":
        raise ValueError(f"{struct.name}: the first field must be `size`")
    for field in struct.fields:
        if field.offset % field.alignment:
            raise ValueError(f"{struct.name}: there is padding before `{field.name}`")
    if struct.size % max(field.alignment for field in struct.fields):
        raise ValueError(f"{struct.name}: there is padding after `{struct.fields[-1].name}`")


def parse_structs(header: str) -> list[Struct]:
    """The header's structs in order."""
    code = COMMENT.sub(" ", header)
    callbacks = set(CALLBACK.findall(code))
    functions = FUNCTION.findall(code)
    structs = [
        Struct(
            name=name,
            fields=parse_fields(name, body, callbacks),
            is_options=is_passed_as_options(name, functions),
        )
        for name, body in STRUCT.findall(code)
    ]
    for struct in structs:
        validate(struct)
    return structs


def parse_enum(name: str, body: str) -> Enumeration:
    values = {}
    for declaration in split(body, ","):
        match = MEMBER.fullmatch(declaration)
        if not match:
            raise ValueError(f"{name}: `{declaration}` must be a PAPIKIT_ name and its number")
        values[match["name"]] = int(match["value"], 0)
    # The enum's own name counts too, so that a lone member keeps its short name when others join.
    shared = os.path.commonprefix([f"{name.upper()}_", *values]).rfind("_") + 1
    return Enumeration(name, tuple(Member(key, key[shared:], values[key]) for key in values))


def parse_enums(header: str) -> list[Enumeration]:
    """The header's enums in order. Events and statuses have their own tables."""
    return [parse_enum(name, body) for name, body in ENUM.findall(COMMENT.sub(" ", header))]
