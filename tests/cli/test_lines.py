"""Source lines and inlined functions: in results, reports, comparisons and callgrind's format."""

import json
import os
import platform
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support import ROOT, built, machines, run, skip_outside_ci
from support.profiles import profiled
from support.results import RANKS, RUNS, count, note_kinds
from support.stacks import function, under

SOURCE = ROOT / "tests/cli/programs/matrix.c"
CELLS = 512 * 512
EVENTS = "TOT_INS", "L1_DCM", "DP_OPS"


def line_of(mark, text=None):
    lines = (text or SOURCE.read_text()).splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


def lines_of(result, event):
    return [line for line in result["lines"] if line["event"] == event]


def profile_of(source, folder, *arguments, events="TOT_INS", compiler=("cc",)):
    run(*compiler, "-O2", "-g", source, "-o", folder / "matrix")
    flags = "-w", "--simulate", "-e", "TOT_INS", "--json", folder / "r.json"
    run("papikit", "stat", *flags, f"--hotspots={events}", folder / "matrix", *arguments)
    return folder / "r.json"


@pytest.fixture
def saved():
    """One run with three events, given in both ways."""

    def make(folder):
        folder.mkdir(exist_ok=True)
        run("cc", "-O2", "-g", SOURCE, "-o", folder / "matrix")
        flags = "--simulate", "-e", "TOT_INS", "--hotspots=TOT_INS, l1_dcm", "--hotspots=DP_OPS"
        run("papikit", "stat", *flags, "--json", folder / "r.json", folder / "matrix")

    return built("matrix-profile", [SOURCE], make) / "r.json"


def assert_lines_add_up(result):
    for node in [result, *result.get("other_profiles", [])]:
        sums = Counter()
        for line in lines_of(result, node["profile"]["event"]):
            assert node["functions"][line["function_index"]]["name"] == line["function"]
            sums[line["function_index"]] += line["count"]
        assert sums == {index: node["functions"][index]["self_count"] for index in sums} != {}


def test_misses_point_at_the_line_of_the_second_loop(load, saved):
    result = load(saved)
    down, along = lines_of(result, "L1_DCM")[:2]
    assert (down["file"], down["function"]) == (str(SOURCE), "by_columns")
    assert (down["line"], down["count"]) == (line_of("/* down"), CELLS)
    assert (along["line"], along["count"]) == (line_of("/* along"), pytest.approx(CELLS / 8, abs=1))
    assert_lines_add_up(result)
    assert saved.stat().st_size < 400_000
    assert "sum +=" not in saved.read_text()


def test_an_inlined_function_is_a_frame_under_its_holder(load, saved):
    result = load(saved)
    inlined = function(result, "by_columns")
    assert (inlined["file"], inlined["line"]) == (str(SOURCE), line_of("double by_columns"))
    assert under(result, "^_start;.*;main;by_columns$") == inlined["self_count"] > 3 * CELLS
    assert function(result, "main")["self_count"] < 100
    assert result["hotspots"][0]["function"] == "main"
    assert sum(spot["samples"] for spot in result["hotspots"]) == count(result, "TOT_INS")


def test_several_events_are_side_by_side(load, saved):
    result = load(saved)
    nodes = [result, *result["other_profiles"]]
    for event, node in zip(EVENTS, nodes):
        assert node["profile"]["event"] == event
        assert sum(each["self_count"] for each in node["functions"]) == count(result, event)
    row = rf" {CELLS:,} +\d+\.\d% +{CELLS:,} +50\.0% +by_columns"
    assert re.search(row, run("papikit", "report", saved).stdout)
    script = """import papikit, sys
result = papikit.load(sys.argv[1])
print(*dict.fromkeys(each.event for each in result.functions if each.name == "by_rows"))
print(next(each.line for each in result.lines if each.event == "L1_DCM"))"""
    assert run("python3", "-c", script, saved).stdout.split() == [*EVENTS, str(line_of("/* down"))]


def test_sampling_refuses_a_second_event():
    flags = "--hotspots=TASK_CLOCK", "--hotspots=PAGE_FAULTS"
    done = run("papikit", "stat", *flags, "true", check=False)
    assert (done.returncode, "--simulate" in done.stderr) == (2, True)


