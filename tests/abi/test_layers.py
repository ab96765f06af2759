"""The core's dependencies point one way: between its folders, and between its files."""

import graphlib
import platform
import re
import shutil

import pytest

from support import BUILD, ROOT, run
from support.simulator import tool_flags

COUNTING = {"base", "os", "source", "result", "count"}
LIBRARY = COUNTING | {"format", "symbols", "profile", "measure", "region", "gate", "doctor"}
# The other folders that each may include and call. The library and the commands also see the
# public headers, and the simulator's protocol.
MAY_USE = {
    "base": set(),
    "os": {"base"},
    "source": {"base", "os"},
    "result": {"base", "os"},
    "format": {"base", "os", "result"},
    "count": {"base", "os", "source", "result"},
    "symbols": {"base", "os"},
    "profile": COUNTING | {"symbols"},
    "measure": COUNTING | {"profile"},
    "region": COUNTING | {"format"},
    "gate": LIBRARY - {"doctor"},
    "doctor": LIBRARY,
    "cli": LIBRARY | {"preload"},
    "preload": set(),
    "simulator": set(),
}
LINKED_ALONE = {"preload", "simulator"}


def sources(core, pattern="*.[ch]"):
    """The files in the core's folders, by names such as "count/set.c"."""
    found = {str(path.relative_to(core)): path for path in sorted(core.glob(f"*/**/{pattern}"))}
    return {name: path for name, path in found.items() if folder_of(name) != "include"}


def folder_of(name):
    return name.split("/")[0]


def may_use(user, used):
    if used == "include":
        return user not in LINKED_ALONE
    return used == user or used in MAY_USE[user]


def included_by(path, core):
    names = re.findall(r'#include "(\.\./[^"]+)"', path.read_text())
    return [str((path.parent / name).resolve().relative_to(core.resolve())) for name in names]


def forbidden_includes(core):
    return [
        f"{name} includes {folder_of(header)}/"
        for name, path in sources(core).items()
        for header in included_by(path, core)
        if header != "simulator/protocol.h" and not may_use(folder_of(name), folder_of(header))
    ]


def includers_of_libpapi(core):
    return [
        name
        for name, path in sources(core).items()
        if re.search(r'#include [<"]papi\.h', path.read_text())
        and not name.startswith("source/papi/")
    ]


def readers_of_run_variables(core):
    """The library's files that name a variable of the command's, other than to define its macro."""
    mention = re.compile(r"^(?!#define PK_ENV_).*(PAPIKIT_RUN_|PK_ENV_)", re.MULTILINE)
    return [
        name
        for name, path in sources(core).items()
        if folder_of(name) in LIBRARY and mention.search(path.read_text())
    ]


def compiled_alone(source, scratch):
    flags = tool_flags() if CORE / "simulator" in source.parents else []
    run("cc", "-D_GNU_SOURCE", "-Werror", *flags, "-c", source, "-o", scratch / "alone.o")
    return scratch / "alone.o"


def object_of(name, scratch):
    """The build's own, where it compiled the file alone."""
    folder, _, rest = name.partition("/")
    built = [
        BUILD / f"cmake/CMakeFiles/papikit_files.dir/core/{name}.o",
        *BUILD.glob(f"cmake/core/{folder}/CMakeFiles/*.dir/{rest}.o"),
    ]
    edited = (CORE / name).stat().st_mtime
    fresh = (path for path in built if path.exists() and path.stat().st_mtime >= edited)
    return next(fresh, None) or compiled_alone(CORE / name, scratch)


def symbols_of(compiled):
    """What an object file defines, and what it needs."""
    table = [line.split()[:2] for line in run("nm", "-gP", compiled).stdout.splitlines()]
    needed = {symbol for symbol, kind in table if kind == "U"}
    return {symbol for symbol, _ in table} - needed, needed


def uses_between(symbols):
    """For each file, the files whose functions or data it refers to."""
    # The preloaded library is linked alone, and defines the C library's names.
    homes = {
        symbol: name
        for name, (defined, _) in symbols.items()
        for symbol in defined
        if folder_of(name) != "preload"
    }
    return {
        name: {homes[symbol] for symbol in needed if symbol in homes}
        for name, (_, needed) in symbols.items()
    }


def forbidden_uses(uses):
    """The public header declares every layer's functions, so includes alone do not show these."""
    return [
        f"{name} uses {other}"
        for name, others in uses.items()
        for other in sorted(others)
        if not may_use(folder_of(name), folder_of(other))
    ]


def cycle_in(folder, uses):
    """Files of the folder that use each other in a circle, with the first repeated; or []."""
    inside = {name: others for name, others in uses.items() if folder_of(name) == folder}
    try:
        graphlib.TopologicalSorter(inside).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


CORE = ROOT / "core"
FOLDERS = sorted({folder_of(name) for name in sources(CORE)})


@pytest.fixture(scope="module")
def symbols(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("objects")
    other_machine = "_arm64" if platform.machine() == "x86_64" else "_amd64"
    names = [name for name in sources(CORE, "*.c") if other_machine not in name]
    return {name: symbols_of(object_of(name, scratch)) for name in names}


def test_every_folder_has_its_place():
    assert set(FOLDERS) <= set(MAY_USE)


def test_folders_include_only_those_below():
    assert forbidden_includes(CORE) == []


def test_folders_call_only_those_below(symbols):
    assert forbidden_uses(uses_between(symbols)) == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_files_form_no_cycle(folder, symbols):
    assert cycle_in(folder, uses_between(symbols)) == []


def test_the_commands_folders_use_only_those_after_them(symbols):
    def place(name):
        folders = ["commands", "bench", "papiex", "supervise", "simulate"]
        return folders.index(name.split("/")[1]) if name.count("/") > 1 else len(folders)

    uses = uses_between(symbols)
    pairs = [
        (name, other)
        for name, path in sources(CORE).items()
        for other in [*uses.get(name, []), *included_by(path, CORE)]
        if folder_of(name) == folder_of(other) == "cli"
    ]
    assert pairs
    assert [(name, other) for name, other in pairs if place(other) < place(name)] == []


def test_one_file_joins_a_run():
    assert readers_of_run_variables(CORE) == ["os/run.c"]


def test_only_the_papi_source_sees_libpapi():
    assert includers_of_libpapi(CORE) == []


def test_the_checks_find_each_kind_of_breach(symbols, tmp_path):
    core = shutil.copytree(CORE, tmp_path / "core")
    breaching = core / "count/thread.c"
    breaching.write_text(
        breaching.read_text()
        + """
        #include "../region/regions.h"
        #include <papi.h>
        #include <stdlib.h>
        void breach(void) {
            papikit_region_begin(getenv("PAPIKIT_RUN_SPOOL"));
            papikit_set_start(0);
        }"""
    )
    uses = uses_between(
        {**symbols, "count/thread.c": symbols_of(compiled_alone(breaching, tmp_path))}
    )
    assert forbidden_includes(core) == ["count/thread.c includes region/"]
    assert forbidden_uses(uses) == ["count/thread.c uses region/stack.c"]
    assert {"count/thread.c", "count/set.c"} <= set(cycle_in("count", uses))
    assert readers_of_run_variables(core) == ["count/thread.c", "os/run.c"]
    assert includers_of_libpapi(core) == ["count/thread.c"]
