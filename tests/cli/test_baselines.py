"""The rules of baselines, through C's one call, and comparing two folders of them."""

import json
import os
import re
from pathlib import Path

import pytest

from support import c_program, machines, run
from support.browser import seen_in_browser
from support.results import count, sampled, single

SIMULATE = ("papikit", "stat", "-w", "--simulate", "-e", "TOT_INS")


def check(*sizes, prefix=(), **env):
    program = c_program("tests/cli/programs/checked.c", "-lpapikit")
    events = None if prefix else "PAGE_FAULTS"
    env = {"CI": None, "PAPIKIT_EVENTS": events, **env}
    return run(*prefix, program, *sizes, env=env, check=False)


def only_baseline(folder="baselines"):
    (path,) = Path(folder).iterdir()
    return path


def test_the_first_run_saves_and_later_ones_check(load):
    first = check("sort/big list=200", prefix=SIMULATE)
    assert (first.returncode, f"is saved as {only_baseline().resolve()}" in first.stderr) == (
        0,
        True,
    )
    assert re.fullmatch(r"sort-big-list-[0-9a-f]{12}\.json", only_baseline().name)
    saved = load(only_baseline())
    assert (saved["name"], saved["runs"], list(saved["totals"])[:2]) == (
        "sort/big list",
        5,
        ["TOT_INS", "TOT_CYC"],
    )

    unchanged = check("sort/big list=200", prefix=SIMULATE, LIMITS="TOT_INS=0")
    assert (unchanged.returncode, unchanged.stderr) == (0, "")
    assert check("sort/big list=203", prefix=SIMULATE).returncode == 0

    grown = check("sort/big list=207", prefix=SIMULATE)
    assert (grown.returncode, grown.stdout) == (1, "EMISMATCH\n")
    assert grown.stderr.startswith("sort/big list grew past its limit:\n")
    assert re.search(r"changed most.*\n.*\n +varied ", grown.stderr)
    assert "run again with PAPIKIT_ACCEPT=1" in grown.stderr
    assert load(only_baseline()) == saved


@pytest.mark.parametrize(("word", "status"), [("1", 0), (" Yes\r\n", 0), ("0", 1), ("", 1)])
def test_accepting(load, word, status):
    check("job=1000")
    assert check("job=1100", PAPIKIT_ACCEPT=word).returncode == status
    assert count(load(only_baseline())) == (1000 if status else 1100)


def test_an_unclear_word_accepts_nothing():
    done = check("job=10", PAPIKIT_ACCEPT="maybe")
    assert (done.stdout, os.listdir()) == ("EINVAL\n", [])
    assert "set it to 1 or 0" in done.stderr


def test_in_ci_a_missing_baseline_fails():
    done = check("job=10", CI="true")
    assert (done.returncode, os.listdir()) == (1, [])
    assert "has no baseline" in done.stderr
    assert check("job=10", CI="true", PAPIKIT_ACCEPT=1, PAPIKIT_BASELINES="a/b").returncode == 0
    assert check("job=10", CI="true", PAPIKIT_BASELINES="a/b").returncode == 0


def test_names_that_look_alike_have_files_of_their_own():
    names = ["a b", "a/b", "../../a b", "é", "ü", "x" * 300 + "y", "z" + "x" * 300 + "y"]
    assert check(*(f"{name}=10" for name in names)).returncode == 0
    assert (os.listdir(), len(os.listdir("baselines"))) == (["baselines"], len(names))


@pytest.mark.parametrize("cold_calls", [0, 1, 12])
def test_runs_are_recorded_once_the_counts_have_settled(load, cold_calls):
    check("job=1000", COLD_CALLS=cold_calls)
    assert load(only_baseline())["totals"]["PAGE_FAULTS"]["samples"] == [1000] * 10


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:100], "cannot be compared with"),
        (lambda text: text.replace("PAGE_FAULTS", "MINOR_FAULTS"), "is not in the old result"),
    ],
)
def test_a_baseline_that_cannot_be_used_fails_and_is_kept(damage, words):
    check("job=10")
    damaged = damage(only_baseline().read_text())
    only_baseline().write_text(damaged)
    done = check("job=10")
    assert (done.returncode, words in done.stderr) == (1, True)
    assert only_baseline().read_text() == damaged


