"""checkBaseline, with known counts and in the guide's recipe for Hspec."""

import re

import pytest

from support import baselines, ghc, run

CHECKED = ghc.HERE / "programs/Checked.hs"


@pytest.mark.parametrize("flags", [[], pytest.param(["-threaded"], marks=pytest.mark.long)])
def test_only_more_work_fails(flags, tmp_path):
    checked = ghc.program("".join(["checked", *flags]), CHECKED, "-O", *flags, objects="checked")
    baselines.assert_only_more_work_fails("Main.$wgrowing", tmp_path, checked)


def test_hspec_prints_the_message(tmp_path):
    """The whole recipe, with Cabal, is in tests/install/test_haskell.py."""
    recipe = baselines.recipe("haskell")
    [code], [wrapper, _] = recipe["haskell"], recipe["sh"]
    (tmp_path / "simulate").write_text(wrapper)

    def hspec(size):
        (tmp_path / "Cost.hs").write_text(code.replace("2000", size))
        run("ghc", *ghc.WARNINGS, "Cost.hs", cwd=tmp_path)
        return run("sh", "simulate", "./Cost", cwd=tmp_path, env=baselines.ON_A_DESK, check=False)

    first, grown = hspec("2000"), hspec("2100")
    assert (first.returncode, grown.returncode) == (0, 1)
    assert f"sort is saved as {tmp_path}/baselines/" in first.stderr
    assert re.search(r"^ +sort grew past its limit:\n +event .*\n +TOT_INS ", grown.stdout, re.M)


def test_ghci_needs_the_collectors_share_left_in(tmp_path):
    session = """
        import System.PAPI
        import System.PAPI.Extra
        let options = defaultBaselineOptions {baselineEvents = [papi_page_faults]}
        checkBaseline options "idle" (pure ())
        checkBaseline options {baselineWithGC = True, baselineFolder = Just "kept"} "idle" (pure ())
    """
    command = ["ghci", "-v0", "-ignore-dot-ghci"]
    told = run(*command, input=session, cwd=tmp_path, env=baselines.ON_A_DESK).stderr
    [saved] = tmp_path.glob("*/*")
    assert re.search(r"without baselineWithGC .*\(ENOSUPP\)\nidle is saved as .*/kept/", told)
    assert saved.parent.name == "kept"
