"""The pages' style sheet and script as C strings, since packages compile the core as it is."""

from __future__ import annotations

import base64
import hashlib
import json
import re

from emit_c import source
from tables import SPEC, Tables


def lines_of(name: str, comment: str) -> list[str]:
    text = (SPEC.parent / "format" / name).read_text(encoding="utf-8")
    lines = re.sub(comment, "", text, flags=re.DOTALL | re.MULTILINE).splitlines()
    return [f"{line.strip()}\n" for line in lines if line.strip()]


def literal(text: str) -> str:
    """Two question marks could begin a trigraph."""
    return json.dumps(text).replace("??", "?\\?")


def emit(_tables: Tables) -> dict[str, str]:
    rules = lines_of("page.css", r"/\*.*?\*/")
    script = lines_of("page.js", r"^ *//.*?$")
    digest = base64.b64encode(hashlib.sha256("".join(script).encode()).digest()).decode()
    return {
        "core/format/page_css.inc": source([literal(rule) for rule in rules]),
        "core/format/page_js.inc": source(
            [
                f'static const char page_script_hash[] = "sha256-{digest}";',
                "static const char page_script[] =",
                *map(literal, script),
                ";",
            ]
        ),
    }
