"""`papikit report`, `list` and `doctor`, and the manual pages."""

import csv
import io
import json
import os
import re
from pathlib import Path

import pytest

from support import PREFIX, machines, run
from support.results import compare, document, region, value


def report(content, *flags):
    Path("r.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return run("papikit", "report", "r.json", *flags, check=False)


def test_derived_metrics():
    counts = {
        **{"TOT_INS": 4000, "TOT_CYC": 2000, "BR_INS": 500, "BR_MSP": 10, "FP_OPS": 800},
        **{"VEC_INS": 200, "L1_DCM": 40, "L1_DCA": 1600, "TLB_DM": 8, "RES_STL": 500},
        **{"L2_DCM": 4, "L2_DCA": 0, "HW_INT": 3},
    }
    totals = {event: value(number) for event, number in counts.items()}
    lines = report(document(totals, elapsed_ns=1000)).stdout.splitlines()[2:]
    assert {line.split()[0]: line[line.index("#") :] for line in lines} == {
        "TOT_INS": "# 2.00 insn per cycle",
        "TOT_CYC": "# 0.500 cycles per insn",
        "BR_INS": "# 12.5% of all instructions",
        "BR_MSP": "# 2.00% of all branches",
        "FP_OPS": "# 800 MFLOPS",
        "VEC_INS": "# 5.00% of all instructions",
        "L1_DCM": "# 2.50% of L1 data accesses  # 10.0 per 1,000 insn",
        "L1_DCA": "# 1,600,000,000 per second",
        "TLB_DM": "# 0.500% of L1 data accesses  # 2.00 per 1,000 insn",
        "RES_STL": "# 25.0% of cycles",
        "L2_DCM": "# 1.00 per 1,000 insn",
        "L2_DCA": "# 0 per second",
        "HW_INT": "# 3,000,000 per second",
    }


def test_regions_are_one_table_and_times_have_units():
    inner = [region(f"part{number}", 10 * number, 100_000 * number) for number in range(1, 7)]
    totals = {"PAGE_FAULTS": value(600), "TASK_CLOCK": value(1_234_567_890)}
    content = document(
        totals, elapsed_ns=5_000_000, regions=[region("all", 300, 4_000_000, *inner)]
    )
    lines = [" ".join(line.split()) for line in report(content).stdout.splitlines()]
    assert lines[3].startswith("TASK_CLOCK 1.23 s ")
    assert lines[5:8] == [
        "region calls time of parent PAGE_FAULTS of parent",
        "all 1 4.00 ms 80.0% 300 50.0%",
        "part1 1 100 us 2.5% 10 3.3%",
    ]
    assert len(lines) == 13


def nested(depth):
    inner = region("r", 1, 1)
    for _ in range(depth - 1):
        inner = region("r", 1, 1, inner)
    return document({}, regions=[inner])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (" \n", "it is empty"),
        ('{"format": "papikit", "vers', "truncated"),
        ("event,value\nTOT_INS,1\n", "not valid JSON"),
        ("[]", "not a papikit result"),
        ({**document({}), "version": 2}, "newer papikit"),
        (document({"TOT_INS": value(1.5)}), '"value" of TOT_INS is not an integer'),
        (document({"TOT_INS": value(None)}), '"value" of TOT_INS is not an integer'),
        (document({"TOT_INS": value(2**63)}), "too big"),
        (document({"TOT_INS": value(1, source="guess")}), '"guess" is not a source'),
        (document({}, regions=[{"totals": {}}]), 'a region has no "name"'),
        ('{"totals": {}, "totals": {}, "format": "papikit", "version": 1}', '"totals" twice'),
        ('{"threads": 3, "version": 2, "format": "papikit"}', "newer papikit"),
        ('{"format": "papikit" "version": 1}', "line 1, column 21"),
        (json.dumps(document({})) + "{}", "more after the end"),
        (document({}, threads=[7]), "not a list of objects"),
        (document({}, gaps=[{"what": "rank"}]), 'a gap has no "where"'),
        (nested(129), "nested over 128 deep"),
        ("[" * 1000000, "nested too deeply"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_bad_file_is_named_with_the_cause(content, words):
    done = report(content)
    assert done.returncode == 2
    assert "r.json" in done.stderr
    assert words in done.stderr


def test_the_limits():
    assert report(nested(128)).returncode == 0
    os.truncate("r.json", 1 << 40)
    assert "256 MiB" in run("papikit", "report", "r.json", check=False).stderr


def test_a_file_as_windows_saves_it():
    plain = json.dumps(document({"TOT_INS": value(7)}), indent=1)
    assert report("\ufeff" + plain.replace("\n", "\r\n")).stdout == report(plain).stdout != ""


def test_names_stay_text():
    names = ['a "b", c', "line\nbreak", "解く", "=1+1", " @cmd", "\033[2Jx"]
    content = document({}, regions=[region(name, 1, 1) for name in names])
    rows = csv.DictReader(io.StringIO(report(content, "--csv", "-").stdout))
    assert [row["region"] for row in rows] == [*names[:3], "'=1+1", "' @cmd", names[5]]
    shown = re.findall(r"^  (.*?) +1 +1 ns", report(content).stdout, re.MULTILINE)
    assert shown == [names[0], r"line\nbreak", *names[2:5], r"\x1b[2Jx"]


def test_saving_keeps_a_files_mode_and_a_link_to_it():
    Path("real.csv").write_text("old")
    Path("real.csv").chmod(0o640)
    os.symlink("real.csv", "link.csv")
    report(document({}), "--csv", "link.csv")
    assert Path("real.csv").read_text().startswith("rank,")
    assert (os.stat("real.csv").st_mode & 0o777, os.path.islink("link.csv")) == (0o640, True)


def test_list():
    def listed(*words, prefix=()):
        rows = json.loads(run(*prefix, "papikit", "list", "--json", *words).stdout)
        return {row["name"]: row for row in rows if not row["native"]}

    assert ("TOT_INS" in listed()) == machines.has_pmu()
    assert len(listed("--all")) == 117
    assert list(listed("m*_faults")) == ["MINOR_FAULTS", "MAJOR_FAULTS"]
    assert list(listed("page-faults")) == ["PAGE_FAULTS"]
    assert "seccomp" in listed("--all", "TOT_INS", prefix=machines.seccomp())["TOT_INS"]["reason"]


def test_doctor():
    found = json.loads(run("papikit", "doctor", "--json").stdout)
    assert found["paranoid"] == machines.paranoid()
    assert (found["hardware_counters"] > 0) == machines.has_pmu()
    contained = run(*machines.seccomp(), "papikit", "doctor").stdout
    assert re.search(r"page faults +yes +rusage", contained)
    assert "seccomp filter blocks" in contained
    if not machines.has_pmu():
        assert "--simulate" in run("papikit", "doctor").stdout


@pytest.mark.parametrize(
    ("command", "page"),
    [
        (["papiex"], "papiex"),
        (["papiex-config"], "papiex-config"),
        (["papikit", "stat"], "papiex"),
        *((["papikit", name], "papikit") for name in ("list", "doctor", "report", "compare")),
    ],
)
def test_every_flag_in_the_help_is_in_the_manual(command, page):
    flags = set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", run(*command, "--help").stdout))
    manual = run(
        "man",
        "--warnings",
        "-l",
        PREFIX / f"share/man/man1/{page}.1",
        env={"MANWIDTH": 900, "LC_ALL": "C"},
    )
    assert manual.stderr == ""
    assert flags
    assert [flag for flag in flags if flag not in manual.stdout] == []


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("papikit co", "compare"),
        ("papikit stat --sim", "--simulate"),
        ("papikit compare --fa", "--fail-over"),
        ("papiex -e cs,page_", "cs,PAGE_FAULTS"),
    ],
)
def test_completion(line, offered):
    script = f"""
        source {PREFIX}/share/bash-completion/completions/papikit
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _papikit "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}"
    """
    assert run("bash", "-c", script).stdout == f"{offered}\n"


