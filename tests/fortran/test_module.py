"""The Fortran module, beyond the conformance scenarios."""

import ctypes
import json
import os
import re

import pytest

from fortran.compiling import STRICT, module, module_source, program
from support import (
    ROOT,
    baselines,
    c_program,
    guides,
    machines,
    run,
    tracked_files,
    workload_library,
)
from support.mpi import LAUNCHERS
from support.results import count

PR_SET_THP_DISABLE = 41
SCENES = [ROOT / f"tests/fortran/programs/{name}.f90" for name in ("support", "scenes")]


def scene(name, folder, **options):
    scenes = program("scenes", SCENES, "-fopenmp", workload_library())
    return run(scenes, name, cwd=folder, timeout=60, **options)


@pytest.mark.parametrize("name", ["names", "failures", "threads"])
def test_scene(name, tmp_path):
    assert scene(name, tmp_path).stdout == "done\n"


def test_a_region_with_a_bad_name_is_in_the_notes(tmp_path):
    notes = scene("bad-names", tmp_path).stdout
    for note in ("holds a NUL", "over 1024 bytes", "with no name", '"never begun" ended'):
        assert note in notes


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("misspelt", "did you mean PAGE_FAULTS?"),
        ("errmsg-alone", "handle is zero"),
        ("inside-print", "the result is empty"),
    ],
)
def test_a_failure_without_stat_stops_the_program(name, message, tmp_path):
    done = scene(name, tmp_path, check=False)
    assert done.returncode == 1
    assert re.search(f"ERROR STOP papikit: .*{re.escape(message)}", done.stderr)
    assert "done" not in done.stdout


def test_reports(tmp_path):
    printed = scene("results", tmp_path).stdout
    assert re.search(r"PAGE_FAULTS +20\d ", printed)
    assert "+100.00%" in printed
    assert f"version {run('papiex-config', '--version').stdout}" in printed
    assert re.search(r",PAGE_FAULTS,20\d,", (tmp_path / "sum.csv").read_text())
    assert "| PAGE_FAULTS |" in (tmp_path / "change.md").read_text().replace("\\", "")
    assert scene("doctor", tmp_path).stdout == run("papikit", "doctor").stdout + "done\n"


