"""--hotspots names the code that really ran, as its language writes it."""

import socket
from pathlib import Path

import pytest

from support import ROOT, c_program, machines, run
from support.results import note_kinds
from support.stacks import assert_milliseconds, function, under

pytestmark = pytest.mark.skipif(
    not machines.perf_counts("page-faults:u"), reason="perf_event_open is denied here"
)
BY_FAULTS = "--hotspots=PAGE_FAULTS"
SOURCE = ROOT / "tests/cli/programs/sampled.c"

# As the compilers write them.
NAMES = {
    "_ZN6shapes4Grid5sweepIdEEvT_": "void shapes::Grid::sweep<double>(double)",
    "_ZN6shapes4areaEi.cold": "shapes::area(int)",
    "solve.constprop.0.isra.0": "solve",
    "_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE": (
        "core::ptr::drop_in_place<alloc::string::String>"
    ),
    "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
    "_RINvCsgStHSCytQ6I_7mycrate7exampleRShKj8_EB2_": "mycrate::example<&[u8], 8>",
    "_RNCNvXCs15kBYyAo9fc_7mycrateNtB4_7ExampleNtB4_5Trait3foos_0B4_": (
        "<mycrate::Example as mycrate::Trait>::foo::{closure#1}"
    ),
    "_RNvB_3foo": "_RNvB_3foo",  # It refers to itself.
    "camlStdlib__List__map_482": "Stdlib.List.map",
    "camlDune__exe__Main.fib_81": "Main.fib",
    "camlStdlib__$5e_141": "Stdlib.^",
    "caml_call_gc": "caml_call_gc",
    "base_GHCziBase_zpzp_info": "GHC.Base.++",
    "Main_zdwsolve_info": "Main.$wsolve",
    "Main_go_s2Jk_info": "Main.go",
    "stg_upd_frame_info": "stg_upd_frame_info",
    "get_thread_info": "get_thread_info",
}


@pytest.fixture
def sampled():
    return c_program(SOURCE, "-fomit-frame-pointer")


def plugin(path, names, *flags):
    """A library whose `plugin` calls back through a function of each name, one inside another."""
    lines = ["typedef void work(long);", "static void f0(work *w, long n) { w(n); }"]
    for number, name in enumerate(names, 1):
        head = f"static void f{number}(work *w, long n)"
        lines += [f'{head} __asm__("{name}");', f"{head} {{ f{number - 1}(w, n); }}"]
    lines.append(f"void plugin(work *w, long n) {{ f{len(names)}(w, n); }}")
    run("cc", "-shared", "-fPIC", *flags, "-xc", "-", "-o", path, input="\n".join(lines))
    return path


def test_each_language_is_demangled(stat, sampled):
    result = stat(BY_FAULTS, sampled, "plugins", 500, "pages", plugin("a.so", NAMES)).result
    names = {each["name"] for each in result["functions"] if "plugin.so" in each.get("module", "")}
    assert names - {"?"} == {*NAMES.values(), "plugin", "f0"}


@pytest.mark.parametrize("build_id", ["uuid", "none"])
def test_a_library_that_takes_anothers_path_and_address(stat, sampled, build_id):
    libraries = [plugin(f"{name}.so", [name], f"-Wl,--build-id={build_id}") for name in "ab"]
    done = stat("--hotspots", sampled, "plugins", 150, "ms", *libraries)
    assert len(set(done.stdout.split())) == 1
    assert_milliseconds(done.result, {f"main;.*plugin;{name};f0;work": 150 for name in "ab"})


@pytest.mark.parametrize("build_id", ["uuid", "none"])
def test_a_file_that_is_replaced_unread_lends_no_names(stat, sampled, build_id):
    for name in "ab":
        plugin(f"{name}.so", [name], f"-Wl,--build-id={build_id}")
    script = f"""{sampled} stop $PPID pages; {sampled} plugins 2000 pages a.so
        sleep 0.03; cat b.so >plugin.so; kill -CONT $PPID"""
    done = stat(BY_FAULTS, "sh", "-c", script)
    assert under(done.result, r"^\[cut short\];\?;work") == pytest.approx(2000, rel=0.1)
    assert "plugin.so has no names" in done.stderr


@pytest.mark.parametrize("is_read_in_time", [True, False])
def test_a_mount_namespace_gives_its_own_names_or_none(stat, sampled, is_read_in_time):
    """Another program with no build id has the same path outside."""
    namespace = "unshare", "--user", "--map-root-user", "--mount"
    if run(*namespace, "mount", "--bind", ".", ".", check=False).returncode:
        pytest.skip("mount namespaces are denied here")
    source = """void %s(void) { for (;;) {} }
        struct itimerval soon = {.it_value.tv_usec = 99000};
        int main(void) { setitimer(ITIMER_VIRTUAL, &soon, 0); %s(); }"""
    for name in "inside", "outside":
        flags = "-Wl,--build-id=none", "-include", "sys/time.h", "-xc", "-"
        run("cc", *flags, "-o", name, input=source % (name, name))
    script = f"{' '.join(namespace)} sh -c 'mount --bind inside outside && ./outside'"
    if not is_read_in_time:
        script = f"{sampled} stop $PPID ms; {script}; kill -CONT $PPID"
    result = stat("--hotspots", "sh", "-c", f"{script}; true").result
    names = {each["name"] for each in result["functions"] if each["module"].endswith("/outside")}
    assert "outside" not in names
    assert "inside" in names or (names == {"?"} and "no-names" in note_kinds(result))
    assert is_read_in_time or names == {"?"}


def test_a_separate_debug_file_gives_names_and_lines(stat, sampled):
    run("objcopy", "--only-keep-debug", sampled, "program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", sampled, "program")
    heavy = function(stat(BY_FAULTS, "./program", "split", 200, "pages").result, "heavy")
    line = SOURCE.read_text().splitlines().index("FRAME void heavy(long amount) {") + 1
    assert (heavy["file"], heavy["line"]) == (str(SOURCE), line)
    assert heavy["module"] == str(Path("program").resolve())

    # Another program's debug file is not used, and no server is asked for the right one.
    plugin("program.debug", ["other"], "-g")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": 1, "DEBUGINFOD_CACHE_PATH": "cache"}
        result = stat(BY_FAULTS, "./program", "split", 200, "pages", env=env).result
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    ours = [each for each in result["functions"] if each.get("module") == heavy["module"]]
    assert [each["name"] for each in ours] == ["?"]
    assert under(result, r"\[cut short\];\?.*") < 100


def test_generated_code_is_named_by_its_map_file(stat, sampled):
    done = stat(BY_FAULTS, sampled, "generated", 2000, "pages")
    Path(done.stdout.strip()).unlink()
    stack = r"^_start;.*;main;generated;JS:\*compiled at run time;work"
    assert under(done.result, stack) == pytest.approx(2000, rel=0.1)


def test_our_declarations_are_those_of_elfutils():
    run("cc", "-fsyntax-only", "-Werror", f"-I{ROOT}/core", ROOT / "tests/abi/libdw_declarations.c")
