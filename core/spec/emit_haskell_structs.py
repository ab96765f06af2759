"""Haskell's view of the header: a record for each struct, and a pattern for each enum's member."""

from __future__ import annotations

from emit_haskell import FOLDER, source
from structs import Enumeration, Field, Kind, Struct
from tables import Tables

NUMBER_TYPES = {
    "int32_t": "Int32",
    "uint32_t": "Word32",
    "int64_t": "Int64",
    "uint64_t": "Word64",
    "double": "Double",
}
PREAMBLE = """
{-# LANGUAGE CApiFFI #-}
{-# LANGUAGE PatternSynonyms #-}

{- HLINT ignore "Use newtype instead of data" -}

-- | The enums and structs of @papikit.h@, field for field. Import it qualified.
--
-- Options start from @zeroX@ and are lent by @withX@. Other structs are filled by the call that is
-- given to @receiveX@, which copies their strings.
module System.PAPI.Foreign.Structs where

import Data.ByteString (ByteString)
import Data.Int
import Data.Word
import Foreign.C.String (CString)
import Foreign.Ptr
import Foreign.Storable
import System.PAPI.Foreign.Memory"""


def capitalised(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def selector(struct: Struct, field: Field) -> str:
    name = capitalised(f"{struct.short_name}_{field.name}")
    return name[0].lower() + name[1:]


def type_and_zero(field: Field) -> tuple[str, str]:
    """Of the field as it lies in memory."""
    if field.kind is Kind.TEXT:
        return "CString", "nullPtr"
    if field.kind is Kind.POINTER:
        return "(Ptr ())", "nullPtr"
    if field.kind is Kind.CALLBACK:
        return "(FunPtr ())", "nullFunPtr"
    return NUMBER_TYPES[field.c_type], "0"


def declaration(struct: Struct) -> list[str]:
    name = capitalised(struct.short_name)
    fields = []
    for field in struct.fields[1:]:
        is_copied = not struct.is_options and field.kind in (Kind.TEXT, Kind.CHARS)
        held = "ByteString" if is_copied else type_and_zero(field)[0]
        fields.append(f"{selector(struct, field)} :: !{held}")
    return [
        "",
        f'data {{-# CTYPE "{struct.name}" #-}} {name} = {name}',
        "  { " + ",\n    ".join(fields),
        "  }",
    ]


def lender(struct: Struct) -> list[str]:
    name, fields = capitalised(struct.short_name), struct.fields[1:]
    return [
        "",
        f"zero{name} :: {name}",
        f"zero{name} = {name} {' '.join(type_and_zero(field)[1] for field in fields)}",
        "",
        f"with{name} :: {name} -> (Ptr {name} -> IO a) -> IO a",
        f"with{name} record = lendStruct {struct.size} $ \\p -> do",
        *(f"  pokeByteOff p {field.offset} ({selector(struct, field)} record)" for field in fields),
        f"{{-# INLINE with{name} #-}}",
    ]


def receiver(struct: Struct) -> list[str]:
    name = capitalised(struct.short_name)
    readers = {Kind.TEXT: "copyText", Kind.CHARS: "copyChars"}
    reads = [f"{readers.get(f.kind, 'peekByteOff')} p {f.offset}" for f in struct.fields[1:]]
    return [
        "",
        f"receive{name} :: (Ptr {name} -> IO ()) -> IO {name}",
        f"receive{name} fill = withStruct {struct.size} $ \\p -> do",
        "  fill p",
        f"  {name}",
        "    <$> " + "\n    <*> ".join(reads),
    ]


def patterns(enum: Enumeration) -> list[str]:
    lines = [""]
    for member in enum.members:
        name = capitalised(f"{enum.short_name}_{member.short_name}")
        lines += [f"pattern {name} :: Int32", f"pattern {name} = {member.value}"]
    return lines


def emit(tables: Tables) -> dict[str, str]:
    lines = [PREAMBLE]
    for enum in tables.enums:
        lines += patterns(enum)
    for struct in tables.structs:
        lines += declaration(struct)
        lines += lender(struct) if struct.is_options else receiver(struct)
    return {f"{FOLDER}/Foreign/Structs.hs": source(lines)}
