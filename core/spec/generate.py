"""Writes every file that derives from the tables; with --check, lists the stale ones instead.

Each emit_<language>.py beside this file has `emit(tables)`, which maps paths to their text.
"""

from __future__ import annotations

import argparse
import importlib
import sys

import tables


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    loaded = tables.load()
    stale = []
    for emitter in sorted(tables.SPEC.glob("emit_*.py")):
        for name, text in importlib.import_module(emitter.stem).emit(loaded).items():
            path = tables.SPEC.parents[1] / name
            if path.exists() and path.read_text(encoding="utf-8") == text:
                continue
            if check:
                stale.append(name)
            else:
                path.write_text(text, encoding="utf-8")
    for name in stale:
        print(f"{name} is stale: run core/spec/generate.py", file=sys.stderr)
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
