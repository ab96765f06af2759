"""The pages' style sheet as a C string, since packages compile the core with no build step."""

from __future__ import annotations

import json
import re

from emit_c import source
from tables import SPEC, Tables


def emit(_tables: Tables) -> dict[str, str]:
    sheet = (SPEC.parent / "format/page.css").read_text(encoding="utf-8")
    rules = re.sub(r"/\*.*?\*/", "", sheet, flags=re.DOTALL).splitlines()
    return {"core/format/page_css.inc": source([json.dumps(f"{rule}\n") for rule in rules if rule])}
