"""The guide to binding a language quotes only code that the other tests run."""

import re

from support import ROOT, tracked_files

GUIDE = ROOT / "docs/guides/new-language.md"
SOURCES = {"go": "examples/go", "julia": "bindings/julia/src"}


def test_its_code_is_quoted_from_the_bindings():
    blocks = re.findall(r"```(go|julia)\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    assert {language for language, _ in blocks} == set(SOURCES)
    for language, block in blocks:
        source = "".join(path.read_text() for path in tracked_files(SOURCES[language]))
        assert " ".join(block.split()) in " ".join(source.split())


def test_its_c_names_are_in_the_header():
    header = "".join(path.read_text() for path in (ROOT / "core/include").glob("papikit*.h"))
    names = set(re.findall(r"`((?:papikit|PAPIKIT)_\w+)`", GUIDE.read_text()))
    assert names and names <= set(re.findall(r"\w+", header))