def test_it_adds_few_instructions_even_to_a_first_count():
    def simulated(path):
        return map(int, run("papikit", "stat", "--simulate", path).stdout.split())

    c_set, c_region = simulated(c_program("tests/fortran/programs/empty.c", "-lpapikit"))
    lazy = program("empty", ["tests/fortran/programs/empty.f90"], "-Wl,-z,lazy")
    first_set, first_region, later_set, later_region, profiled = simulated(lazy)
    # Looking up one symbol takes the loader over 500.
    assert 0 < max(first_set, later_set) - c_set < 100
    assert 0 < max(first_region, later_region) - c_region < 250
    assert profiled < 5


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_example_on_mpi_and_openmp(launcher, tmp_path):
    heat = program(
        f"heat-{launcher}",
        ["examples/fortran/heat.f90"],
        "-fopenmp",
        compiler=f"mpifort.{launcher}",
    )
    done = run(
        *(
            *LAUNCHERS[launcher],
            "-np",
            2,
            "papikit",
            "stat",
            "--per-thread",
            "--json",
            "run.json",
            heat,
        ),
        cwd=tmp_path,
        env={"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive"},
        preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0),
        timeout=120,
    )
    pages = 2 * 8 * 2**20 // os.sysconf("SC_PAGESIZE")
    printed = dict(re.findall(r"rank (\d) filled its cells with (\d+)", done.stdout))
    assert sorted(printed) == ["0", "1"]
    assert all(abs(int(faults) - pages) <= 10 for faults in printed.values()), printed

    job = json.loads(run("papikit", "report", tmp_path, "--json", "-").stdout)
    regions = {region["name"]: region for region in job["regions"]}
    calls = {name: region["calls"] for name, region in regions.items()}
    assert calls == {"fill": 4, "exchange": 20, "relax": 40}
    assert count(regions["fill"]) == sum(map(int, printed.values()))
    assert count(regions["relax"]) <= 10
    shares = [
        count(region)
        for thread in job["threads"]
        for region in thread.get("regions", [])
        if region["name"] == "fill"
    ]
    assert len(shares) == 4
    assert all(abs(share - pages // 2) <= 8 for share in shares), shares


def test_the_guides_program(tmp_path):
    (tmp_path / "app.f90").write_text(guides.joined("fortran", "fortran", "end program\n"))
    (build,) = guides.blocks("fortran", "sh")
    run("sh", "-ec", build, cwd=tmp_path)
    printed = run(*machines.seccomp(), "./a.out", cwd=tmp_path).stdout
    guides.assert_begins_as_shown("fortran", printed)
    assert re.search(r"(?s)median: [1-9]\d{3,}\n.* sweep +1 .*relax", printed), printed
    assert "_dl_fixup" not in printed, "the loader bound a function inside the profile"


def test_the_guides_baseline_fails_only_with_more_work(tmp_path):
    recipe = baselines.recipe("fortran")
    [code], [commands] = recipe["fortran"], recipe["sh"]
    check, accept = commands.splitlines()
    code = guides.blocks("fortran", "fortran")[0].partition("program app")[0] + code

    def build(text):
        (tmp_path / "cost.f90").write_text(text)
        linked = f"-I{module()}", module() / "papikit.o", "-lpapikit"
        run("gfortran", *STRICT, "cost.f90", *linked, "-o", "cost", cwd=tmp_path)

    def shell(command):
        return run("sh", "-c", command, cwd=tmp_path, env=baselines.ON_A_DESK, check=False)

    build(code)
    assert shell(check).returncode == 0
    [saved] = (tmp_path / "baselines").iterdir()
    before = count(json.loads(saved.read_text()), "TOT_INS")
    assert 2000 < before < 100 * 2000
    assert shell(check).returncode == 0

    larger = code.replace("2000", "2100")
    build(larger)
    failed = shell(check)
    assert failed.returncode == 1
    assert failed.stderr.count("grew past its limit") == 1, failed.stderr

    options = 'relax, "TOT_INS", "TOT_INS=10", "baselines  ", .false.)'
    build(larger.replace('"relax", relax)', f'"relax", {options}'))
    assert shell(check).returncode == 0

    assert shell(accept).returncode == 0
    after = count(json.loads(saved.read_text()), "TOT_INS")
    assert after / before == pytest.approx(1.05, abs=0.002)


def test_it_is_reentrant_under_a_projects_own_flags(tmp_path):
    """-fno-automatic makes every local variable static, unless its procedure is recursive."""
    flags = "-fno-automatic", "-fdefault-integer-8", "-fdefault-real-8", "-fcheck=all"
    run("gfortran", *STRICT, *flags, "-Wimplicit-procedure", "-c", module_source(), cwd=tmp_path)
    for compiled in (tmp_path, module()):
        writable = re.findall(r" [bBdD] (\S+)", run("nm", compiled / "papikit.o").stdout)
        constant = re.compile(r"_MOD___(vtab|def_init)_|^papikit_bound_")
        assert writable
        assert [name for name in writable if not constant.search(name)] == []
    linked = "papikit.o", "-lpapikit", workload_library()
    run("gfortran", "-fopenmp", "-fdefault-integer-8", *SCENES, *linked, cwd=tmp_path)
    for name in ("names", "failures", "results", "threads"):
        assert run("./a.out", name, cwd=tmp_path).stdout.endswith("done\n")


def test_the_layout_of_the_sources():
    for path in tracked_files("*.f90"):
        for line in path.read_text().splitlines():
            assert len(line) <= 100 and "\t" not in line and line == line.rstrip(), (path, line)
