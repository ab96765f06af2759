"""What the simulator counts."""

import json
import platform
import re
from pathlib import Path

import pytest

from support import ROOT, c_program, cachegrind, machines, run, workload_library
from support.results import count, document, note_kinds, value

IS_X86 = platform.machine() == "x86_64"
FUSED = ["-O3", "-ffp-contract=fast", *["-mavx2", "-mfma"] * IS_X86]


@pytest.fixture
def inside():
    return c_program("tests/cli/programs/simulated.c", "-lpapikit")


def test_sets_samplers_and_regions_inside(stat, inside):
    first, second = (stat("--simulate", inside, "sets") for _ in range(2))
    assert first.stdout == second.stdout
    assert 100000 <= count(first.result["regions"][0], "TOT_INS") <= 101000
    assert count(first.result, "TOT_INS") > 3 * 6000000
    assert first.result["complete"]


@pytest.mark.parametrize(
    "job",
    [
        "instructions",
        "forward-branches",
        "reads",
        "scopes",
        "late-models",
        "lose-a-child",
        "resume",
    ],
)
def test_known_counts_inside(stat, inside, job):
    stat("--simulate", "-e", "TOT_INS", inside, job)


@pytest.mark.skipif(not IS_X86, reason="only x86 programs have these habits")
@pytest.mark.parametrize(
    ("job", "note"),
    [
        ("rewrite", None),
        ("flags", None),
        ("divide", "handled-faults"),
        ("round", "rounding-mode"),
        ("flush", "float-controls"),
        ("x87", "long-double"),
    ],
)
def test_a_program_runs_as_it_does_natively_or_a_note_says_so(stat, job, note):
    program = c_program("tests/cli/programs/x86_habits.c", "-lm", "-lpapikit")
    run(program, job)
    result = stat("--simulate", "-e", "TOT_INS", program, job).result
    assert note_kinds(result) == [note] * bool(note)


@pytest.mark.skipif(not IS_X86, reason="only x86 has the rep prefix")
def test_the_count_of_a_copy_grows_with_its_size(stat):
    program = c_program("tests/cli/programs/x86_habits.c", "-lm", "-lpapikit")
    result = stat("--simulate", "--hotspots", "-e", "TOT_INS", program, "copy").result
    assert sum(each["self_count"] for each in result["functions"]) == count(result, "TOT_INS")


@pytest.mark.parametrize(
    ("who", "scopes_without_it", "words"),
    [
        ("self", [], ""),
        ("new-thread", ["thread"], "other threads .* the scope process"),
        ("old-thread", ["thread", "children"], "other threads .* the scope process"),
        ("new-process", ["thread"], "child processes .* the scope process"),
        ("old-process", ["thread", "children", "process"], "child processes .* with descendants"),
    ],
)
def test_work_that_a_scope_leaves_out_is_noted(stat, who, scopes_without_it, words):
    program = c_program("tests/cli/programs/left_out.c", "-lpapikit")
    ways = "thread", "children", "process", "descendants", "region", "check"
    env = {"CI": None, "PAPIKIT_ALLOW_INCONCLUSIVE": 1}
    done = stat("--simulate", "-e", "TOT_INS", program, who, *ways, env=env)
    notes = dict(re.findall(r"\[(\w+)\]\n([^[]*)", done.stdout))
    loops = {way: 3 for way in scopes_without_it} | ({"region": 1} if words else {})
    found = {way: re.search(r"ran (\S+) million", note) for way, note in notes.items() if note}
    millions = {way: float(each[1]) for way, each in found.items()}
    assert millions == pytest.approx(loops, rel=0.05)
    assert all(re.fullmatch(words, notes[way].strip()) for way in scopes_without_it)
    # A check counts its process. The first saves, and the second cannot plainly pass.
    told = re.findall(r"is (saved|checked only in part).*\nnote: .* not counted: use", done.stderr)
    assert told == (["saved", "checked only in part"] if "process" in scopes_without_it else [])


def test_sets_and_regions_count_descendants(stat, inside):
    result = stat("--simulate", "-e", "TOT_INS", inside, "descendants").result
    assert 20000000 < count(result["regions"][0], "TOT_INS") < 24000000
    assert count(result, "TOT_INS") // 10000000 == 5


def test_two_copies_of_the_core_read_the_same_thread(stat):
    work = f"""
import ctypes, papikit
library = ctypes.CDLL("libpapikit.so.1")
loop = ctypes.CDLL("{workload_library()}").workload_run
handle, counted = ctypes.c_uint64(), ctypes.c_int64()
assert library.papikit_set_open(b"TOT_INS", None, ctypes.byref(handle)) == 0
with papikit.counters("TOT_INS") as outer:
    assert library.papikit_set_start(handle) == 0
    loop(b"loop", ctypes.c_int64(5000000))
    assert library.papikit_set_stop(handle, ctypes.byref(counted), ctypes.c_uint64(1)) == 0
assert 10000000 < counted.value < outer["TOT_INS"] < 10200000
print(outer.environment["simulator"])
"""
    done = stat("--simulate", "-e", "TOT_INS", "python3", "-S", "-c", work)
    assert done.stdout.strip() == done.result["environment"]["simulator"]


