"""Programs that use libpapi's high-level calls, and the folders that they leave."""

import json
import shutil
from pathlib import Path

import pytest

from support import c_program, machines, run
from support.papi_examples import flags_for
from support.results import count, note_figures, thousands

FOLDER = Path("papi_hl_output")
FAULTS = {"PAPI_EVENTS": "perf::PAGE-FAULTS,perf::CONTEXT-SWITCHES"}


@pytest.fixture
def program():
    machines.need_libpapi()
    return c_program("tests/cli/programs/hl_regions.c", "-lpapi")


@pytest.fixture
def report(load):
    def read(path=FOLDER):
        run("papikit", "report", path, "--json", "report.json")
        return load("report.json")

    return read


def labels(node, event):
    return [node["totals"][event][key] for key in ("source", "quality")]


def test_a_folder_is_read_and_gated(program, report):
    run(program, env=FAULTS)
    FOLDER.rename("old")
    run(program, 2, env=FAULTS)
    result = report()
    solve, _ = result["regions"]
    (inner,) = solve["regions"]
    assert (inner["name"], inner["calls"], solve["calls"]) == ('a "b" \\n', 24, 2)
    assert thousands([result, solve, inner, *result["threads"]]) == [26, 26, 24, 13, 13]
    assert solve["totals"]["PAGE_FAULTS"]["self"] // 1000 == 2
    assert labels(solve, "PAGE_FAULTS") == ["papi", "exact"]
    assert count(solve, "CONTEXT_SWITCHES") is None, "libpapi's 0 is no count"
    (file,) = FOLDER.iterdir()
    assert report(file) == result
    assert ">solve<" in run("papikit", "report", FOLDER, "--html", "-").stdout

    for folder, threads in ("one", 1), ("two", 2):
        run(program, threads, env={"PAPI_EVENTS": "page-faults", "PAPI_OUTPUT_DIRECTORY": folder})
    one, two = Path("one") / FOLDER, Path("two") / FOLDER
    gate = "papikit", "compare", "--fail-over", "PAGE_FAULTS=10", one
    assert [run(*gate, new, check=False).returncode for new in (one, two)] == [0, 1]


def test_ranks_merge_and_a_missing_one_is_a_gap(program, report):
    for rank in 0, 2:
        run(program, env={**FAULTS, "PMI_RANK": rank, "PAPI_OUTPUT_DIRECTORY": rank})
        shutil.copytree(f"{rank}/{FOLDER}", FOLDER, dirs_exist_ok=True)
    first = FOLDER / "rank_000000.json"
    first.write_text(first.read_text() * 2)  # as after a second run within a second
    result = report()
    assert [rank["rank"] for rank in result["ranks"]] == [0, 2]
    assert (thousands([result]), [gap["what"] for gap in result["gaps"]]) == ([26], ["rank"])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"parent_region_id":"0"', '"parent_region_id":"99"', "parent"),
        ('"real_time_nsec":"', '"real_time_nsec":"x', "real_time_nsec"),
        ('"type":"delta"', '"type":"average"', "neither"),
        ("\n}\n", "\n", "truncated"),
    ],
)
def test_a_damaged_file_is_refused(program, old, new, cause):
    run(program, env=FAULTS)
    (file,) = FOLDER.iterdir()
    file.write_text(file.read_text().replace(old, new))
    done = run("papikit", "report", FOLDER, check=False)
    assert (done.returncode, cause in done.stderr, file.name in done.stderr) == (2, True, True)


