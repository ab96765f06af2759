"""The C ABI: that it holds, and that these checks notice when it does not."""

import functools
import re
import shutil
import signal
import sys
from xml.etree import ElementTree

import pytest

from support import (
    C_FLAGS,
    PREFIX,
    ROOT,
    c_program,
    cores,
    first_on_library_path,
    fresh_clone,
    machines,
    run,
)

ABI = ROOT / "core/abi"
LIBRARY = PREFIX / "lib/libpapikit.so.1"
HEADERS_OF_1_0 = ROOT / "tests/abi/released/1.0.0"
STRUCT_NAME = re.compile(r"^typedef struct (\w+) {", re.MULTILINE)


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


def without_appended_fields(corpus):
    """Cut each struct in an abidw corpus back to its size in the baseline.

    abidiff's own suppression of appended fields also hides other changes to the same struct.
    """
    baseline = ElementTree.parse(ABI / "baseline.abi").iterfind(".//class-decl[@size-in-bits]")
    released_bits = {struct.get("name"): int(struct.get("size-in-bits")) for struct in baseline}
    for struct in corpus.iterfind(".//class-decl[@size-in-bits]"):
        bits = released_bits.get(struct.get("name"))
        if bits is None or bits >= int(struct.get("size-in-bits")):
            continue
        struct.set("size-in-bits", str(bits))
        for member in struct.findall("data-member"):
            if int(member.get("layout-offset-in-bits")) >= bits:
                struct.remove(member)
    return corpus


def abi_changes(core, library, folder):
    """abidiff's report, which is empty if functions were added, fields appended, and no more."""
    public = ["--headers-dir", core / "include", "--drop-private-types", "--drop-undefined-syms"]
    corpus = ElementTree.fromstring(run("abidw", *public, "--no-architecture", library).stdout)
    current = folder / "current.abi"
    # abidiff recognises its format by the single quotes that abidw writes.
    text = ElementTree.tostring(without_appended_fields(corpus), encoding="unicode")
    current.write_text(text.replace('"', "'"))
    # A renamed field is "harmless" to binaries, but breaks their source.
    flags = ["--no-added-syms", "--no-architecture", "--harmless"]
    done = run("abidiff", *flags, ABI / "baseline.abi", current, check=False)
    assert done.returncode & 3 == 0, done.stderr
    return done.stdout if done.returncode else ""


def copy_of_core(folder, edits=()):
    """A copy of the core in which every struct has gained a field, and then `edits` were made."""
    core = shutil.copytree(ROOT / "core", folder / "core")
    header = core / "include/papikit.h"
    text = header.read_text()
    grown, count = re.subn(r"^} papikit_\w+;", r"    int64_t appended;\n\g<0>", text, flags=re.M)
    assert count == len(STRUCT_NAME.findall(text))
    header.write_text(grown)
    for name, old, new in edits:
        text = (core / name).read_text()
        assert old in text
        (core / name).write_text(text.replace(old, new))
    return core


def library_of(core, *flags):
    library = core / "libpapikit.so.1"
    link = f"-Wl,-soname,{library.name},--version-script={core}/abi/papikit.map"
    build = ["cc", "-g", "-shared", "-fPIC", *flags, core / "papikit.c", link]
    run(*build, *cores.LIBRARIES, "-o", library)
    return library


@pytest.fixture(scope="module")
def grown_library(tmp_path_factory):
    return library_of(copy_of_core(tmp_path_factory.mktemp("grown")))


def test_the_abi_is_the_released_one(tmp_path):
    assert symbol_disagreements(ROOT / "core", LIBRARY) == set()
    assert changed_constants(ROOT / "core") == set()
    assert abi_changes(ROOT / "core", LIBRARY, tmp_path) == ""


def test_appending_fields_is_no_change(grown_library, tmp_path):
    assert abi_changes(grown_library.parent, grown_library, tmp_path) == ""


