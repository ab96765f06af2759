"""The structs as core/spec reads them, and that a new field reaches the bindings by itself."""

import importlib
import shutil
import sys
import sysconfig

import pytest

from julia.runtime import run_julia
from support import ROOT, cores, fresh_clone, run

HEADER = (ROOT / "core/include/papikit.h").read_text()
APPENDED = {
    "papikit_machine_info": "int32_t low; int32_t from; double ratio; const char *module;",
    "papikit_compare_options": "int64_t echo;",
}

# The core, with the new record fields filled in. `from` repeats the latest comparison's `echo`.
GROWN_CORE = """
#define papikit_machine_describe plain_describe
#define papikit_compare plain_compare
#include "papikit.c"
#undef papikit_machine_describe
#undef papikit_compare

static int32_t latest_echo;

int32_t papikit_compare(const papikit_result *before, const papikit_result *after,
                        const papikit_compare_options *options, papikit_comparison **comparison) {
    latest_echo = (int32_t)options->echo;
    return plain_compare(before, after, options, comparison);
}

int32_t papikit_machine_describe(papikit_machine_info *info) {
    int32_t status = plain_describe(info);
    if (info->size == sizeof *info)
        info->low = -7, info->from = latest_echo, info->ratio = 0.5, info->module = "new";
    return status;
}
"""

PYTHON_USE = """
import papikit
from papikit import _native

result = papikit.load({saved!r})
papikit.compare(result, result)
_native.compare(result._snapshot().core, result._snapshot().core, {{"echo": 42}})
info = _native.machine_describe()
found: tuple[int, int, float, str] = info.low, info.from_, info.ratio, info.module
print(*found)
"""

JULIA_USE = """
include("bindings/julia/src/Papikit.jl")

result = Papikit.load(ARGS[1])
Papikit.compare(result, result)
@eval Papikit @checked papikit_compare($result::Ptr{Cvoid}, $result::Ptr{Cvoid},
    papikit_compare_options(echo = 42)::Ref{papikit_compare_options},
    result_place()::Ref{Ptr{Cvoid}})
info = Papikit.describe_machine()
println(join((info.low, info.from, info.ratio, unsafe_string(info.module)), ' '))
"""
SAVED = str(ROOT / "tests/samples/before.json")


def with_fields(header, struct, fields):
    end = f"}} {struct};"
    assert end in header
    return header.replace(end, f"    {fields}\n{end}")


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The generator's tables, for a header's text."""
    monkeypatch.syspath_prepend(ROOT / "core/spec")

    def load(header):
        (tmp_path / "papikit.h").write_text(header)
        return importlib.import_module("tables").load(tmp_path / "papikit.h")

    return load


def test_the_compiler_agrees_with_every_offset_and_number(load):
    tables = load(HEADER)
    assert len(tables.structs) == HEADER.count("\n} papikit_")
    assert len(tables.enums) == HEADER.count("\nenum ")
    facts = [f"{member.name} == {member.value}" for enum in tables.enums for member in enum.members]
    for struct in tables.structs:
        facts.append(f"sizeof({struct.name}) == {struct.size}")
        facts += [f"offsetof({struct.name}, {f.name}) == {f.offset}" for f in struct.fields]
    checks = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    source = f"#include <papikit.h>\n#include <stddef.h>\n{checks}"
    run("cc", cores.INCLUDE, "-fsyntax-only", "-xc", "-", input=source)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("} papikit_sampling;", "int32_t odd; } papikit_sampling;", "padding after `odd`"),
        ("int64_t budget_ns;", "int32_t budget_ns;", "padding before `warmup`"),
        ("papikit_sampling {", "papikit_sampling { int64_t first;", "must be `size`"),
        ("int64_t budget_ns;", "long budget_ns;", "cannot marshal `long budget_ns`"),
        ("const papikit_compare_options *", "void *", "always or never as const"),
        ("PAPIKIT_STEP_WORK = 1", "PAPIKIT_STEP_WORK", "name and its number"),
    ],
)
def test_a_header_that_the_bindings_would_misread_is_refused(load, old, new, complaint):
    with pytest.raises(ValueError, match=complaint):
        load(HEADER.replace(old, new))


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """A checkout in which two structs grew and the generator ran, with its core as `core.o`."""
    clone = fresh_clone(tmp_path_factory.mktemp("grown"))
    header = HEADER
    for struct, fields in APPENDED.items():
        header = with_fields(header, struct, fields)
    (clone / "core/include/papikit.h").write_text(header)
    generate = sys.executable, clone / "core/spec/generate.py"
    stale = run(*generate, "--check", check=False).stderr
    assert "structs.swg is stale" in stale
    assert "structs.jl is stale" in stale
    run(*generate)
    compile_core = "cc", "-c", "-fPIC", "-Icore", "-Icore/include", "-xc", "-", "-o", "core.o"
    run(*compile_core, input=GROWN_CORE, cwd=clone)
    return clone


def test_python_reads_and_gives_appended_fields(grown, tmp_path):
    package = shutil.copytree(grown / "bindings/python/papikit", tmp_path / "papikit")
    wrapper = tmp_path / "wrapper.c"
    includes = f"-I{grown}/core/include", f"-I{grown}/bindings/python/native"
    swig = "swig", "-python", "-builtin", "-O", "-Wall", "-Werror", *includes
    run(*swig, "-o", wrapper, grown / "swig/native.i")
    run(
        *("cc", "-shared", "-fPIC", *includes, f"-I{sysconfig.get_path('include')}"),
        *(
            wrapper,
            *(grown / "bindings/python/native").glob("*.c"),
            grown / "core.o",
            *cores.LIBRARIES,
        ),
        *("-Wl,-Bsymbolic", "-o", package / "_native.so"),
    )
    (tmp_path / "use.py").write_text(PYTHON_USE.format(saved=SAVED))
    place = {"cwd": tmp_path, "env": {"PYTHONPATH": None}}
    assert run(sys.executable, "use.py", **place).stdout == "-7 42 0.5 new\n"
    run(sys.executable, "-m", "mypy", "--strict", "use.py", **place)


def test_julia_reads_and_gives_appended_fields(grown):
    library = grown / "libpapikit.so.1"
    run("cc", "-shared", grown / "core.o", *cores.LIBRARIES, "-o", library)
    script = "--compile=min", "-O0", "-e", JULIA_USE, SAVED
    done = run_julia(*script, env={"PAPIKIT_LIBRARY": library}, cwd=grown)
    assert done.stdout == "-7 42 0.5 new\n"
