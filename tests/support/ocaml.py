"""Compiles OCaml programs against the binding, with Debian's OCaml 4 or conda-forge's OCaml 5."""

import os
import shutil
from pathlib import Path

from support import BUILD, ROOT, built, run, skip_outside_ci, without_built_tree

TESTS = ROOT / "tests/ocaml"
CONDA = BUILD / "conda/ocaml5"
FOREIGN = [TESTS / "support/foreign_stubs.c", TESTS / "support/foreign.ml"]
# Everything but fragile matches, type-directed names, shadowing by open, and missing .mli files.
WARNINGS = ["-w", "+a-4-40-41-42-44-45-70", "-warn-error", "+a", "-strict-sequence"]


def compile_program(name, sources, command, env=None, bytecode=False):
    """Compile in a folder of its own, because OCaml leaves objects beside its sources."""

    def make(folder):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        names = [Path(shutil.copy(source, folder)).name for source in sources]
        if bytecode and "foreign_stubs.c" in names:
            # As a shared object, so that ocamlrun itself loads the binding's stubs too.
            where = run(*command, "-where", env=env).stdout.strip()
            shared = ["-shared", "-fPIC", f"-I{where}", "foreign_stubs.c", "-o", "dllforeign.so"]
            run("cc", *shared, cwd=folder, env=env)
            names.remove("foreign_stubs.c")
            names += ["-dllib", "-lforeign", "-dllpath", folder]
        run(*command, "-g", *WARNINGS, *names, "-o", "main", cwd=folder, env=env)

    return built(f"ocaml-{name}", sources, make) / "main"


def program(name, *sources, packages=(), bytecode=False):
    """Build with Debian's OCaml, as `./dev exec ocamlfind` does."""
    listed = ",".join(["papikit", "unix", "threads.posix", *packages])
    compiler = "ocamlc" if bytecode else "ocamlopt"
    command = ["ocamlfind", compiler, "-thread", "-package", listed, "-linkpkg"]
    return compile_program(name, [*FOREIGN, *sources], command, bytecode=bytecode)


def conda_environment():
    """What activating the guide's conda-forge environment gives, with no trace of the checkout."""
    if not (CONDA / ".complete").exists():
        skip_outside_ci("OCaml 5 could not be had from conda-forge")
    env = without_built_tree()
    path = env.get("PATH", os.environ["PATH"])
    return {
        **env,
        "PATH": f"{CONDA}/bin:{path}",
        "OCAMLLIB": CONDA / "lib/ocaml",
        "PAPI_DIR": CONDA,
    }


def ocaml5_library():
    """The folder of the binding as OCaml 5 builds it, on conda-forge's libpapi."""
    env = conda_environment()

    def make(folder):
        options = ["--root=.", f"--build-dir={folder}", "--promote-install-files=false"]
        run("dune", "build", *options, "--profile=release", "@install", cwd=ROOT, env=env)

    return built("ocaml5", [], make) / "install/default/lib/papikit"


def ocaml5_program(name, *sources, bytecode=False):
    """Build with OCaml 5, which has no findlib here."""
    library = ocaml5_library()
    folders = [word for place in ("+unix", "+threads", library) for word in ("-I", place)]
    archives = [
        f"{name}.{'cma' if bytecode else 'cmxa'}" for name in ("unix", "threads", "papikit")
    ]
    stubs = library.parent / "stublibs"
    compiler = ["ocamlc", "-I", stubs, "-dllpath", stubs] if bytecode else ["ocamlopt"]
    command = [*compiler, *folders, *archives]
    return compile_program(
        f"5-{name}", [*FOREIGN, *sources], command, conda_environment(), bytecode
    )
