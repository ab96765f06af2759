"""What earlier releases saved opens whole, and gains what this release's files have."""

import json
import re
from pathlib import Path

import pytest

from support import ROOT, run
from support.journals import calls_in, faults_of, gaps_in, regions_in, report
from support.results import compare, document, note_kinds, region, sampled, single, value

SAMPLES = ROOT / "tests/samples"


def upgraded(content):
    Path("old.json").write_text(json.dumps(content))
    return report("old.json")


def without(content, *keys):
    if isinstance(content, dict):
        return {key: without(item, *keys) for key, item in content.items() if key not in keys}
    return [without(item, *keys) for item in content] if isinstance(content, list) else content


def test_a_file_of_1_0_opens_whole(load):
    saved, opened = load(SAMPLES / "version-1.json"), report(SAMPLES / "version-1.json")
    (gap,) = opened.pop("gaps")
    assert (gap["what"], gap["region"], gap["count"]) == ("call", "solve", 1)
    faults_of(saved["regions"][0]).update(quality="estimated", reason=gap["reason"])
    assert without(opened, "note_kinds") == saved


def test_a_file_of_1_1_opens_whole(load):
    sample = SAMPLES / "version-1-of-1.1.json"
    opened = report(sample)
    assert without(opened, "note_kinds") == load(sample)
    assert note_kinds(opened) == ["mixed-commands", "ranks-with-gaps", "gap"]
    assert note_kinds(opened["ranks"][1]) == ["gap"]


def test_a_journal_of_1_1_opens_whole(load):
    """The JSON beside it is what 1.1 itself read from it."""
    opened = report(SAMPLES / "of-1.1.journal")
    assert without(opened, "note_kinds") == load(SAMPLES / "of-1.1.journal.json")
    assert (calls_in(opened)["before"], calls_in(opened)["outer/inner"]) == (2, 2)
    assert note_kinds(opened) == ["events-dropped", "region-error", "region-error", "gap", "gap"]


def test_a_baseline_of_1_1_opens_whole_and_is_refused_by_a_gate(load):
    """Its counts are another model's."""
    old, new = (SAMPLES / f"baseline-of-{release}.json" for release in ("1.1", "1.2"))
    assert report(old) == load(old)
    assert run("papikit", "compare", old, new, "--fail-over=TOT_INS=2", check=False).returncode == 2


@pytest.mark.parametrize(
    ("sample", "as_read"),
    [
        ("version-1-of-1.2.json", "version-1-of-1.2.json"),
        ("baseline-of-1.2.json", "baseline-of-1.2.json"),
        ("of-1.2.journal", "of-1.2.journal.json"),
    ],
)
def test_what_1_2_saved_opens_whole(sample, as_read, load):
    assert report(SAMPLES / sample) == load(SAMPLES / as_read)


def test_what_1_0_lost_becomes_gaps():
    inner = {**region("b/c", 5, 1), "discarded": 2}
    outer = {**region("d", 1, 1), "discarded": 3}
    old = document({"PAGE_FAULTS": value(10)}, regions=[region("a", 9, 1, inner), outer])
    opened = upgraded(old)
    assert gaps_in(opened) == [("call", r"a/b\/c", 2), ("call", "d", 3)]
    qualities = [faults_of(node)["quality"] for node in (opened, *regions_in(opened).values())]
    assert qualities == ["estimated", "exact", "estimated", "estimated"]
    assert compare(old, old, "--fail-over", "PAGE_FAULTS=1").returncode == 2
    lost = "the regions and calipers of 4 of the processes are missing: they are handed over by"
    assert gaps_in(upgraded(document({}, notes=[lost]))) == [("process", "", 4)]


def test_the_median_of_the_collectors_share_stands_for_each_run():
    opened = upgraded(sampled([10, 11, 12], gc=4))
    assert opened["totals"]["TOT_INS"]["gc_samples"] == [4, 4, 4]


def test_simulated_counts_of_1_0_name_their_simulator():
    opened = report(SAMPLES / "pytest-1.0/simulated/suite-py-test_json-0192ca4e2e52.json")
    assert opened["environment"] == {"simulator": "callgrind (papikit 1.0)"}
    assert "environment" not in upgraded(single(1))


def test_every_note_of_1_0_and_1_1_gets_its_kind_and_figures():
    lines = (SAMPLES / "notes-of-1.0-and-1.1.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    notes = [text for _, text in rows]
    opened = upgraded(document({}, complete=True, notes=notes))
    found = [
        " ".join([note["kind"], *(f"{name}={n}" for name, n in note.get("figures", {}).items())])
        for note in opened["note_kinds"]
    ]
    assert list(zip(found, opened["notes"])) == list(map(tuple, rows))


def test_the_manual_lists_every_kind_of_note_and_its_figures():
    def words(text):
        return set(re.findall(r"`([\w-]+)`", text))

    page = (ROOT / "docs/reference/notes.md").read_text()
    rows = [line.split("|") for line in page.splitlines() if line.startswith("| `")]
    listed = {kind: words(row[2]) for row in rows for kind in words(row[1])}
    header = (ROOT / "core/result/notes.h").read_text()
    defined = re.findall(r'(?m)^#define PK_NOTE_\w+ +"([\w-]+)"(?: +/\* (.*) \*/)?', header)
    assert listed == {kind: words(figures) for kind, figures in defined}
