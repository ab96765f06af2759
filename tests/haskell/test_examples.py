"""The examples and the guide's program run."""

import re

import pytest

from support import ROOT, guides, machines, run
from support.machines import mapped_presets

EXAMPLES = ROOT / "examples/haskell"
EXPECTED = {
    "Collector.hs": r"^\(Just [1-9]\d+,Just [1-9]\d+\)\n$",
    "Count.hs": r"(?s)^\d+ page faults in \d+ ns\n.*PAGE_FAULTS",
    "Regions.hs": r"(?s)job.*sum.*sort",
    "Sample.hs": r"(?s)^fastest run: \d+ ns\n.*TASK_CLOCK.*\n0 regressions\n$",
    "Sets.hs": r"^(\[Just [1-9]\d+,Just \d+\]\n){3}$",
}


def compile_and_run(source, folder, env=None):
    run("ghc", "-Wall", "-Werror", "-outputdir", folder, source, "-o", folder / "example")
    return run(folder / "example", cwd=folder, env=env).stdout


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.hs")))
def test_example(name, tmp_path):
    output = compile_and_run(EXAMPLES / name, tmp_path)
    assert re.search(EXPECTED[name], output), output


def test_an_hpapi_program_runs(tmp_path):
    env = mapped_presets(tmp_path)
    with env["PAPI_CSV_EVENT_FILE"].open("a") as table:
        for preset in ("L1_DCM", "TLB_DM", "FP_INS"):
            table.write(f"PRESET,PAPI_{preset},NOT_DERIVED,perf::PAGE-FAULTS\n")
    source = tmp_path / "old.hs"
    source.write_text(
        "import Foreign\nimport System.PAPI\nmain :: IO ()\nmain = do\n"
        "  [l1, tlb, fp] <- withCounters [papi_l1_dcm, papi_tlb_dm, papi_fp_ins] $\n"
        "    mallocBytes 400000000 >>= \\p ->\n"
        "      mapM_ (\\n -> pokeByteOff p (n * 4000000) 'x') [1 .. 99]\n"
        "  print (l1, tlb, fp)\n"
    )
    counts = re.fullmatch(r"\((\d+),(\d+),(\d+)\)\n", compile_and_run(source, tmp_path, env))
    assert all(99 <= int(count) <= 120 for count in counts.groups())


def test_the_guides_program(tmp_path):
    (tmp_path / "Main.hs").write_text("".join(guides.blocks("haskell", "haskell")))
    run("ghc", "-Wall", "-Werror", "Main.hs", cwd=tmp_path)
    printed = run(*machines.seccomp(), "./Main", cwd=tmp_path).stdout
    guides.assert_begins_as_shown("haskell", printed)
    assert re.search(r"(?s) sort +1 .*function.*\[Just [1-9]\d{5,}\]\n$", printed), printed
    assert "5 runs" in run("papikit", "report", "work.json", cwd=tmp_path).stdout
