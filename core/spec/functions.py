"""The public functions' signatures, read from papikit.h."""

from __future__ import annotations

import re
from dataclasses import dataclass

from structs import COMMENT, FUNCTION, split

PROTOTYPE = re.compile(r"PAPIKIT_API (?P<head>[^(]*)\((?P<parameters>.*)\);", re.DOTALL)
DECLARATION = re.compile(r"(?P<type>.*[ *])(?P<name>\w+)")


@dataclass(frozen=True)
class Parameter:
    name: str
    c_type: str  # as "uint64_t", "const char *" or "papikit_result **"


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    parameters: tuple[Parameter, ...]


def parse_declaration(text: str) -> Parameter:
    match = DECLARATION.fullmatch(text)
    if not match:
        raise ValueError(f"`{text}` must be a type and a name")
    return Parameter(match["name"], match["type"].strip())


def parse_function(prototype: str) -> Function:
    match = PROTOTYPE.fullmatch(prototype)
    if not match:
        raise ValueError(f"`{prototype}` is not a function")
    head = parse_declaration(" ".join(match["head"].split()))
    listed = [text for text in split(match["parameters"], ",") if text != "void"]
    return Function(head.name, head.c_type, tuple(map(parse_declaration, listed)))


def parse_functions(header: str) -> list[Function]:
    return [parse_function(text) for text in FUNCTION.findall(COMMENT.sub(" ", header))]
