"""The OCaml package installs from a fresh clone, and serves a project elsewhere."""

import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, fresh_clone, run, without_built_tree


@pytest.fixture
def clone(tmp_path):
    return fresh_clone(tmp_path / "clone")


@pytest.mark.long
def test_install_then_use(clone, tmp_path):
    prefix, env = tmp_path / "prefix", without_built_tree()
    run("dune", "build", "-p", "papikit", cwd=clone, env=env)
    run("dune", "install", "--prefix", prefix, "--libdir", prefix / "lib", cwd=clone, env=env)
    shutil.rmtree(clone)

    project = tmp_path / "project"
    project.mkdir()
    (project / "dune-project").write_text("(lang dune 2.9)")
    (project / "dune").write_text("(executable (name main) (modes exe byte) (libraries papikit))")
    (project / "main.ml").write_text("""
        let fill () = Bytes.make (64 * 1024 * 1024) 'x'
        let _, counts = Papi.with_named_counters [ "PAGE_FAULTS"; "TASK_CLOCK" ] fill
        let () = Printf.printf "%Ld %Ld" counts.(0) counts.(1)
    """)
    env |= {"OCAMLPATH": prefix / "lib", "CAML_LD_LIBRARY_PATH": prefix / "lib/stublibs"}
    run("dune", "build", cwd=project, env=env)
    for name in ("main.exe", "main.bc"):
        faults, nanoseconds = map(
            int, run(project / "_build/default" / name, env=env).stdout.split()
        )
        # 64 MiB is 32 pages if they are huge, and 16,384 if they are 4 KiB, plus the heap's tables.
        assert 32 <= faults <= 17_500
        assert nanoseconds > 1_000_000
    needed = run("ldd", project / "_build/default/main.exe", env=env).stdout
    assert "libpapi." in needed
    assert "libpapikit" not in needed

    examples = shutil.copytree(ROOT / "examples/ocaml", tmp_path / "examples")
    assert "PAGE_FAULTS" in run("dune", "exec", "./count.exe", cwd=examples, env=env).stdout


@pytest.mark.parametrize(
    ("header", "package"), [("papi.h", "libpapi-dev"), ("jansson.h", "libjansson-dev")]
)
def test_a_missing_library_is_named(header, package, clone, tmp_path):
    """The compiler is given a system root that has every header but one."""
    include = tmp_path / "root/usr/include"
    include.mkdir(parents=True)
    for path in Path("/usr/include").iterdir():
        if path.name != header:
            (include / path.name).symlink_to(path)
    with open(clone / "dune", "a") as dune:
        dune.write(f"(env (_ (c_flags :standard --sysroot={tmp_path}/root)))")
    target = "bindings/ocaml/embedded_core.o"
    done = run("dune", "build", target, cwd=clone, env=without_built_tree(), check=False)
    assert done.returncode != 0
    assert package in done.stderr


def test_opam_file_lists_the_system_packages():
    opam = (ROOT / "papikit.opam").read_text()
    debian = re.search(r'\[(.*)\] \{os-family = "debian"', opam)[1]
    assert {'"libpapi-dev"', '"libjansson-dev"'} <= set(debian.split())


def test_versions_agree():
    header = (ROOT / "core/include/papikit.h").read_text()
    version = re.search(r'PAPIKIT_VERSION "(.*)"', header)[1]
    assert f'\nversion: "{version}"' in (ROOT / "papikit.opam").read_text()
    assert f"(version {version})" in (ROOT / "dune-project").read_text()
