"""hlint and the compilers' warnings."""

from pathlib import Path

import pytest

from support import C_FLAGS, ROOT, run, tracked_files
from support.lint import clang_tidy

CBITS = ROOT / "bindings/haskell/cbits"
MODULES = sorted((ROOT / "bindings/haskell/src").rglob("*.hs"))


def test_hlint():
    run("hlint", *tracked_files("*.hs"), cwd=ROOT)


def test_the_library_has_no_warnings():
    run("ghc", "-fno-code", "-Wall", "-Wcompat", "-Werror", "-i", *MODULES)


def test_the_setup_script_has_no_warnings():
    run("ghc", "-fno-code", "-Wall", "-Wcompat", "-Werror", ROOT / "Setup.hs")


@pytest.mark.stress
def test_the_c_stubs_have_no_warnings():
    runtime = Path(run("ghc", "--print-libdir").stdout.strip()) / "include"
    flags = [*C_FLAGS, "-std=gnu11", "-isystem", runtime, f"-I{ROOT}/core/include"]
    flags.append('-DPAPIKIT_HS_CORE="core.so"')
    run("cc", "-fsyntax-only", *flags, *CBITS.glob("*.c"))
    clang_tidy(CBITS.glob("*.c"), flags)
