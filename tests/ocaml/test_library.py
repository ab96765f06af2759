"""The binding's own tests: Alcotest in each way that OCaml runs, and whole programs."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, gate, machines, run, workload_library
from support.ocaml import TESTS, conda_environment, ocaml5_program, program

SUITES = ["errors", "sets", "measuring", "collector", "reports", "baselines"]
EXPECT = TESTS / "unit/expect.ml"
UNIT = [EXPECT, *(TESTS / f"unit/test_{suite}.ml" for suite in SUITES), TESTS / "unit/main.ml"]
ALCOTEST_STAND_IN = TESTS / "ocaml5/alcotest.ml"
BACK_ENDS = pytest.mark.parametrize("back_end", ["native", "bytecode"])


def assert_every_case_passes(executable, sources, folder, env=None):
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("the unit tests need perf_event_open; conformance covers the other machines")
    env = {**(env or {}), "WORKLOAD_LIBRARY": workload_library(), "ALCOTEST_COLOR": "never"}
    env |= machines.libpapi_verdict(env.get("PAPI_DIR"))
    output = run(executable, cwd=folder, env=env).stdout
    cases = sum(len(re.findall(r'^ +case "', path.read_text(), re.M)) for path in sources)
    assert output.count("[OK]") == cases > 0


@BACK_ENDS
def test_units(back_end, tmp_path):
    main = program(f"unit-{back_end}", *UNIT, packages=["alcotest"], bytecode=back_end != "native")
    assert_every_case_passes(main, UNIT, tmp_path)


@BACK_ENDS
def test_units_on_ocaml_5(back_end, tmp_path):
    sources = [ALCOTEST_STAND_IN, *UNIT]
    main = ocaml5_program(f"unit-{back_end}", *sources, bytecode=back_end != "native")
    assert_every_case_passes(main, UNIT, tmp_path, conda_environment())


@pytest.mark.parametrize(
    ("name", "back_end"), [("domains", "native"), ("fibers", "native"), ("fibers", "bytecode")]
)
def test_domains_and_effects(name, back_end, tmp_path):
    sources = [ALCOTEST_STAND_IN, EXPECT, TESTS / f"ocaml5/{name}.ml"]
    main = ocaml5_program(f"{name}-{back_end}", *sources, bytecode=back_end != "native")
    assert_every_case_passes(main, sources, tmp_path, conda_environment())


@BACK_ENDS
def test_lwt(back_end, tmp_path):
    sources = [EXPECT, TESTS / "lwt_tasks.ml"]
    packages, bytecode = ["alcotest", "lwt.unix"], back_end != "native"
    main = program(f"lwt-{back_end}", *sources, packages=packages, bytecode=bytecode)
    assert_every_case_passes(main, sources, tmp_path)


def test_async():
    main = program("async", TESTS / "async_stand_in.c", TESTS / "async_tasks.ml")
    assert run(main).stdout == "checked\n"


def test_a_program_for_ocaml_papi(tmp_path):
    client = program("client", TESTS / "ocaml_papi_client.ml")
    lines = run(client, workload_library(), env=machines.mapped_presets(tmp_path)).stdout.split(
        "\n"
    )
    counts = {name: int(count) for name, count in map(str.split, lines[1:-1])}
    assert lines[0] == "Papi.create"
    assert 1000 <= counts["TOT_INS"] <= 1005
    assert counts["FP_OPS"] == 5 * counts["TOT_INS"]
    assert 1000 << 44 <= counts["DP_OPS"] <= 1005 << 44


def declared(interface):
    declarations = r"^(val|external|type|module|exception) (?:\(.*?\) |'\w+ )?(\w+)"
    found = re.findall(declarations, interface.read_text(), re.M)
    return {(kind.replace("external", "val"), name) for kind, name in found}


def test_open_papi_shadows_nothing_in_the_standard_library():
    standard = Path(run("ocamlc", "-where").stdout.strip())
    elsewhere = ["Unix", "Str", "Thread", "Event", "Mutex", "Domain", "Effect", "Type", "Dynarray"]
    taken = declared(standard / "stdlib.mli") | {("module", name) for name in elsewhere}
    ours = declared(ROOT / "bindings/ocaml/papi.mli")
    assert {("val", "compare"), ("type", "result"), ("module", "Result")} <= taken
    assert {("val", "measure"), ("module", "Report")} <= ours
    assert not ours & taken


def test_toplevel():
    phrases = """
        #use "topfind";;
        #require "papikit";;
        #install_printer Papi.Report.pp;;
        snd (Papi.measure ["page-faults"] ignore);;
        let options = Papi.Options.make ~split_gc:true ();;
        let (), report = Papi.measure ~options ["TASK_CLOCK"] Gc.full_major;;
        let v = Papi.Report.value report "TASK_CLOCK" in
        Printf.printf "share %Ld\\n" Int64.(div (mul 100L (Option.get v.gc)) (Option.get v.count));;
        Papi.measure ["TOT_INZ"] ignore;;
    """
    output = run("ocaml", "-noinit", input=phrases).stdout
    assert "PAGE_FAULTS" in output
    assert int(re.search(r"share (\d+)", output)[1]) > 80
    assert re.search(r'Papi\.Error \(ENOEVNT, "Papi\.measure"\): .*TOT_INS', output)


def test_simulate_in_the_toplevel_says_what_to_run():
    phrases = '#use "topfind";;\n#require "papikit";;\nPapi.simulate ();;\n'
    output = run("ocaml", "-noinit", input=phrases, env=machines.NO_COUNTERS).stdout
    assert re.search(r"run `papikit stat -w --simulate .*ocaml -noinit`", output), output


def test_split_gc_refuses_where_it_would_miss_collections(tmp_path):
    (tmp_path / "x.ml").write_text(
        "let _ = Papi.(measure ~options:(Options.make ~split_gc:true ()) []) Gc.full_major"
    )
    core = " ".join(map(str, BUILD.glob("cmake/libpapikit_embedded.a")))  # if it was built apart
    by_hand = ["-noautolink", "-cclib", f"-lpapikit_stubs {core} -lpapi -ljansson"]
    run("ocamlfind", "ocamlopt", "-package", "papikit", "-linkpkg", "x.ml", *by_hand, cwd=tmp_path)
    done = run(tmp_path / "a.out", check=False)
    assert done.returncode == 2
    assert "ENOIMPL" in done.stderr
    assert "link papikit into the executable" in done.stderr


def whole_program():
    return [program("whole", TESTS / "whole_program.ml"), workload_library()]


@pytest.mark.parametrize("collector", ["PAPIKIT_OUTPUT", "papikit stat"])
def test_regions_are_handed_over_at_exit(collector, tmp_path):
    saved = tmp_path / "regions.json"
    if collector == "PAPIKIT_OUTPUT":
        run(*whole_program(), env={"PAPIKIT_OUTPUT": saved})
    else:
        run("papikit", "stat", "--json", saved, *whole_program())
    (region,) = json.loads(saved.read_text())["regions"]
    assert (region["name"], region["calls"]) == ("solve", 3)
    assert 3000 <= region["totals"]["PAGE_FAULTS"]["value"] <= 3010


def test_two_simulated_runs_agree(tmp_path):
    def instructions(name):
        run("papikit", "stat", "--simulate", *whole_program(), tmp_path / name)
        value = json.loads((tmp_path / name).read_text())["totals"]["TOT_INS"]
        assert (value["source"], value["quality"]) == ("valgrind", "simulated")
        return value["value"]

    first, second = instructions("first.json"), instructions("a-longer-name.json")
    assert first > 5_000_000
    assert second == pytest.approx(first, rel=0.001)


def test_without_gc_ignores_unrelated_live_data():
    small_heaps = {"OCAMLRUNPARAM": "s=16k,h=32k"}  # so that little work makes many collections
    gate.assert_only_real_work_fails(program("gate", TESTS / "gate.ml"), env=small_heaps, drift=0.1)


def test_simulated_profiles_name_ocamls_functions(tmp_path):
    changing = program("changing", TESTS / "changing.ml")
    gate.assert_own_hotspots_are_exact("Changing.steady", 2_000_000, changing, 0)
    measure = gate.simulated_hotspots(changing)
    gate.assert_the_changed_function_is_named("Changing.changing", tmp_path, measure)


@pytest.mark.parametrize(
    ("compiler", "first", "parameters", "seed"),
    [
        ("ocamlopt", "()", None, "0"),
        ("ocamlopt", "Hashtbl.randomize ()", None, "random"),
        ("ocamlc", "()", "R", "random"),
    ],
)
def test_reports_record_the_runtime(compiler, first, parameters, seed, tmp_path):
    (tmp_path / "x.ml").write_text(f"""
        let () = {first}
        let facts = Papi.Report.environment (snd (Papi.measure [] ignore))
        let () = print_string (List.assoc "runtime" facts ^ "," ^ List.assoc "hash_seed" facts)
    """)
    run("ocamlfind", compiler, "-package", "papikit", "-linkpkg", "x.ml", cwd=tmp_path)
    runtime = f"OCaml {run('ocamlc', '-version').stdout.strip()}"
    runtime += " (bytecode)" if compiler == "ocamlc" else ""
    assert run(tmp_path / "a.out", env={"OCAMLRUNPARAM": parameters}).stdout == f"{runtime},{seed}"


def test_dev_exec_finds_the_package(tmp_path):
    shutil.copy(ROOT / "examples/ocaml/count.ml", tmp_path / "x.ml")
    command = ["ocamlfind", "ocamlopt", "-package", "papikit", "-linkpkg", "x.ml"]
    done = run(ROOT / "dev", "exec", *command, cwd=tmp_path, env={"OCAMLPATH": None})
    assert "Warning" not in done.stderr
    assert "PAGE_FAULTS" in run(tmp_path / "a.out").stdout
