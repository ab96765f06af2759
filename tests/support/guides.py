"""The programs of the language guides, and the output that each guide shows."""

import re

from support import ROOT


def blocks(guide, kind):
    """The code blocks of one kind, but for those on baselines: see baselines.recipe."""
    text = (ROOT / f"docs/guides/{guide}.md").read_text()
    text = re.sub(r"^## Baselines\n.*?(?=^## )", "", text, flags=re.M | re.S)
    return re.findall(rf"^```{kind}\n(.*?)^```", text, re.M | re.S)


def joined(guide, kind, ending):
    """The first block, with the others put before its `ending`."""
    first, *others = blocks(guide, kind)
    return "".join([first.removesuffix(ending), *others, ending])


def assert_begins_as_shown(guide, printed):
    """Other compilers and processors give other counts, but of the same order."""

    def words(text):
        return re.sub(r"[\d.,]*\d( [mun]?s\b)?", "0", text).split()

    def counts(text):
        found = re.findall(r"(?:^|^ +[A-Z_]+ +|, )(\d[\d,]*\d)\b", text, re.M)
        return [int(count.replace(",", "")) for count in found]

    (shown,) = blocks(guide, "text")
    assert words(printed)[: len(words(shown))] == words(shown), printed
    assert counts(shown)
    for expected, count in zip(counts(shown), counts(printed)):
        assert expected / 5 < count < expected * 5, printed
