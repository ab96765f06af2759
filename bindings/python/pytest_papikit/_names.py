"""The name and the file of a test's measurement."""

from __future__ import annotations

import hashlib
import re

LONGEST_NAME = 600  # characters; the core takes 4,096 bytes


def readable_part(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", label)[-100:].strip("-")


def file_name(label: str) -> str:
    """Readable, and distinct for distinct labels."""
    digest = hashlib.sha256(label.encode(errors="backslashreplace")).hexdigest()[:12]
    return f"{readable_part(label)}-{digest}.json"


def shortened(label: str) -> str:
    return label if len(label) <= LONGEST_NAME else f"{label[:LONGEST_NAME]}..."
