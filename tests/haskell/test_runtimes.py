"""The binding in each of GHC's runtimes: plain, threaded, dynamic and interpreted."""

import json
import re

import pytest

from support import LONG_STRESS, PREFIX, gate, ghc, machines, run

SPEC = ghc.HERE / "spec/Main.hs"
SCENES = ghc.HERE / "programs/Scenes.hs"
STRESS = ghc.HERE / "programs/Stress.hs"
RUNTIMES = {"plain": [], "threaded": ["-threaded"]}


def linked(main, runtime, *flags):
    """The program, compiled once and linked with that runtime."""
    name = f"{main.parent.name}-{main.stem}"
    options = ["-rtsopts", *ghc.with_workloads(), *RUNTIMES[runtime], *flags]
    return ghc.program(f"{name}-{runtime}", main, *options, objects=name)


def scenes(runtime="plain"):
    return linked(SCENES, runtime, "-O")


@pytest.mark.parametrize(
    ("runtime", "options"), [("plain", []), ("threaded", ["-N1"]), ("threaded", ["-N2"])]
)
def test_hspec(runtime, options):
    env = machines.libpapi_verdict()
    output = run(linked(SPEC, runtime), "+RTS", *options, "-RTS", env=env).stdout
    assert re.search(r"^[1-9]\d+ examples, 0 failures$", output, re.MULTILINE), output


def test_ghci_counts_and_refuses_what_it_cannot_do():
    session = """
        import System.PAPI
        import Work
        import System.Timeout
        import Control.Concurrent
        touch 1 >> withCounters [papi_page_faults] (touch 1) >> pure ()
        withCounters [papi_page_faults] (touch 1000)
        timeout 10000 (withCounters [papi_page_faults] (threadDelay maxBound))
        set <- openEventSet defaultOptions [papi_page_faults]
        whileCounting set (touch 2000) >> readEventSet set
        startEventSet set
        measure defaultOptions {optSplitGC = True} [] (touch 1)
    """
    library = ghc.workload_library()
    done = run("ghci", "-v0", "-ignore-dot-ghci", ghc.HERE / "spec/Work.hs", library, input=session)
    assert re.fullmatch(r"\[10[0-4]\d\]\nNothing\n\[Just 20[0-4]\d\]\n", done.stdout), done.stderr
    assert re.search(r"withEventSet.*\(ETHREAD\)\n.*GHCi.*\(ENOSUPP\)", done.stderr)


def test_simulate_in_ghci_says_what_to_run():
    session = "System.PAPI.simulate"
    done = run("ghci", "-v0", "-ignore-dot-ghci", input=session, env=machines.NO_COUNTERS)
    assert re.search(r"run `papikit stat -w --simulate .*--interactive", done.stderr), done.stderr


def test_a_dynamic_runtime_says_what_it_cannot_do():
    program = ghc.program("scenes-dynamic", SCENES, "-dynamic", *ghc.with_workloads())
    alone, split, plain, forking, crowded, *notes = run(program, "limits").stdout.splitlines()
    assert (plain, forking) == ("[[],[],[]]", "[[[2]],[[2]],[[]]]")
    assert alone == "counted"
    assert re.search(r"optSplitGC.*-dynamic \(ENOSUPP\)", split)
    assert re.search(r"add -threaded.*\(ENOSUPP\)", crowded)
    assert any("add -threaded" in note for note in notes)


def test_helping_in_another_threads_collection_is_the_collectors_share():
    def share(*options):
        rts = ["+RTS", "-N2", "-qm", "-A64m", "-I0", *options]
        return int(run(scenes("threaded"), "helping-collect", *rts).stdout)

    assert share() > 0
    assert share("-qg") == 0


def test_a_count_that_lacks_part_of_a_parallel_collection_says_so():
    """Each list has the figures of a note: for a block, a profile, a set and regions, and then for
    a block and regions in the scope process. The second line is of work with no collection."""

    def notes(*options):
        rts = ["+RTS", "-N2", "-A64m", "-I0", *options]
        lines = run(scenes("threaded"), "parallel", *rts).stdout.splitlines()
        return [json.loads(line) for line in lines]

    none = [[]] * 6
    assert notes() == [[[[3]], [[3]], [[3]], [[]], [], []], none]
    assert notes("-qg") == [none, none]


def test_reading_into_a_buffer_allocates_nothing():
    assert int(run(scenes(), "allocation").stdout) < 1000  # bytes, over 10,000 reads


def test_a_switch_of_threads_does_no_bookkeeping_until_something_is_measured(tmp_path):
    saved = tmp_path / "switches.json"
    flags = "--simulate", "-e", "TOT_INS", "--hotspots", "--json", saved
    run("papikit", "stat", *flags, scenes(), "switches")
    counts = {each["name"]: each["count"] for each in json.loads(saved.read_text())["functions"]}
    assert counts["papikit_region_depth"] > 100_000  # All those switches were seen.
    assert counts["papikit_task_resume"] < 1000