def test_the_checks_can_fail(tmp_path):
    """Each broken struct also has an appended field, which must excuse nothing."""
    header = "include/papikit.h"
    edits = [
        (header, "int64_t pid; /* count", "int32_t pid; /* count"),
        (header, "    double mean;\n", "    double inserted;\n    double mean;\n"),
        (header, "    int32_t sockets;\n", ""),
        (header, "    int32_t max_mhz;\n", "    int32_t sockets;\n    int32_t max_mhz;\n"),
        (header, "PAPIKIT_MULTIPLEX = 2", "PAPIKIT_MULTIPLEX = 1 << 20"),
        ("abi/papikit.map", "    papikit_release;\n", ""),
    ]
    core = copy_of_core(tmp_path, edits)
    library = library_of(core, "-Dbudget_ns=renamed")
    assert symbol_disagreements(core, library) == {"papikit_release"}
    assert changed_constants(core) == {"PAPIKIT_MULTIPLEX 2"}
    report = abi_changes(core, library, tmp_path)
    assert "papikit_release" in report
    assert "type of 'int64_t pid' changed" in report
    assert "'double mean' offset changed" in report
    assert "'int32_t sockets' offset changed" in report
    assert "papikit_sampling::renamed" in report


@functools.cache
def sizes_in(release):
    """Each struct's size, as a compiler finds it in that release's header."""
    headers = ROOT / "tests/abi/released" / release
    names = STRUCT_NAME.findall((headers / "papikit.h").read_text())
    lines = "".join(f'__asm__("# {name} %c0" : : "i"(sizeof({name})));' for name in names)
    source = f"#include <papikit.h>\nvoid sizes(void) {{ {lines} }}"
    assembly = run("cc", f"-I{headers}", "-S", "-o", "-", "-xc", "-", input=source).stdout
    return dict(re.findall(r"# (papikit_\w+) (\d+)", assembly))


def run_client_of_1_0(library, guard_bytes):
    if not machines.perf_counts("task-clock:u"):
        pytest.skip("the client records hotspots, and perf_event_open is denied here")
    client = c_program("tests/abi/client_1_0.c", f"-I{HEADERS_OF_1_0}", "-lpapikit", "-Wl,-z,now")
    env = first_on_library_path(library.parent)
    assert str(library) in run("ldd", client, env=env).stdout
    return run(client, guard_bytes, env=env, check=False)


@pytest.mark.parametrize("guard_bytes", [0, 64])
@pytest.mark.parametrize("grown", [False, True], ids=["today's", "grown"])
def test_a_program_of_1_0_uses_every_struct(grown, guard_bytes, request):
    library = request.getfixturevalue("grown_library") if grown else LIBRARY
    done = run_client_of_1_0(library, guard_bytes)
    assert done.returncode == 0, done.stderr
    used = dict(map(str.split, done.stdout.splitlines()))
    assert set(used) == set(STRUCT_NAME.findall((HEADERS_OF_1_0 / "papikit.h").read_text()))
    assert used == sizes_in("1.0.0")


@pytest.mark.parametrize("guard_bytes", [0, 64])
@pytest.mark.parametrize("grown", [False, True], ids=["today's", "grown"])
@pytest.mark.parametrize(("release", "before"), [("1.1", "1.0"), ("1.2", "1.1")])
def test_a_later_program_uses_every_struct_that_changed(
    release, before, grown, guard_bytes, request, tmp_path
):
    library = request.getfixturevalue("grown_library") if grown else LIBRARY
    source = f"tests/abi/client_{release.replace('.', '_')}.c"
    client = c_program(
        source, f"-I{ROOT}/tests/abi/released/{release}.0", "-lpapikit", "-Wl,-z,now"
    )
    sample = ROOT / f"tests/samples/version-1-of-{release}.json"
    done = run(client, guard_bytes, sample, env=first_on_library_path(library.parent), cwd=tmp_path)
    used = {tuple(line.split()) for line in done.stdout.splitlines()}
    assert used and used == sizes_in(f"{release}.0").items() - sizes_in(f"{before}.0").items()


def test_the_guards_catch_a_core_that_writes_too_much(tmp_path):
    edit = ("base/structs.c", "ours + sizeof size, shared -", "ours + sizeof size, our_size -")
    library = library_of(copy_of_core(tmp_path, [edit]))
    assert "== GUARD" in run_client_of_1_0(library, 256).stderr
    assert run_client_of_1_0(library, 0).returncode == -signal.SIGSEGV


def test_shorter_options_get_defaults(tmp_path):
    core, program = copy_of_core(tmp_path), tmp_path / "read_options"
    run("cc", *C_FLAGS, f"-I{core}", ROOT / "tests/abi/read_options.c", "-o", program)
    # In 1.0, 20 bytes follow the size.
    assert re.fullmatch(r"OK (11){20}(00){8,}", run(program, 24).stdout)
    assert re.fullmatch(r"OK (11){12}(00){16,}", run(program, 16).stdout)
    for mistaken in (0, 8, 28, 5000):
        assert run(program, mistaken).stdout.startswith("EINVAL ")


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