def test_a_bad_limit_is_told_of_before_anything_is_saved():
    done = check("job=10", LIMITS="PAGE_FAULTS=two")
    assert (done.returncode, os.listdir(), "is not a limit" in done.stderr) == (1, [], True)


def test_with_no_counters_it_says_how_to_get_some():
    done = check("job=10", prefix=machines.seccomp())
    assert (done.returncode, "--simulate" in done.stderr) == (1, True)


def test_with_no_permission_to_sample_it_checks_all_the_same(load):
    contained = {"prefix": machines.seccomp(), "PAPIKIT_EVENTS": "PAGE_FAULTS"}
    check("job=1000", **contained)
    assert "there are no functions" in load(only_baseline())["notes"][-1]
    assert "grew past its limit" in check("job=1100", **contained).stderr


HOSTILE = "<b>*x*</b>|y"


@pytest.fixture
def folders():
    for folder, sizes in {
        "old": ["same=100", f"{HOSTILE}=100", "gone=100", "less=100"],
        "new": ["same=100", f"{HOSTILE}=110", "fresh=100", "less=50"],
    }.items():
        assert check(*sizes, prefix=SIMULATE, PAPIKIT_BASELINES=folder).returncode == 0


def compare(*flags):
    return run("papikit", "compare", "old", "new", *flags, check=False)


def test_two_folders_give_one_summary(folders):
    gated = compare("--fail-over", "TOT_INS=2", "--json", "--html", "page.html")
    document = json.loads(gated.stdout)
    assert (gated.returncode, document["failures"]) == (1, 1)
    rows = {row["region"]: row for row in document["changes"] if row["event"] == "TOT_INS"}
    assert list(rows) == [HOSTILE, "fresh", "gone", "less", "same"]
    assert (rows["same"]["percent"], rows["gone"]["statement"]) == (0, "it is gone")
    assert 9 < rows[HOSTILE]["percent"] < 10

    markdown = compare("--fail-over", "TOT_INS=2", "--markdown").stdout
    assert markdown.startswith("### Fails\n\n| baseline | event |")
    assert re.findall("^#### (.*)", markdown, re.MULTILINE) == [r"\<b\>\*x\*\</b\>\|y"]
    assert "| varied |" in markdown
    seen = seen_in_browser("page.html", "return {headings: all('h1, h2').map(h => h.innerText)}")
    assert seen["headings"] == ["Fails", "Changes", HOSTILE]

    assert compare("--fail-over", "TOT_INS=20").returncode == 0
    assert compare().stdout.count("changed most") == 2

    path = next(Path("new").glob("same*"))
    path.write_text(path.read_text().replace('"user"', '"all"'))
    refused = compare("--fail-over", "TOT_INS=20")
    assert (refused.returncode, "REFUSED" in refused.stdout) == (2, True)


def test_folders_with_nothing_in_common_do_not_pass():
    check("a=10", "b=10", PAPIKIT_BASELINES="old")
    check("c=10", PAPIKIT_BASELINES="new")
    done = compare("--fail-over", "PAGE_FAULTS=2")
    assert (done.returncode, "no baseline is in both" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("make", "words"),
    [(Path.mkdir, "has none"), (Path.touch, "is not a folder"), (str, "does not exist")],
)
def test_a_side_with_no_baselines_is_named(make, words):
    check("a=10", "b=10", PAPIKIT_BASELINES="old")
    make(Path("new"))
    done = compare()
    assert (done.returncode, f"but new {words}" in done.stderr) == (2, True)


GATE = "--fail-over", "TOT_INS=2"
LEFT_OUT = (
    "other threads ran 9.00 million instructions, which is not counted: use the scope process"
)


def make_up(folder, name, result, *notes):
    Path(folder).mkdir(parents=True, exist_ok=True)
    saved = {**result, "name": name, "notes": notes}
    Path(folder, f"{name}-0123456789ab.json").write_text(json.dumps(saved))