def test_regions_that_c_begins_are_kept_apart_too(tmp_path):
    saved = tmp_path / "regions.json"
    run(linked(ghc.HERE / "programs/RegionsOfC.hs", "plain"), env={"PAPIKIT_OUTPUT": saved})
    regions = json.loads(saved.read_text())["regions"]
    faults = {each["name"]: each["totals"]["PAGE_FAULTS"]["value"] for each in regions}
    assert faults == pytest.approx({"few": 1020, "many": 3020}, abs=20)


@pytest.mark.parametrize("flags", [["-dynamic"], ["-fexternal-interpreter"]])
def test_template_haskell_can_count(flags, tmp_path):
    source = ghc.HERE / "programs/Spliced.hs"
    run("ghc", *ghc.WARNINGS, *flags, "-outputdir", tmp_path, source, "-o", tmp_path / "spliced")
    assert 100 <= int(run(tmp_path / "spliced").stdout) <= 110


def test_an_interpreter_loads_one_copy_of_the_core():
    session = 'System.PAPI.withCounters [] (pure ())\nreadFile "/proc/self/maps" >>= putStr'
    maps = run("ghci", "-v0", "-ignore-dot-ghci", input=session).stdout
    assert ("libHSpapikit" in maps, "libpapikit-core" in maps) == (True, False)


def test_hotspots_name_haskell_functions():
    assert re.match(r"Work_\w*scramble_info", run(scenes(), "hotspots").stdout)


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("route", ["PAPIKIT_OUTPUT", "papikit stat"])
def test_regions_are_handed_over_at_exit(tmp_path, runtime, route):
    saved = tmp_path / "regions.json"
    if route == "PAPIKIT_OUTPUT":
        run(scenes(runtime), "regions", env={route: saved})
    else:
        run("papikit", "stat", "--json", saved, scenes(runtime), "regions")
    [outer] = json.loads(saved.read_text())["regions"]
    [inner] = outer["regions"]
    assert (outer["name"], inner["name"], inner["calls"]) == ("outer", "inner", 3)
    assert 3000 <= inner["totals"]["PAGE_FAULTS"]["value"] <= 3020


def test_a_region_named_by_an_argument_stays_text_in_the_c_locale(tmp_path):
    saved = tmp_path / "regions.json"
    run(scenes(), "region-named", "größe", env={"PAPIKIT_OUTPUT": saved, "LC_ALL": "C"})
    assert json.loads(saved.read_text(encoding="utf-8"))["regions"][0]["name"] == "größe"


@pytest.mark.parametrize(("setting", "same_thread"), [("off", "True"), (None, "False")])
def test_regions_that_are_off_take_no_bound_thread(setting, same_thread):
    done = run(scenes("threaded"), "regions-off", env={"PAPIKIT_REGIONS": setting})
    assert done.stdout.strip() == same_thread


def test_simulated_counts_agree_whatever_ran_before():
    def instructions(earlier_work):
        command = [scenes(), "simulated", earlier_work, "+RTS", "-A64m", "-V0"]
        count, source = run("papikit", "stat", "--simulate", *command).stdout.split()
        assert source == "valgrind"
        return int(count)

    first, second = instructions(1), instructions(30000)
    assert first > 20000 * 10
    assert second == pytest.approx(first, rel=0.001)


def test_without_gc_ignores_unrelated_live_data():
    eager = ["+RTS", "-V0", "-F1", "-O64k"]  # so that little work makes major collections
    gate.assert_only_real_work_fails(scenes(), "gate", *eager, drift=1)


def test_simulated_profiles_name_haskells_functions(tmp_path):
    program = scenes(), "+RTS", "-V0", "-RTS"
    gate.assert_own_hotspots_are_exact("Work.$wscramble", 2_000_000, *program, "hottest")
    measure = gate.simulated_hotspots(*program, "changing")
    gate.assert_the_changed_function_is_named("Work.$wscramble", tmp_path, measure)


@pytest.mark.stress
@pytest.mark.parametrize(("runtime", "options"), [("plain", []), ("threaded", ["-N2"])])
def test_memory_and_descriptors_stay_flat(runtime, options):
    times = 1_000_000 if LONG_STRESS else 20_000
    done = run(linked(STRESS, runtime), "repeat", 4, times, "+RTS", *options)
    early_pages, early_descriptors, pages, descriptors, calls = map(int, done.stdout.split())
    assert calls == times
    assert pages - early_pages < 768  # the Haskell heap grows by 256 at a time
    # Each of the runtime's spare OS threads may keep one counter open.
    assert descriptors <= early_descriptors + (8 if options else 0)


@pytest.mark.stress
def test_shares_a_process_with_another_core_and_a_foreign_shutdown():
    output = run(linked(STRESS, "plain"), "share", PREFIX / "lib/libpapikit.so.1").stdout
    _, steady, disturbed = (part.split() for part in output.split("--"))
    during, after = disturbed
    assert len(steady) == 5
    assert all(1000 <= int(count) <= 1100 for count in [*steady, after]), output
    assert during == "ECLOST" or 1000 <= int(during) <= 1100
