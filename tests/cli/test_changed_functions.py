"""`compare` names the functions that changed, and says what is only noise."""

import json
import random
import re
from pathlib import Path

import pytest

from support import run
from support.profiles import profiled, sampled_profile
from support.results import RUNS, compare, single


def changes(old, new):
    return json.loads(compare(old, new, "--json").stdout)


def differences(old, new):
    return [(row["name"], row["difference"]) for row in changes(old, new)["functions"]]


def test_the_largest_change_comes_first_in_every_format():
    old = profiled({"main;big": 9000, "main;a|b": 100, "main;gone": 40, "main;same": 5})
    new = profiled({"main;big": 8950, "main;a|b": 400, "main;fresh": 7, "main;same": 5})
    found = changes(old, new)["functions"]
    assert [(row["name"], row["before"], row["after"], row["statement"]) for row in found] == [
        ("a|b", 100, 400, "more"),
        ("big", 9000, 8950, "less"),
        ("gone", 40, 0, "gone"),
        ("fresh", 0, 7, "new"),
    ]
    text = compare(old, new, "--fail-over", "TOT_INS=2")
    assert text.returncode == 1
    assert re.search(r"verdict\n  a\|b +app +100 +400 +\+300 +\+300\.00% +more\n", text.stdout)
    assert text.stdout.endswith("1 change is past the limit\n")
    markdown = compare(old, new, "--markdown").stdout
    assert "\n\n| function | module |" in markdown
    assert r"| a\|b | app | 100 | 400 | +300 | +300.00% | more |" in markdown


def namesakes(*places):
    """Functions that are all called helper, each a count, a file and a line."""
    result = profiled({f"f{index}": place[0] for index, place in enumerate(places)})
    for function in result["functions"]:
        _, file, line = places[int(function["name"][1:])]
        function.update(name="helper", **({"file": file, "line": line} if file else {}))
    return result


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([(900, "/b/emit.c", 3), (300, "/b/parse.c", 4), (50, "/b/parse.c", 20)], ("parse.c", 4)),
        ([(900, "/b/emit.c", 1), (100, "/b/parse.c", 1), (250, "/b/parse.c", 9)], ("parse.c", 9)),
        ([(900, "/b/emit.c", 1), (350, "/b/parse.c", 1)], ("parse.c", None)),
        ([(1250, None, None)], ("", None)),
    ],
)
def test_functions_of_one_name_are_told_apart_or_have_no_line(new, expected):
    old = namesakes((900, "/a/emit.c", 1), (100, "/a/parse.c", 1), (50, "/a/parse.c", 9))
    (row,) = changes(old, namesakes(*new))["functions"]
    assert (row.get("file", "").removeprefix("/b/"), row.get("line")) == expected
    assert row["difference"] == 200


def closures(*rows, hashes=False):
    """Functions called fun, on lines 1, 2 and so on. Each is a caller, a hash and a count."""
    stacks = {f"{caller};f{at}": count for at, (caller, _, count) in enumerate(rows)}
    result = profiled(stacks, method="sampled", lines=[])
    for position, function in enumerate(result["functions"]):
        if re.fullmatch(r"f\d", function["name"]):
            at = int(function["name"][1:])
            function.update(name="fun", file="m.ml", line=at + 1)
            line = {"file": "m.ml", "line": at + 1, "function": "fun", "event": "TOT_INS"}
            line.update(count=rows[at][2], function_index=position, hash=rows[at][1])
            result["lines"] += [line] * hashes
    return result


@pytest.mark.parametrize(
    ("callers", "hashes", "expected"),
    [
        ("aaa", True, [(3, 30), (1, 2), (2, 1)]),
        ("abc", False, [(3, 30), (1, 2), (2, 1)]),
        ("aab", False, [(None, 31), (1, 2)]),
        ("aaa", False, [(None, 33)]),
    ],
)
def test_closures_that_changed_places_are_paired_by_evidence_or_summed(callers, hashes, expected):
    a, b, c = callers
    old = closures((a, 11, 300), (b, 22, 100), (c, 33, 900), hashes=hashes)
    new = closures((c, 33, 902), (a, 11, 301), (b, 44, 130), hashes=hashes)
    assert [
        (row.get("line"), row["difference"]) for row in changes(old, new)["functions"]
    ] == expected


def test_closures_with_exact_counts_are_paired_by_those():
    old = namesakes((300, "m.ml", 1), (100, "m.ml", 2), (900, "m.ml", 3))
    new = namesakes((900, "m.ml", 1), (300, "m.ml", 2), (130, "m.ml", 3))
    (row,) = changes(old, new)["functions"]
    assert (row["line"], row["before"], row["after"]) == (3, 100, 130)


def copying(load, save, **more):
    through = "std::string::append(char const*);append@libstdc++.so.6;memcpy@libc.so.6"
    return profiled({f"main;load;{through}": load, "main;save;memcpy@libc.so.6": save}, **more)


