"""The references of C and Fortran, and the check of odoc's. Usage: pages.py KIND FOLDER."""

from __future__ import annotations

import html
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "core/include"
FORTRAN = ROOT / "bindings/fortran"
HEADERS = "papikit.h", "papikit.hpp", "papiex.h", "papikit_event.h", "papikit_status.h"
FORTRAN_FILES = "sets", "measuring", "regions", "baselines", "results", "comparisons", "machine"


def write_page(folder: Path, title: str, sections: list[tuple[str, str]]) -> None:
    """One page of source text, with a list of its sections."""
    links = (f'<li><a href="#{at}">{name}</a>' for at, (name, _) in enumerate(sections))
    bodies = (
        f'<h2 id="{at}">{name}</h2>\n<pre>{html.escape(text.strip())}</pre>'
        for at, (name, text) in enumerate(sections)
    )
    head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{title}</title>\n<h1>{title}</h1>'
    page = "\n".join([head, "<ul>", *links, "</ul>", *bodies])
    (folder / "index.html").write_text(page, encoding="utf-8")


def undocumented_in(node: dict[str, Any]) -> Iterator[str]:
    """The functions and types under a node of clang's AST that have no comment."""
    is_public = node.get("tagUsed") != "class"
    for child in node.get("inner", []):
        kind, name = child["kind"], child.get("name", "")
        if kind == "AccessSpecDecl":
            is_public = child["access"] == "public"
        if not is_public or child.get("isImplicit") or child.get("explicitlyDeleted"):
            continue
        if kind == "NamespaceDecl" and name == "detail":
            continue
        if kind in ("NamespaceDecl", "CXXRecordDecl"):
            yield from undocumented_in(child)
        # The second of these is an inline definition of the first, under clang alone.
        if "previousDecl" in child or not name:
            continue
        needs_one = kind in ("FunctionDecl", "TypedefDecl", "EnumDecl", "CXXRecordDecl")
        needs_one |= kind in ("CXXMethodDecl", "CXXConstructorDecl")
        if needs_one and not any(n["kind"] == "FullComment" for n in child.get("inner", [])):
            yield name


def declarations(header: str, *flags: str) -> list[dict[str, Any]]:
    """What clang parses in a header, of the names that begin with "papi"."""
    checks = "-fsyntax-only", "-fparse-all-comments", "-Wdocumentation", "-Werror"
    dump = "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=papi"
    command = ["clang", *flags, *checks, *dump, str(INCLUDE / header)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout
    nodes: list[dict[str, Any]] = json.loads("[" + printed.replace("\n}\n{", "\n},\n{") + "]")
    return nodes


def c(folder: Path) -> list[str]:
    texts = {name: (INCLUDE / name).read_text(encoding="utf-8") for name in HEADERS}
    preamble, *parts = re.split(r"^/\* ---- (.*?) -+ \*/$", texts.pop("papikit.h"), flags=re.M)
    sections = [("papikit.h", preamble), *zip(parts[::2], parts[1::2]), *texts.items()]
    write_page(folder, "papikit for C and C++", sections)
    namespace = [n for n in declarations("papikit.hpp", "-xc++") if n["kind"] == "NamespaceDecl"]
    names = undocumented_in({"inner": [*declarations("papiex.h", "-xc"), *namespace]})
    # Fortran's spellings of the calipers share one comment.
    return [name for name in names if not name.endswith("_")]


def fortran_interface(source: str) -> Iterator[tuple[str, str, str]]:
    """The name, comment and declaration of each public type and procedure of a module."""
    comment = r"((?:^  !.*\n)*)"
    for found in re.finditer(
        comment + r"(  type, public :: (\w+)\n(?:.*\n)*?  end .*\n)", source, re.M
    ):
        yield found[3], found[1], re.sub(r"(?ms)^    private\n.*?(?=^  contains)", "", found[2])
    exported = re.findall(r"papikit_\w+", " ".join(re.findall(r"^  public ::.*", source, re.M)))
    bound = re.findall(
        r"\w+", " ".join(re.findall(r"^    (?:procedure|generic) ::.*", source, re.M))
    )
    header = r"  (?:pure )?recursive .*?(?:subroutine|function) (\w+)\((?:.*&\n)*.*\n"
    arguments = r"(?:    (?:.*intent\(|procedure\(papikit_work\) ::).*\n)*"
    for found in re.finditer(f"{comment}({header}{arguments})", source, re.M):
        if found[3] in (*exported, *bound):
            yield found[3], found[1], found[2]


def fortran(folder: Path) -> list[str]:
    def read(name: str) -> str:
        return (FORTRAN / f"{name}.f90").read_text(encoding="utf-8")

    sections, missing = [("Conventions", read("heading"))], []
    for name in FORTRAN_FILES:
        entries = list(fortran_interface(read(name)))
        missing += [entry for entry, comment, _ in entries if not comment]
        text = "\n".join(comment + declaration for _, comment, declaration in entries)
        sections.append((name.capitalize(), re.sub(r"(?m)^  ", "", text)))
    types = r"(?ms)^  type, (?:bind\(c\), )?public :: (?:papikit_options|{})\n.*?^  end .*?\n"
    records = re.findall(types.format("$^"), read("structs"))
    records += re.findall(types.format(r"\w+"), read("records"))
    sections.append(("Records", re.sub(r"(?m)^  ", "", "\n".join(records))))
    write_page(folder, "papikit for Fortran", sections)
    return missing


def odoc(folder: Path) -> list[str]:
    """odoc has no warning for a missing comment, so its pages are read for one."""
    (folder / "index.html").write_text(
        '<!doctype html>\n<meta http-equiv="refresh" content="0; url=papikit/Papi/index.html">\n'
    )
    missing = []
    for page in sorted(folder.glob("papikit/**/index.html")):
        for item in page.read_text(encoding="utf-8").split('<div class="odoc-spec">')[1:]:
            name = re.findall(r' id="([^"]*)"', item)[0]
            # A module's comment describes its type t.
            if 'class="spec-doc"' not in item and name != "type-t":
                missing.append(f"{page.parent.name}: {name}")
    return missing


if __name__ == "__main__":
    kind, place = sys.argv[1:]
    if lacking := {"c": c, "fortran": fortran, "odoc": odoc}[kind](Path(place)):
        sys.exit(f"these have no doc comment: {', '.join(lacking)}")