def gated_in_every_format():
    """The JSON, and then the text, the Markdown and the page, of a gate that is inconclusive."""
    runs = [compare(*GATE, *flags) for flags in (["--json"], ["--html=page.html"], ["--markdown"])]
    assert [done.returncode for done in runs] == [3, 3, 3]
    assert compare(*GATE, "--allow-inconclusive").returncode == 0
    document, text, markdown = (done.stdout for done in runs)
    page = Path("page.html").read_text()
    assert markdown.startswith("### Inconclusive\n")
    assert "<h1>Inconclusive</h1>" in page
    assert not re.search("past (its|the) limit|measure both sides again", text + markdown + page)
    return json.loads(document), text, markdown, page


def test_a_baseline_whose_work_left_its_scope_is_inconclusive():
    for folder in "old", "new":
        make_up(folder, "pool", single(1000), LEFT_OUT)
        make_up(folder, "plain", single(1000))
    document, *for_people = gated_in_every_format()
    pool, plain = document["changes"]
    assert (document["inconclusive"], pool["inconclusive"], plain["inconclusive"]) == (1, 1, 0)
    assert (LEFT_OUT in pool["statement"], "runs_needed" in pool) == (True, False)
    for output in for_people:
        assert re.search(f"pool.*inconclusive: checked only in part, since {LEFT_OUT}", output)
        assert "1 change is inconclusive: some of the work was not counted" in output
    assert json.loads(compare("--json").stdout)["inconclusive"] == 0


def test_work_left_out_changes_no_other_verdict():
    for name in "grown", "mended", "noisy", "pool":
        make_up(
            "old", name, sampled([900, 1000, 1100] if name == "noisy" else [1000] * 3), LEFT_OUT
        )
    make_up("new", "grown", sampled([2000] * 3), LEFT_OUT)
    make_up("new", "mended", sampled([1000] * 3))
    make_up("new", "noisy", sampled([950, 1050, 1150]), LEFT_OUT)
    make_up("new", "pool", sampled([1000] * 3), LEFT_OUT)
    done = compare(*GATE)
    assert done.returncode == 1
    assert re.search(r"^mended .* the same$", done.stdout, re.MULTILINE)
    assert re.findall(r"^1 change is (\w+:? \w+)", done.stdout, re.MULTILINE) == [
        "inconclusive: measure",
        "inconclusive: some",
        "past the",
    ]


def test_other_results_and_subfolders_are_named_and_do_not_pass():
    for folder, size in ("old", 1000), ("new", 41000):
        make_up(folder, "plain", single(1000))
        make_up(f"{folder}/deeper", "grown", single(size))
        Path(folder, "<b>*run*.json").write_text(json.dumps(single(size)))
    document, text, markdown, page = gated_in_every_format()
    assert (document["skipped"], document["inconclusive"]) == (2, 2)
    assert document["notes"][0].endswith("skipped: <b>*run*.json, deeper/")
    assert document["notes"][0] in text
    assert r"skipped: \<b\>\*run\*.json, deeper/" in markdown
    assert "skipped: &#60;b&#62;*run*.json, deeper/" in page
    assert all(
        "2 skipped files or folders are not checked" in each for each in (text, markdown, page)
    )
    unlimited = json.loads(compare("--json").stdout)
    assert (unlimited["notes"], unlimited["inconclusive"]) == (document["notes"], 0)


def test_the_note_on_what_was_skipped_is_short():
    for folder in "old", "new":
        make_up(folder, "plain", single(1000))
    Path("old/.git").mkdir()
    Path("old/README.md").touch()
    assert compare(*GATE, "--markdown").stdout.startswith("### Passes\n")
    Path(os.fsdecode(b"old/\xff.JSON")).touch()
    for number in range(100):
        Path(f"new/{number}.json").touch()
    (note,) = json.loads(compare("--json").stdout)["notes"]
    assert note.endswith(".JSON, 0.json, 1.json, 2.json, 3.json and 96 more")


def test_a_folder_with_one_other_result_stands_for_it():
    for folder in "old", "new":
        Path(folder, "logs").mkdir(parents=True)
        Path(folder, "run.json").write_text(json.dumps(single(1000)))
    assert compare(*GATE).stdout.endswith("no interval\nno change is past its limit\n")