@pytest.mark.parametrize(
    ("new", "more", "caller"),
    [
        ((3000, 90_000), {}, "load"),
        ((100, 90_000), {}, "load"),
        ((3000, 91_000), {}, "load and others"),
        ((1200, 90_000), {}, None),
        ((1200, 90_000), {"method": "traced"}, "load"),
        ((1200, 90_000), {"method": "traced", "name": "a baseline"}, None),
    ],
)
def test_a_change_in_the_c_library_names_the_users_caller_if_stacks_can_tell(new, more, caller):
    text = compare(copying(1000, 90_000, **more), copying(*new, **more)).stdout
    assert re.search(r"memcpy +libc.so.6 +([a-z ]*[a-z])? +91,000", text)[1] == caller


def test_a_real_regression_in_the_c_library_names_its_caller():
    Path("p.c").write_text("""
    #include <string.h>
    static char text[1 << 16];
    __attribute__((noinline)) size_t measure(int turns) {
        size_t sum = 0;
        for (char *volatile at = text; turns--;) sum += strlen(at);
        return sum;
    }
    __attribute__((noinline)) size_t steady(void) {
        size_t sum = 0;
        for (char *volatile at = text; sum < 1 << 25;) sum += strlen(at);
        return sum;
    }
    int main(int count, char **words) {
        memset(text, 'a', sizeof text - 1);
        return measure(100 * count * count) + steady() == 0;
    }""")
    run("cc", "-O2", "-g", "p.c", "-o", "p")
    for name, *more in [["old.json"], ["new.json", "more"]]:
        flags = "--simulate", "-e", "TOT_INS", "--hotspots", "--json", name
        run("papikit", "stat", *flags, "./p", *more)
    first = json.loads(run("papikit", "compare", "--json", "old.json", "new.json").stdout)[
        "functions"
    ][0]
    assert (first["module"], first["caller"]) == ("libc.so.6", "measure")


@pytest.mark.parametrize("module", ["/elsewhere/app", "/build/app-2f9c"])
def test_functions_match_wherever_and_however_they_were_built(module):
    old = profiled({"main;f.constprop.0": 100, "main;g": 50, "main;g@/a/libx.so.1": 7})
    new = profiled(
        {"main;f.isra.1": 70, "main;f.part.0": 40, "main;g": 50, "main;g@/b/libx.so.1": 8},
        module=module,
    )
    found = changes(old, new)
    assert [(row["name"], row["difference"]) for row in found["functions"]] == [("f", 10), ("g", 1)]
    assert any("app-2f9c" in note for note in found["notes"]) == module.endswith("2f9c")


def test_unrelated_modules_are_not_matched():
    old = profiled({"main;init@/l/liba.so": 10, "main;a@/l/liba.so": 1})
    new = profiled({"main;init@/l/libb.so": 10, "main;b@/l/libb.so": 2})
    assert differences(old, new) == [("init", 10), ("init", -10), ("b", 2), ("a", -1)]


@pytest.mark.parametrize(
    ("old", "note"),
    [(single(5), "only the new result has"), (profiled({"f": 5}, method="traced"), "traced")],
)
def test_profiles_that_are_not_alike_are_left_out(old, note):
    found = changes(old, profiled({"f": 5}))
    assert "functions" not in found
    assert note in found["notes"][0]


def test_sampling_noise_is_not_called_a_change():
    """Each pair draws 3,000 samples a side from 40 functions, of which one doubles in half."""
    draw = random.Random(1)
    names = [f"f{number}" for number in range(40)]

    def recording(extra):
        samples = draw.choices(names, [1 / (rank + 1) for rank in range(40)], k=3000)
        return sampled_profile(
            {name: samples.count(name) + extra * (name == "f5") for name in names}
        )

    def real(extra):
        rows = changes(recording(0), recording(extra))["functions"]
        return [row["name"] for row in rows if not row["within_noise"]]

    assert sum(bool(real(0)) for _ in range(40)) <= 2
    assert sum(real(117)[:1] == ["f5"] for _ in range(20)) >= 18
    text = compare(sampled_profile({"f": 100}), sampled_profile({"f": 110})).stdout
    assert "no function changed beyond noise" in text
    assert "that of sampling alone" in text


def test_repeats_bring_in_the_spread_of_runs(merged):
    def side(shaky, steady):
        runs = ({"shaky": shaky + swing, "steady": steady + swing // 100} for swing in swings)
        return merged(RUNS, *(profiled(stacks, method="traced") for stacks in runs))

    swings = [-900, 0, 900, -400, 400]
    rows = changes(side(5000, 1000), side(5500, 1100))["functions"]
    assert [(row["name"], row["statement"]) for row in rows] == [
        ("steady", "more"),
        ("shaky", "within noise"),
    ]
