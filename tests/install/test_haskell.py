"""The Haskell package installs outside the checkout, with no network, and then counts."""

import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, fresh_clone, run, without_built_tree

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
def cabal(tmp_path):
    """Runs a cabal that knows no package index."""
    home = tmp_path / "cabal"
    home.mkdir()
    (home / "config").write_text("")
    env = {**without_built_tree(), "CABAL_DIR": home, "GHC_PACKAGE_PATH": None}
    return lambda *words, cwd, **more: run("cabal", *words, cwd=cwd, env={**env, **more})


def build_client_and_count(cabal, folder, project, **env):
    folder.mkdir()
    (folder / "client.cabal").write_text(CLIENT)
    (folder / "Main.hs").write_text(MAIN)
    (folder / "cabal.project").write_text(f"{project}\n{QUICK}")
    output = cabal("run", "-v1", "-O0", "client", cwd=folder, **env).stdout
    assert re.search(r"^\(10\d,\[True\]\)$", output, re.MULTILINE), output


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


@pytest.mark.long
def test_from_a_source_distribution(cabal, tmp_path):
    cabal("sdist", f"--builddir={tmp_path}/dist", f"--output-directory={tmp_path}", cwd=ROOT)
    [archive] = tmp_path.glob("papikit-*.tar.gz")
    build_client_and_count(cabal, tmp_path / "client", f"packages: . {archive}")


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
