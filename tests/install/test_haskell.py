"""The Haskell package installs outside the checkout, with no network, and then counts."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, baselines, fresh_clone, run, without_built_tree

CLIENT = """\
cabal-version: 2.4
name: client
version: 0
executable client
  default-language: Haskell2010
  main-is: Main.hs
  build-depends: base, papikit
"""
# Its writes are too far apart to share even a huge page. The collector's share shows that the
# package's linker options reached the client.
MAIN = """\
import Foreign
import System.Mem
import System.PAPI
main = do
  memory <- mallocBytes 500000000
  [faults] <- withCounters [papi_page_faults] $
    mapM_ (\\n -> pokeByteOff memory (n * 4000000) 'x') [1 .. 100]
  (_, result) <- measure defaultOptions {optSplitGC = True} [papi_task_clock] performGC
  print (faults, map ((> Just 0) . valueGC) (resultValues result))
"""
QUICK = "package papikit\n  optimization: False\n  shared: False\n"


@pytest.fixture
def offline(tmp_path):
    """An `env` in which cabal knows no package index, and nothing of the checkout's build."""
    home = tmp_path / "cabal"
    home.mkdir()
    (home / "config").write_text("")
    return {**without_built_tree(), "CABAL_DIR": home, "GHC_PACKAGE_PATH": None}


@pytest.fixture
def cabal(offline):
    return lambda *words, cwd, **more: run("cabal", *words, cwd=cwd, env={**offline, **more})


def build_client_and_count(cabal, folder, project, **env):
    folder.mkdir()
    (folder / "client.cabal").write_text(CLIENT)
    (folder / "Main.hs").write_text(MAIN)
    (folder / "cabal.project").write_text(f"{project}\n{QUICK}")
    output = cabal("run", "-v1", "-O0", "client", cwd=folder, **env).stdout
    assert re.search(r"^\(10\d,\[True\]\)$", output, re.MULTILINE), output


@pytest.mark.long
def test_as_a_source_repository_package_with_the_libpapi_of_papi_dir(cabal, tmp_path):
    own = tmp_path / "papi"
    (own / "lib").mkdir(parents=True)
    system = Path(run("cc", "-print-file-name=libpapi.so").stdout.strip())
    for library in system.parent.glob("libpapi.so*"):
        shutil.copy(library, own / "lib")
    clone = fresh_clone(tmp_path / "clone")
    project = f"packages: .\nsource-repository-package\n  type: git\n  location: file://{clone}"
    build_client_and_count(cabal, tmp_path / "client", project, PAPI_DIR=own)
    [client] = (tmp_path / "client").glob("dist-newstyle/**/build/client/client")
    assert f"=> {own}/lib/libpapi" in run("ldd", client).stdout

    # Cabal's store has the files that an external interpreter needs.
    [store] = (tmp_path / "cabal").glob("store/*/package.db")
    local = (tmp_path / "client").glob("dist-newstyle/packagedb/*")
    databases = [f"-package-db={folder}" for folder in (store, *local)]
    spliced = shutil.copy(ROOT / "tests/haskell/programs/Spliced.hs", tmp_path)
    run("ghc", "-c", "-fexternal-interpreter", *databases, spliced, env={"GHC_PACKAGE_PATH": None})


@pytest.mark.long
def test_from_a_source_distribution(cabal, tmp_path):
    cabal("sdist", f"--builddir={tmp_path}/dist", f"--output-directory={tmp_path}", cwd=ROOT)
    [archive] = tmp_path.glob("papikit-*.tar.gz")
    build_client_and_count(cabal, tmp_path / "client", f"packages: . {archive}")


@pytest.mark.long
def test_cabal_repl_in_a_clone(offline, tmp_path):
    session = MAIN.partition("  (_, result)")[0].replace("main = do", ":{\nmain = do")
    session += "  print faults\n:}\nmain\nmain\n"
    clone = fresh_clone(tmp_path / "clone")
    done = run("cabal", "repl", "-v0", cwd=clone, env=offline, input=session)
    assert re.fullmatch(r"\d+\n10\d\n", done.stdout), done.stdout + done.stderr


@pytest.mark.long
def test_the_recipe_for_baselines(offline, tmp_path):
    recipe = baselines.recipe("haskell")
    [code], [stanza], [wrapper, commands] = recipe["haskell"], recipe["cabal"], recipe["sh"]
    check, accept = commands.splitlines()
    project = tmp_path / "project"
    (project / "test").mkdir(parents=True)
    clone = fresh_clone(tmp_path / "clone")
    (project / "cabal.project").write_text(f"packages: . {clone}\n{QUICK}")
    (project / "client.cabal").write_text(CLIENT.partition("executable")[0] + stanza)
    (project / "test/simulate").write_text(wrapper)
    (project / "test/simulate").chmod(0o755)

    def cabal_test(command, size):
        (project / "test/Cost.hs").write_text(code.replace("2000", size))
        env = {**offline, **baselines.ON_A_DESK, "PATH": os.environ["PATH"]}
        done = run("sh", "-c", command, cwd=project, env=env, check=False)
        return done.returncode, done.stdout + done.stderr

    status, output = cabal_test(check, "2000")
    assert (status, f"sort is saved as {project}/baselines/" in output) == (0, True), output
    status, output = cabal_test(check, "2100")
    assert (status, "sort grew past its limit:\n" in output) == (1, True), output
    assert re.search(r"the functions that changed most.*\n.*\n.* more$", output, re.M), output
    assert cabal_test(accept, "2100")[0] == 0
    status, output = cabal_test(check, "2100")
    assert (status, "0 failures" in output, "saved" in output) == (0, True, False), output


@pytest.mark.parametrize(
    ("present", "package"), [("jansson.h", "libpapi-dev"), ("papi.h", "libjansson-dev")]
)
def test_a_missing_library_is_named(tmp_path, present, package):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / present).touch()
    done = run(
        *(BUILD / "haskell/setup/Setup", "configure", f"--builddir={tmp_path}/dist"),
        "--gcc-option=-nostdinc",
        cwd=ROOT,
        env={"PAPI_DIR": tmp_path, "GHC_PACKAGE_PATH": None},
        check=False,
    )
    assert done.returncode != 0
    assert f"Install {package}" in " ".join(done.stderr.split())