def callgrinds_lines(program):
    plain = "--compress-strings=no", "--compress-pos=no", "--skip-plt=no"
    run("valgrind", "--tool=callgrind", *plain, "--callgrind-out-file=theirs", program)
    counts, file, is_call = Counter(), None, False
    for row in Path("theirs").read_text().splitlines():
        if re.match("f[lie]=", row):
            file = row[3:]
        elif row[:1].isdigit() and not is_call and file == str(SOURCE):
            counts[int(row.split()[0])] += int(row.split()[1])
        is_call = row.startswith("calls=")
    return counts


def our_lines(result):
    counts = Counter()
    for line in lines_of(result, "TOT_INS"):
        counts[line["line"]] += line["count"] * (line["file"] == str(SOURCE))
    return +counts


def test_lines_agree_with_callgrinds(load, saved):
    assert our_lines(load(saved)) == callgrinds_lines(saved.with_name("matrix"))


def test_clangs_debug_information(load, tmp_path):
    result = load(profile_of(SOURCE, tmp_path, events="L1_DCM", compiler=("clang", "-gdwarf-5")))
    assert (result["lines"][0]["line"], result["lines"][0]["count"]) == (line_of("/* down"), CELLS)
    assert function(result, "by_columns")["file"] == str(SOURCE)


@pytest.mark.skipif(not machines.perf_counts("page-faults:u"), reason="perf_event_open is denied")
def test_sampled_lines(stat, saved):
    """The first pass takes the matrix's faults."""
    result = stat("--hotspots=PAGE_FAULTS", saved.with_name("matrix")).result
    assert (result["lines"][0]["line"], result["lines"][0]["function"]) == (
        line_of("/* along"),
        "by_rows",
    )
    assert under(result, "main;by_rows") == under(result, "by_rows")
    assert_lines_add_up(result)


def test_callgrind_annotate_reads_the_export(load, saved):
    result = load(saved)
    run("papikit", "report", saved, "--callgrind", "out")

    def annotated(*flags):
        done = run("callgrind_annotate", "--threshold=100", *flags, "out")
        assert done.stderr == ""
        return re.sub(r" *\( ?[\d.]+%\)|,", "", done.stdout)

    own, inclusive = annotated(), annotated("--inclusive=yes", "--auto=no")
    totals = " +".join(str(count(result, event)) for event in EVENTS)
    assert re.search(rf"{totals} +PROGRAM TOTALS", own)
    instructions = function(result, "by_columns")["self_count"]
    assert re.search(rf"\b{instructions} +{CELLS} +{CELLS} .*matrix.c:by_columns", own)
    assert re.search(rf" {CELLS} +{CELLS} +sum \+= .* down", own)
    assert re.search(rf"\b{function(result, 'main')['count']} .*matrix.c:main", inclusive)


def test_callgrinds_format_counts_recursion_once_and_keeps_names_on_a_line():
    Path("r.json").write_text(json.dumps(profiled({"main;f;g;f": 5, "main;f": 2, "a\nfn=b": 1})))
    run("papikit", "report", "r.json", "--callgrind", "out")
    shown = run("callgrind_annotate", "--threshold=100", "--inclusive=yes", "out").stdout
    found = re.findall(r"^(\d+) .* \?\?\?:(\S+)", shown, re.MULTILINE)
    assert sorted(found) == [("1", r"a\nfn=b"), ("5", "g"), ("7", "f"), ("7", "main")]


def shown_source(path):
    return run("papikit", "report", path, "--lines").stdout


def test_source_is_shown_only_while_it_is_unchanged(tmp_path):
    source = Path(shutil.copy(SOURCE, tmp_path))
    saved = profile_of(source, tmp_path, events="L1_DCM")
    hottest = rf"{CELLS:,} +\d+\.\d% +{line_of('/* down')}"
    assert re.search(rf"{hottest} +sum \+= matrix\[row\]\[column\]; /\* down", shown_source(saved))
    source.write_text(SOURCE.read_text() + "\n")
    changed = shown_source(saved)
    source.unlink()
    os.mkfifo(source)
    for shown, words in (changed, "has changed"), (shown_source(saved), "cannot be read"):
        assert re.search(rf"{hottest}\n", shown)
        assert (words in shown, "sum +=" in shown) == (True, False)


