"""The released sizes of the public structs, which the core goes on accepting."""

from __future__ import annotations

from emit_c import source
from structs import Struct
from tables import Tables


def association(struct: Struct) -> str:
    sizes = [*sorted(set(struct.released_sizes.values())), 0]
    return f"    {struct.name}: (const uint32_t[]){{{', '.join(map(str, sizes))}}}"


def emit(tables: Tables) -> dict[str, str]:
    associations = ", \\\n".join(association(struct) for struct in tables.structs)
    lines = [
        "#ifndef PK_STRUCT_SIZES_H",
        "#define PK_STRUCT_SIZES_H",
        "",
        "/* The sizes that a public struct has had in releases, ending with zero. */",
        "#define PK_RELEASED_SIZES(object) _Generic((object), \\",
        f"{associations})",
        "",
        "#endif",
    ]
    return {"core/base/struct_sizes.h": source(lines)}
