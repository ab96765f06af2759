"""papikit.hpp."""

import json
import re

from support import ROOT, c_program, run, workload_library
from support.results import count

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


def test_the_guards_count_however_a_scope_ends(tmp_path):
    flags = "-std=c++11", *STRICT, "-O0", "-lpapikit", workload_library()
    guards = c_program("tests/cpp/guards.cpp", *flags, compiler="g++")
    regions = json.loads(run(guards, cwd=tmp_path).stdout)
    whole, cut_short = regions["regions"]
    assert (whole["name"], whole["calls"]) == ("a name that is freed before the region ends", 3)
    assert 1400 <= count(whole) <= 1420
    assert (cut_short["calls"], cut_short["discarded"]) == (0, 1)
    assert any("holds a NUL" in note for note in regions["notes"])


def test_a_guard_with_no_name_is_the_only_warning():
    source = '#include <papikit.hpp>\nvoid f() { papikit::region("lost"); }\n'
    command = "clang++", "-std=c++17", *STRICT, "-fsyntax-only", "-xc++", "-"
    (error,) = re.findall("error: .*", run(*command, input=source, check=False).stderr)
    assert "nodiscard" in error


def test_the_guide(tmp_path):
    (source,) = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/guides/c.md").read_text(), re.DOTALL)
    run("g++", "-std=c++20", *STRICT, "-xc++", "-", "-lpapikit", input=source, cwd=tmp_path)
    assert re.search(r"(?s)\d+ page faults\n.* solve +1 ", run("./a.out", cwd=tmp_path).stdout)