def test_stat_takes_only_its_own_programs_regions(program, stat, report, tmp_path):
    env = {**machines.mapped_presets(tmp_path), "PAPI_EVENTS": "PAPI_TOT_INS"}
    stranger = f"for file in {FOLDER}/*; do cp $file {FOLDER}/rank_500000.json; done"
    result = stat("sh", "-c", f"{program}; {program}; {stranger}", env=env).result
    solve = result["regions"][0]
    assert (count(solve, "TOT_INS") // 1000, labels(solve, "TOT_INS")) == (26, ["papi", "exact"])
    assert note_figures(result, "papi-hl") == {"processes": 2}
    assert labels(report(), "TOT_INS") == ["papi", "estimated"], "the files alone cannot tell"
    assert "regions" not in stat("true").result


def test_simulated_counts_are_labelled_in_the_result_and_in_the_folder(stat, report):
    program = c_program("tests/cli/programs/hl_regions.c", "-lpapi")
    env = {"PAPI_EVENTS": "PAPI_FDV_INS", "OMPI_COMM_WORLD_RANK": None}
    result = stat("--simulate", "-e", "TOT_INS", program, env=env).result
    for found in result, report():
        divide = found["regions"][1]
        assert labels(divide, "FDV_INS") == ["valgrind", "simulated"]
        assert count(divide, "FDV_INS") == pytest.approx(5000, abs=10)
    assert report()["environment"]["simulator"] == result["environment"]["simulator"]
    (file,) = FOLDER.iterdir()
    assert json.loads("{" + file.read_text().rpartition("},")[2])["papikit_simulator"]


@pytest.fixture(params=["native", "simulated"])
def calls_of_solve(request, program, stat):
    """Runs a script, in which $0 is the program."""
    flags = ["--simulate", "-e", "TOT_INS"] * (request.param == "simulated")

    def calls(script, **env):
        result = stat(*flags, "sh", "-c", script, program, env={**FAULTS, **env}).result
        return result["regions"][0]["calls"]

    return calls


def test_calls_from_before_a_fork_count_once(calls_of_solve, report):
    assert calls_of_solve("$0 idlers") == 1
    result = report()
    assert [region["calls"] for region in result["regions"]] == [1, 1]
    assert note_figures(result, "papi-hl") == {"processes": 3}


def test_a_folder_gives_the_last_simulated_run(program, stat, report):
    for folder, argument in ("first", 1), ("second", "workers"):
        env = {**FAULTS, "PAPI_OUTPUT_DIRECTORY": folder}
        stat("--simulate", "-e", "TOT_INS", program, argument, env=env)
        for written in Path(folder).iterdir():
            shutil.copytree(written, FOLDER, dirs_exist_ok=True)  # as within one second
    result = report()
    assert (result["regions"][0]["calls"], result.get("gaps", [])) == (3, [])


def test_a_folder_with_part_of_a_simulated_run_has_a_gap(program, stat, report):
    script = f"{program}; {program}; sleep 2; {program}"
    result = stat("--simulate", "-e", "TOT_INS", "sh", "-c", script, env=FAULTS).result
    assert result["regions"][0]["calls"] == 3
    assert [(gap["what"], gap["count"]) for gap in report()["gaps"]] == [("process", 2)]
    gate = "papikit", "compare", "--fail-over", "PAGE_FAULTS=10", FOLDER, FOLDER
    assert run(*gate, check=False).returncode == 2


def test_processes_that_share_a_rank_all_count(calls_of_solve):
    assert calls_of_solve("$0 workers", SLURM_PROCID=0) == 3


@pytest.mark.parametrize("libpapi", ["installed", "newer"])
def test_a_simulated_program_is_followed_to_any_folder(stat, report, libpapi):
    """The counting clock gives both runs the same times, as a fork would."""
    source, flags = "tests/cli/programs/hl_regions.c", flags_for(libpapi)
    program = c_program(source, *flags, "-lpapi", name=f"hl_regions-{libpapi}")
    script = f"mkdir inner; cd inner; export PAPI_OUTPUT_DIRECTORY=../out; {program}; {program}"
    command = "--simulate", "--clock", "TOT_INS", "-e", "TOT_INS", "sh", "-c", script
    result = stat(*command, env={"PAPI_EVENTS": "PAPI_FDV_INS"}).result
    assert count(result["regions"][1], "FDV_INS") == pytest.approx(10_000, abs=20)
    for folder in Path("out").iterdir():
        assert labels(report(folder), "FDV_INS") == ["valgrind", "simulated"]


def test_simulated_files_that_were_moved_are_noted(program, stat):
    script = f"{program}; mv {FOLDER} kept"
    result = stat("--simulate", "-e", "TOT_INS", "sh", "-c", script, env=FAULTS).result
    assert note_figures(result, "papi-hl-left-out") == {"files": 1}
