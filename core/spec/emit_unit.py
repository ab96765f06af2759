"""core/papikit.c, the library as one translation unit."""

from __future__ import annotations

from tables import NOTICE, SPEC, Tables

# From the lowest layer up.
FOLDERS = (
    *("base", "os", "source", "result", "format", "count"),
    *("symbols", "profile", "measure", "region", "gate", "doctor"),
)

HEADING = """\
/* The whole library as one translation unit, which is what every package compiles. Only the public
 * functions are visible outside it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif
#ifndef PK_INTERNAL
#define PK_INTERNAL static
#endif

/* NOLINTBEGIN(bugprone-suspicious-include) */
"""


def includes(folder: str) -> str:
    core = SPEC.parent
    names = sorted(str(path.relative_to(core)) for path in (core / folder).rglob("*.c"))
    return "".join(f'#include "{name}"\n' for name in names)


def emit(_tables: Tables) -> dict[str, str]:
    body = "\n".join(map(includes, FOLDERS))
    ending = "/* NOLINTEND(bugprone-suspicious-include) */\n"
    return {"core/papikit.c": f"/* {NOTICE} */\n{HEADING}{body}{ending}"}