def test_source_that_was_edited_after_the_build_is_not_shown(stat, tmp_path):
    source = Path(shutil.copy(SOURCE, tmp_path))
    run("cc", "-O2", "-g", source, "-o", "matrix")
    source.write_text("\n" + SOURCE.read_text())
    later = Path("matrix").stat().st_mtime + 1
    os.utime(source, (later, later))
    result = stat("--simulate", "-e", "TOT_INS", "--hotspots", "./matrix").result
    Path("r.json").write_text(json.dumps(result))
    shown = shown_source("r.json")
    assert ("has changed" in shown, "sum +=" in shown) == (True, False)


def test_an_edit_is_noticed_though_the_program_is_newer(stat, tmp_path):
    """A function that a macro defines is not at its line either, and is no sign of an edit."""
    edited, kept = Path(shutil.copy(SOURCE, tmp_path)), tmp_path / "kept.c"
    kept.write_text(
        "#define GET(x) __attribute__((constructor)) void get_##x(void) { n++; }\n"
        "volatile int n;\nvoid get_one(void);\nGET(one)\n"
    )
    run("cc", "-O2", "-g", edited, kept, "-o", "matrix")
    edited.write_text("\n" + SOURCE.read_text())
    os.utime(edited, (1, 1))
    sources = stat("--simulate", "-e", "TOT_INS", "--hotspots", "./matrix").result["sources"]
    assert sources[str(edited)] == "changed" != sources[str(kept)]


def test_the_c_librarys_functions_are_defined_just_above_their_code(load, tmp_path):
    """In Debian 12, the first row at _int_malloc's address is of the function before it."""
    source = tmp_path / "a.c"
    source.write_text(
        "#include <stdlib.h>\nvoid *volatile kept;\n"
        "int main(void) { for (int i = 0; i < 20000; i++) kept = malloc(24); }\n"
    )
    result = load(profile_of(source, tmp_path))
    lines = [line["line"] for line in result["lines"] if line["function"] == "_int_malloc"]
    if not lines:
        skip_outside_ci("the C library has no debug file")
    assert any(0 <= line - function(result, "_int_malloc")["line"] <= 2 for line in lines)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64's stubs are named")
@pytest.mark.parametrize(("flag", "instructions"), [("-Wl,-z,now", 1), ("-Wl,-z,now,-z,ibtplt", 2)])
def test_plt_stubs_are_named(load, tmp_path, flag, instructions):
    """A function whose address is taken has its stub in .plt.got."""
    source = tmp_path / "a.c"
    source.write_text(
        '#include <string.h>\nchar *volatile s = "a"; void *volatile f; volatile size_t n;\n'
        "int main(void) { f = strlen; n = strlen(s);\n"
        "for (int i = 0; i < 100; i++) n = strspn(s, s); }\n"
    )
    compiler = "cc", "-fcf-protection=none", "-fPIE", "-pie", flag
    functions = load(profile_of(source, tmp_path, compiler=compiler))["functions"]
    ours = {f["name"]: f["self_count"] for f in functions if f["module"].endswith("/matrix")}
    assert (ours["strspn@plt"], ours["strlen@plt"]) == (100 * instructions, instructions)


def test_a_result_with_no_lines_says_how_to_get_them():
    Path("r.json").write_text(json.dumps(profiled({"main": 1})))
    done = run("papikit", "report", "r.json", "--lines", check=False)
    assert (done.returncode, "-g" in done.stderr) == (2, True)


def test_compare_names_the_line_that_grew_though_lines_were_added_above_it(saved, tmp_path):
    text = "/* one */\n/* two */\n" + SOURCE.read_text().replace(
        "    for (int turn = 0;",
        "    matrix[1][1] = 2;\n    matrix[2][1] = 3;\n    for (int turn = 0;",
    )
    (tmp_path / "matrix.c").write_text(text)
    new = profile_of(tmp_path / "matrix.c", tmp_path, "twice", events="DP_OPS,L1_DCM")
    (grown,) = json.loads(run("papikit", "compare", "--json", saved, new).stdout)["lines"]
    assert (grown["line_before"], grown["line"]) == (line_of("/* down"), line_of("/* down", text))
    assert (grown["before"], grown["after"]) == (CELLS, 2 * CELLS)
    assert f"matrix.c:{grown['line']} " in run("papikit", "compare", saved, new).stdout
    gate = run("papikit", "compare", "--json", "--fail-over", "L1_DCM=1%", saved, new, check=False)
    explained = json.loads(gate.stdout)
    assert (explained["profile"]["event"], explained["lines"][0]["line"]) == (
        "L1_DCM",
        grown["line"],
    )