def test_whole_program_totals_need_no_permission(stat, subject):
    def instructions(n):
        done = stat("--simulate", "-e", "TOT_INS", subject, "loop", n, prefix=machines.seccomp())
        entry = done.result["totals"]["TOT_INS"]
        assert (entry["source"], entry["quality"]) == ("valgrind", "simulated")
        return entry["value"]

    assert instructions(3000000) - instructions(1000000) == 4000000


def test_repeated_runs_are_counted_apart(stat, subject):
    done = stat("--simulate", "--repeat", 2, subject, "loop", 5000000)
    first, second = done.result["totals"]["TOT_INS"]["samples"]
    assert 10000000 < first == second < 10500000


@pytest.mark.parametrize(
    ("name", "flags", "number"),
    [
        ("scalar", ["-fno-tree-vectorize", "-ffp-contract=off"], "double"),
        ("vector", ["-O3", "-ffp-contract=off"], "double"),
        ("fused", FUSED, "double"),
        ("single", FUSED, "float"),
    ],
)
def test_a_matrix_product_is_sixteen_million_operations(stat, name, flags, number):
    if "-mfma" in flags and not {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("/proc/cpuinfo lists no AVX2 with FMA")
    source = "tests/cli/programs/matrix_product.c"
    program = c_program(source, *flags, f"-DNUMBER={number}", name=f"matrix-{name}")
    done = stat("--simulate", "-e", "FP_OPS,DP_OPS,SP_OPS,VEC_INS,FMA_INS,LD_INS,SR_INS", program)
    counts = {event: entry["value"] for event, entry in done.result["totals"].items()}
    doubles = 16000000 if number == "double" else 0
    assert [counts["FP_OPS"], counts["DP_OPS"]] == [16000000, doubles]
    assert counts["SP_OPS"] == 16000000 - doubles
    assert (counts["VEC_INS"] > 0, counts["FMA_INS"] > 0) == (name != "scalar", flags == FUSED)
    intensity = 16000000 / (counts["LD_INS"] + counts["SR_INS"])
    shown = re.search(r"FP_OPS .* ([\d.]+) ops per load and store", done.stderr)
    assert float(shown[1]) == pytest.approx(intensity, rel=0.01)


def test_counts_agree_with_cachegrinds(stat):
    """gzip is C that we did not write. Its start differs, by what cachegrind preloads."""
    sources = sorted(ROOT.glob("core/*/*.c"))
    Path("text").write_bytes(b"".join(path.read_bytes() for path in sources))
    program = "gzip", "-9", "--keep", "--force", "text"
    theirs = cachegrind.counts(*program, env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-ERMS"})
    names = {"TOT_INS": "Ir", "LD_INS": "Dr", "L1_ICM": "I1mr", "L1_LDM": "D1mr", "L1_STM": "D1mw"}
    events = ",".join([*names, "L3_TCM", "BR_MSP"])
    ours = stat("--simulate", "-e", events, *program).result
    assert count(ours, "TOT_INS") == pytest.approx(theirs["Ir"], rel=0.0001)
    for event, name in names.items():
        tolerance = 0.03 if "L1" in event else 0.01  # The two put the stack in different places.
        assert count(ours, event) == pytest.approx(theirs[name], rel=tolerance, abs=100), event
    last_level = theirs["ILmr"] + theirs["DLmr"] + theirs["DLmw"]
    assert count(ours, "L3_TCM") == pytest.approx(last_level, rel=0.01, abs=300)
    assert 0.5 < count(ours, "BR_MSP") / (theirs["Bcm"] + theirs["Bim"]) < 1.05  # a longer history


def test_a_baseline_of_callgrinds_is_refused(stat):
    instructions = count(stat("--simulate", "-e", "TOT_INS", "true").result, "TOT_INS")
    old = document({"TOT_INS": value(instructions, "valgrind", quality="simulated")})
    Path("old.json").write_text(json.dumps(old))

    def said(*files):
        return run("papikit", "compare", *files, "--fail-over", "TOT_INS=1", check=False).stderr

    assert "was callgrind (papikit 1.0), and is papikit model" in said("old.json", "stat.json")
    assert "and is callgrind (papikit 1.0)" in said("stat.json", "old.json")
    assert "simulator" not in said("stat.json", "stat.json") + said("old.json", "old.json")


def test_what_is_not_modelled_is_refused():
    snoops = run("papikit", "stat", "--simulate", "-e", "CA_SNP", "true", check=False)
    assert (snoops.returncode, "models only" in snoops.stderr) == (2, True)
    assert run("papikit", "stat", "--simulate", "no-such-command", check=False).returncode == 127
