"""The C ABI: that it holds, and that these checks notice when it does not."""

import re
import shutil
import sys

import pytest

from support import PREFIX, ROOT, cores, fresh_clone, run

ABI = ROOT / "core/abi"
LIBRARY = PREFIX / "lib/libpapikit.so.1"


def symbol_disagreements(core, library):
    headers = "".join(path.read_text() for path in (core / "include").glob("*.h"))
    declared = set(re.findall(r"^PAPIKIT_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    listed = set(re.findall(r"^    (\w+);", (core / "abi/papikit.map").read_text(), re.MULTILINE))
    table = run("nm", "-D", "--defined-only", library).stdout
    exported = set(re.findall(r" [^A] (\S+)", table))
    unversioned = {name for name in exported if "@@PAPIKIT_" not in name}
    exported = {name.split("@")[0] for name in exported}
    return (declared | listed | exported) - (declared & listed & exported) | unversioned


def changed_constants(core):
    now = set(run(ABI / "constants", core / "include").stdout.splitlines())
    return set((ABI / "constants.txt").read_text().splitlines()) - now


def abi_changes(library):
    """abidiff's report, which is empty if nothing but additions were made."""
    flags = ["--no-added-syms", "--no-architecture"]
    done = run("abidiff", *flags, ABI / "baseline.abi", library, check=False)
    assert done.returncode & 3 == 0, done.stderr
    return done.stdout if done.returncode else ""


def test_the_abi_is_the_released_one():
    assert symbol_disagreements(ROOT / "core", LIBRARY) == set()
    assert changed_constants(ROOT / "core") == set()
    assert abi_changes(LIBRARY) == ""


def test_the_checks_can_fail(tmp_path):
    core = shutil.copytree(ROOT / "core", tmp_path / "core")
    for name, old, new in [
        ("include/papikit.h", "int64_t pid; /* count", "int32_t pid; /* count"),
        ("include/papikit.h", "PAPIKIT_MULTIPLEX = 2", "PAPIKIT_MULTIPLEX = 8"),
        ("abi/papikit.map", "    papikit_release;\n", ""),
    ]:
        text = (core / name).read_text()
        assert old in text
        (core / name).write_text(text.replace(old, new))
    library = tmp_path / "libpapikit.so.1"
    link = f"-Wl,-soname,{library.name},--version-script={core}/abi/papikit.map"
    run("cc", "-g", "-shared", "-fPIC", core / "papikit.c", link, *cores.LIBRARIES, "-o", library)
    assert symbol_disagreements(core, library) == {"papikit_release"}
    assert changed_constants(core) == {"PAPIKIT_MULTIPLEX 2"}
    report = abi_changes(library)
    assert "papikit_release" in report
    assert "int64_t pid" in report


@pytest.mark.parametrize("header", ["papikit.h", "papiex.h"])
@pytest.mark.parametrize(
    "compiler", ["gcc -x c -std=c99", "clang -x c -std=c99", "g++ -x c++ -std=c++11"]
)
def test_the_header_compiles_alone_with_no_padding(compiler, header):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wpadded", "-Werror", "-fsyntax-only"]
    run(*compiler.split(), *strict, cores.INCLUDE, "-", input=f"#include <{header}>\n")


def test_the_static_library_defines_only_public_names():
    table = run("nm", "-g", "--defined-only", PREFIX / "lib/libpapikit.a").stdout
    assert {name.split("_")[0] for name in re.findall(r" [A-Z] (\w+)", table)} == {
        "papikit",
        "papiex",
    }


def test_generated_files_are_fresh(tmp_path):
    run(sys.executable, ROOT / "core/spec/generate.py", "--check")
    spec = fresh_clone(tmp_path) / "core/spec"
    with open(spec / "statuses.tsv", "a") as table:
        table.write("-1999\tENEW\tA new status\n")
    assert "is stale" in run(sys.executable, spec / "generate.py", "--check", check=False).stderr
