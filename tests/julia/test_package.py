"""The package's own tests, and what takes a process of its own."""

import json
import os
import re

import pytest

from julia.runtime import julia, run_julia
from support import LONG_STRESS, PREFIX, ROOT, machines, run, tracked_files

PACKAGE = ROOT / "bindings/julia"
WORKLOAD = f'using Papikit; include(raw"{PACKAGE}/test/workload.jl");'
SIMULATION_SETTINGS = ["--cpu-target=generic", "--threads=1", "--gcthreads=1"]


def test_own_tests():
    flags = ["--threads=2", "--gcthreads=2", "-O1", "--warn-overwrite=yes"]
    done = run_julia(*flags, PACKAGE / "test/runtests.jl", env=machines.libpapi_verdict())
    assert "WARNING" not in done.stderr
    assert re.search(r"^Papikit +\| +\d{3}", done.stdout, re.MULTILINE), done.stdout


def test_julia_sources_are_tidy():
    sources = tracked_files("*.jl")
    assert PACKAGE / "src/Papikit.jl" in sources
    untidy = [
        f"{path}:{number}"
        for path in sources
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if len(line) > 100 or line != line.rstrip() or "\t" in line
    ]
    assert untidy == []


def test_dev_exec_finds_the_package():
    done = run(ROOT / "dev", "exec", *julia(), "-e", "using Papikit; print(TOT_INS)")
    assert done.stdout == "TOT_INS"


def test_the_library_is_found_at_first_use():
    script = f"""
        using Papikit
        ENV["PAPIKIT_LIBRARY"] = "/nowhere/libpapikit.so.1"
        try Papikit.real_ns() catch failure; println(failure.msg) end
        ENV["PAPIKIT_LIBRARY"] = "libm.so.6"
        try Papikit.real_ns() catch failure; println(failure.msg) end
        ENV["PAPIKIT_LIBRARY"] = raw"{PREFIX}/lib/libpapikit.so.1"
        print(event_info("page-faults").name)"""
    output = run_julia("-e", script, env={"LD_LIBRARY_PATH": None}).stdout
    assert "cannot use /nowhere/libpapikit.so.1" in output and "set PAPIKIT_LIBRARY" in output
    assert "cannot use libm.so.6" in output
    assert output.endswith("PAGE_FAULTS")


def test_the_first_measurement_counts_no_loading_or_compiling():
    script = f"""{WORKLOAD}
        set = EventSet(PAGE_FAULTS)
        start_counters(set); touch_pages(1000); counts = stop_counters(set)
        print(counts[1])"""
    # The interpreter faults a little between these statements; the compiler would by hundreds.
    assert 1000 <= int(run_julia("-e", script).stdout) <= 1040


def test_profile_works_where_perf_events_are_denied():
    script = f"{WORKLOAD} print(@profile touch_pages(1000) warmup=1)"
    printed = run(*machines.seccomp(), *julia(), "-e", script).stdout
    assert re.search(r"PAGE_FAULTS\D+1,?00\d\b", printed) and "rusage" in printed


@pytest.mark.parametrize("route", ["PAPIKIT_OUTPUT", "stat"])
def test_regions_are_handed_over_at_exit(tmp_path, route):
    saved = tmp_path / "saved.json"
    script = f'{WORKLOAD} for _ in 1:3; @region "touch" touch_pages(1000) end'
    if route == "stat":
        run("papikit", "stat", "--json", saved, *julia(), "-e", script)
    else:
        run_julia("-e", f"{script}; exit()", env={"PAPIKIT_OUTPUT": saved})
    (region,) = json.loads(saved.read_text())["regions"]
    assert (region["name"], region["calls"]) == ("touch", 3)
    assert 3000 <= region["totals"]["PAGE_FAULTS"]["value"] <= 3030


def simulate(script, *flags):
    command = [*julia(*SIMULATION_SETTINGS), "-e", script]
    return run("papikit", "stat", "--simulate", *flags, *command, env={"OPENBLAS_NUM_THREADS": 1})


def test_simulate_in_the_repl_says_what_to_run():
    session = "using Papikit; try Papikit.simulate() catch error; showerror(stdout, error) end"
    printed = run_julia("-i", input=session, env=machines.NO_COUNTERS).stdout
    assert re.search(r"run `papikit stat -w --simulate julia .* -i`", printed), printed


@pytest.mark.long
def test_simulate_compiles_no_package_under_the_simulator(tmp_path):
    simulated = 'haskey(ENV, "VALGRIND_LIB")'
    for name in "Early", "Late", "Renamed":  # A constant keeps its value from precompiling.
        (tmp_path / f"{name}.jl").write_text(f"module {name} const WAS = {simulated} end")
    (tmp_path / "job.jl").write_text(
        'push!(LOAD_PATH, "."); Base.require(Main, :Early)\n'
        "using Papikit; Papikit.simulate()\n"
        "using Late: WAS; import Renamed as R\n"
        f"print({simulated} && !Base.require(Main, :Early).WAS && !WAS && !R.WAS)"
    )
    depots = f"{tmp_path}/depot:{os.environ.get('JULIA_DEPOT_PATH', '')}"
    env = {**machines.NO_COUNTERS, "JULIA_DEPOT_PATH": depots}
    assert run_julia("job.jl", cwd=tmp_path, env=env).stdout == "true"


def precompile_simulated():
    """Returns the statement that loads it."""
    load = f'push!(LOAD_PATH, raw"{ROOT}/tests/julia"); import Simulated'
    run_julia(*SIMULATION_SETTINGS, "-e", load)
    return load


def simulated_counts(load):
    source, *counts = simulate(f"{load}; Simulated.main()").stdout.split()
    assert source == "valgrind"
    return [int(count) for count in counts]


@pytest.mark.stress
@pytest.mark.long
def test_simulated_counts_repeat():
    """Julia is slow in the simulator, so only the long run compiles there, in two processes."""
    if LONG_STRESS:
        load = f'include(raw"{ROOT}/tests/julia/Simulated.jl")'
        counts = simulated_counts(load) + simulated_counts(load)
    else:
        counts = simulated_counts(precompile_simulated())
    print(counts)
    assert min(counts) > 1_000_000
    assert max(counts) <= 1.001 * min(counts)


@pytest.mark.long
def test_simulated_hotspots_are_exact_and_add_up():
    done = simulate(f"{precompile_simulated()}; Simulated.print_hotspots()", "-e", "TOT_INS")
    total, *lines = done.stdout.splitlines()
    functions = [line.rsplit(" ", 1) for line in lines]
    assert sum(int(count) for _, count in functions) == int(total)
    assert [name for name, _ in functions[:2]] == ["longer", "shorter"]
    (longer, rest), (shorter, other_rest) = (divmod(int(n), 5000) for _, n in functions[:2])
    assert (longer - shorter, rest, other_rest) == (200, 0, 0)
    assert 100 < shorter < 120


@pytest.mark.stress
def test_stress():
    script = ROOT / "tests/julia/stress.jl"
    run_julia("-O1", script, 1_000_000 if LONG_STRESS else 30_000, PREFIX / "lib/libpapikit.so.1")