def test_metrics_follow_a_domain_in_the_name():
    totals = {"TOT_INS:k": value(300), "TOT_CYC:k": value(100), "TOT_CYC": value(7)}
    assert "3.00 insn per cycle" in report(document(totals)).stdout


def test_wide_and_combining_characters_line_up():
    widths = {"ascii": 5, "解析する": 8, "e\u0301tape": 5, "🚀go": 4}
    content = document({}, regions=[region(name, 1, 1) for name in widths])
    lines = report(content).stdout.splitlines()[2:]
    drawn = [line.replace(name, "x" * widths[name]) for name, line in zip(widths, lines)]
    assert [line.index("1") for line in drawn] == [16] * 4


def test_no_two_regions_have_one_path():
    def regions(faults):
        inner = [region("b", 2, 1), region("*", 3, 1)]
        slashed = [region("a/b", faults, 1), region("a\\", 5, 1, region("b", 6, 1))]
        return document({}, regions=[region("a", 1, 1, *inner), *slashed])

    paths = ["a", "a/b", r"a/\*", r"a\/b", r"a\\", r"a\\/b"]
    rows = csv.DictReader(io.StringIO(report(regions(4), "--csv", "-").stdout))
    assert [(row["region"], int(row["value"])) for row in rows] == list(zip(paths, range(1, 7)))
    changes = json.loads(compare(regions(4), regions(8), "--json").stdout)["changes"]
    percents = {change["region"]: change["percent"] for change in changes}
    assert percents == {**dict.fromkeys(paths, 0), r"a\/b": 100}