def with_lines(counts, **more):
    """A made-up result with only the keys that every line must have."""
    lines = [
        {"file": "a.c", "line": line, "function": "f", "event": "TOT_INS", "count": number}
        for line, number in counts.items()
    ]
    return profiled({"main;f": sum(counts.values())}, lines=lines, **more)


def test_without_source_lines_are_aligned_by_the_counts_that_stayed():
    Path("old.json").write_text(json.dumps(with_lines({10: 7, 11: 100, 12: 900, 13: 3})))
    Path("new.json").write_text(json.dumps(with_lines({20: 7, 21: 1, 22: 150, 23: 900, 24: 3})))
    grown = json.loads(run("papikit", "compare", "--json", "old.json", "new.json").stdout)["lines"]
    assert [(line["line"], line["last_line"], line["difference"]) for line in grown] == [
        (21, 22, 51)
    ]


def grown_lines(old, new):
    """Each side is a list of lines, as a letter for the text, and a count."""
    for name, side in ("old.json", old), ("new.json", new):
        content = with_lines({line: number for line, (_, number) in enumerate(side, 1)})
        for line, (text, _) in zip(content["lines"], side):
            line["hash"] = ord(text)
        Path(name).write_text(json.dumps(content))
    grown = json.loads(run("papikit", "compare", "--json", "old.json", "new.json").stdout)["lines"]
    keys = "line", "last_line", "before", "after", "statement"
    return [tuple(line[key] for key in keys) for line in grown]


def test_edited_lines_are_blamed_only_for_what_they_gained_together():
    old = [("a", 5), ("b", 1), ("c", 900), ("d", 700), ("e", 5), ("f", 80), ("g", 20)]
    new = [("a", 5), ("C", 900), ("D", 700), ("e", 5), ("F", 80), ("x", 60), ("G", 15)]
    assert grown_lines(old, new) == [(6, 7, 20, 75, "edited")]
    assert "a.c:6-7 " in run("papikit", "compare", "old.json", "new.json").stdout


def test_a_line_that_moved_or_had_no_count_is_not_called_new():
    old = [("a", 900), ("b", 5), ("c", 6)]
    new = [("b", 5), ("x", 40), ("c", 6), ("a", 910)]
    assert grown_lines(old, new) == [
        (2, 2, 0, 40, "no count here before"),
        (4, 4, 900, 910, "more"),
    ]


def counts_by_line(result):
    return {line["line"]: line["count"] for line in result["lines"]}


def test_merged_lines_still_add_up(merged):
    first, second = {1: 10, 2: 30}, {1: 20, 3: 60}
    assert counts_by_line(merged(RUNS, with_lines(first), with_lines(second))) == {
        1: 15,
        2: 15,
        3: 30,
    }
    job = merged(
        RANKS,
        with_lines(first, rank=0, sources={"a.c": "1"}),
        with_lines(second, rank=1, sources={"a.c": "2"}),
        profiled({"main;f": 5}, rank=2),
    )
    assert counts_by_line(job) == {0: 5, 1: 30, 2: 30, 3: 60}
    assert job["sources"] == {"a.c": "changed"}


def test_repeats_keep_each_events_lines(load, merged, saved):
    once = load(saved)
    twice = merged(RUNS, once, once)
    assert (twice["lines"], twice["sources"]) == (once["lines"], once["sources"])
    assert "profile-apart" not in note_kinds(twice)


def test_only_the_hottest_functions_keep_their_lines(merged):
    content = profiled({f"f{number}": 100 * (number + 1) for number in range(100)})
    content["lines"] = [
        {"file": "a.c", "line": line + 1, "function": f"f{n}", "event": "TOT_INS", "count": n + 1}
        for n in range(100)
        for line in range(100)
    ]
    result = merged(RUNS, content, content)
    assert {line["function"] for line in result["lines"]} == {f"f{n}" for n in range(59, 100)}
    assert_lines_add_up(result)
