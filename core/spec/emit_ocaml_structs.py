"""OCaml's view of the header: a record for each struct, a variant for each enum, and the C that
copies between structs and records."""

from __future__ import annotations

from dataclasses import dataclass

from structs import Enumeration, Field, Kind, Struct
from tables import NOTICE, Tables

KEYWORD_TEXT = """
    and as assert asr begin class constraint do done downto effect else end exception external false
    for fun function functor if in include inherit initializer land lazy let lor lsl lsr lxor match
    method mod module mutable new nonrec object of open or private rec sig struct then to true try
    type val virtual when while with
"""
KEYWORDS = frozenset(KEYWORD_TEXT.split())


@dataclass(frozen=True)
class Representation:
    """An OCaml type, and C expressions that convert `{}` to and from it."""

    ocaml_type: str
    zero: str
    to_ocaml: str
    to_c: str


INT64 = Representation("int64", "0L", "caml_copy_int64({})", "Int64_val({})")
FLOAT = Representation("float", "0.", "caml_copy_double({})", "Double_val({})")
STRING = Representation("string", '""', "caml_copy_string({})", "c_string_or_null({}, caller)")


def representation(field: Field) -> Representation:
    if field.kind is Kind.REAL:
        return FLOAT
    if field.kind is not Kind.INTEGER:
        return STRING
    # Counts need all 64 bits. The unsigned fields are lengths and flags, which fit an int.
    if field.c_type == "int64_t":
        return INT64
    return Representation("int", "0", "Val_long({})", f"({field.c_type})Long_val({{}})")


def visible_fields(struct: Struct) -> list[Field]:
    """All but the size, and the pointers, which OCaml cannot hold and so leaves null."""
    fields = [f for f in struct.fields[1:] if f.kind not in (Kind.POINTER, Kind.CALLBACK)]
    if all(field.kind is Kind.REAL for field in fields):
        raise ValueError(f"{struct.name}: OCaml would store a record of only floats unboxed")
    return fields


def label(field: Field) -> str:
    return f"{field.name}_" if field.name in KEYWORDS else field.name


def record_module(struct: Struct) -> list[str]:
    fields = [(label(field), representation(field)) for field in visible_fields(struct)]
    lines = [f"module {struct.short_name.capitalize()} = struct", "  type t = {"]
    lines += [f"    {name} : {held.ocaml_type};" for name, held in fields]
    lines += ["  }"]
    if struct.is_options:
        lines += ["", "  let make"]
        lines += [f"      ?({name} = {held.zero})" for name, held in fields]
        lines += ["      () =", f"    {{ {'; '.join(name for name, _ in fields)} }}"]
    return [*lines, "end", ""]


def variant_module(enum: Enumeration) -> list[str]:
    tags = [(f"`{member.short_name.capitalize()}", member.value) for member in enum.members]
    return [
        f"module {enum.short_name.capitalize()} = struct",
        "  let to_int = function",
        *(f"    | {tag} -> {number}" for tag, number in tags),
        "",
        "  let of_int = function",
        *(f"    | {number} -> {tag}" for tag, number in tags),
        f'    | number -> unknown "{enum.name}" number',
        "end",
        "",
    ]


def ocaml_module(tables: Tables) -> str:
    lines = [
        f"(* {NOTICE} *)",
        "",
        "(* The enums and structs of papikit.h. structs.h knows these records by",
        "   position. In options, an empty string stands for NULL. *)",
        "",
        "let unknown enum number =",
        '  Printf.ksprintf failwith "Papi: %d is not in enum %s" number enum',
        "",
    ]
    for enum in tables.enums:
        lines += variant_module(enum)
    for struct in tables.structs:
        lines += record_module(struct)
    return "\n".join(lines)


def copy_to_ocaml(struct: Struct) -> list[str]:
    fields = visible_fields(struct)
    copies = [representation(field).to_ocaml.format(f"from->{field.name}") for field in fields]
    return [
        f"static inline value record_of_{struct.short_name}(const {struct.name} *from) {{",
        "    CAMLparam0();",
        "    CAMLlocal1(record);",
        f"    record = caml_alloc_tuple({len(fields)});",
        *(f"    Store_field(record, {at}, {copy});" for at, copy in enumerate(copies)),
        "    CAMLreturn(record);",
        "}",
        "",
    ]


def copy_to_c(struct: Struct) -> list[str]:
    fields = visible_fields(struct)
    if any(field.kind is Kind.CHARS for field in fields):
        raise ValueError(f"{struct.name}: options take text as a pointer, not as an array")
    signature = f"static inline {struct.name} {struct.short_name}_of_record("
    parameters = ["value record,", "const char *caller UNUSED) {"]
    fits = len(signature + " ".join(parameters)) <= 100
    return [
        signature + (" " if fits else "\n" + " " * len(signature)).join(parameters),
        f"    {struct.name} to = {{.size = sizeof to}};",
        *(
            f"    to.{field.name} = {representation(field).to_c.format(f'Field(record, {at})')};"
            for at, field in enumerate(fields)
        ),
        "    return to;",
        "}",
        "",
    ]


def c_header(tables: Tables) -> str:
    lines = [
        f"/* {NOTICE} */",
        "",
        "/* Copies between the structs of papikit.h and the records of papi_structs.ml.",
        " * record_of_X allocates, so the owner of the struct's strings must be a registered root.",
        " * X_of_record does not, and its strings are valid until the next OCaml allocation. */",
        "#ifndef PAPIKIT_ML_STRUCTS_H",
        "#define PAPIKIT_ML_STRUCTS_H",
        "",
        '#include "stubs.h"',
        "",
    ]
    for struct in tables.structs:
        lines += copy_to_c(struct) if struct.is_options else copy_to_ocaml(struct)
    return "\n".join([*lines, "#endif", ""])


def emit(tables: Tables) -> dict[str, str]:
    return {
        "bindings/ocaml/papi_structs.ml": ocaml_module(tables),
        "bindings/ocaml/structs.h": c_header(tables),
    }
