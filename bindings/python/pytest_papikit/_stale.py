"""Marking the files that earlier runs saved for tests that did not pass in this one."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from ._names import file_name, readable_part, shortened


def name_in(file: Path) -> str:
    try:
        return str(json.loads(file.read_bytes())["name"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def stale_files(destination: Path, saved: set[str], unpassed: set[str]) -> list[Path]:
    """`unpassed` has the ids of tests, and of modules that were not collected.

    A test may fail before it says what it measures, so the files are asked whose they are.
    """
    if not unpassed:
        return []
    own_files = set(map(file_name, unpassed))
    name_prefixes = tuple(shortened(f"{node}::") for node in unpassed)
    file_prefixes = tuple(f"{readable_part(node)}-" for node in unpassed)

    def is_stale(file: Path) -> bool:
        if file.name in saved:
            return False
        if file.name in own_files:
            return True
        name = name_in(file)
        return name.startswith(name_prefixes) if name else file.name.startswith(file_prefixes)

    return sorted(filter(is_stale, destination.glob("*.json")))


def mark_stale_files(destination: Path, saved: set[str], unpassed: set[str]) -> list[Path]:
    """They still serve as old baselines. `papikit compare` will not take them for new ones."""
    stale = stale_files(destination, saved, unpassed)
    for file in stale:
        with suppress(OSError):  # Then nothing could be saved there either, which is reported.
            file.with_name(f"{file.name}.stale").touch()
    return stale
