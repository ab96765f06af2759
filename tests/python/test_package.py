"""The package as a whole: its import, its names, the machine, the demo and the manual."""

import json
import re
import sys

import pytest

import papikit
from papikit import Event, Status
from support import ROOT, baselines, guides, machines, run


def test_importing_opens_nothing_and_counting_loads_nothing_slow():
    code = """if True:
        import os, sys
        modules, descriptors = set(sys.modules), os.listdir("/proc/self/fd")
        import papikit
        assert os.listdir("/proc/self/fd") == descriptors
        with papikit.counters(["PAGE_FAULTS"]) as c, papikit.region("r"):
            pass
        c["PAGE_FAULTS"], str(c)
        print(*(m for m in set(sys.modules) - modules if not m.startswith(("papikit", "swig"))))
    """
    assert run(sys.executable, "-S", "-W", "error", "-c", code).stdout.split() == ["__future__"]


def test_every_public_name_is_there():
    assert all(hasattr(papikit, name) for name in papikit.__all__)
    assert not hasattr(papikit, "nonsense")
    assert f'version = "{papikit.__version__}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("make", [papikit.counters, papikit.EventSet, papikit.region])
def test_swig_does_not_show(make):
    thing = make("PAGE_FAULTS")
    for name in ("this", "thisown", "own", "disown", "acquire", "append", "next"):
        assert not hasattr(thing, name)
    with pytest.raises(TypeError):
        int(thing)


def test_events_lists_exactly_what_counts():
    listed = papikit.events()
    assert "PAGE_FAULTS" in listed
    assert (Event.TOT_INS in listed) == machines.has_pmu()
    for event in set(Event) - set(listed):
        with pytest.raises(papikit.PapiError) as caught:
            papikit.counters([event])
        assert caught.value.code is papikit.describe(event).status


def test_events_and_statuses_know_themselves():
    assert (str(Event.PAGE_FAULTS), int(Event.PAGE_FAULTS)) == ("PAGE_FAULTS", 1003)
    assert Event("PAGE_FAULTS").description == papikit.describe("faults").description != ""
    assert (Status(-7).name, Status.ENOEVNT.description) == ("ENOEVNT", "No event has this name")


def test_the_machine_agrees_with_the_commands():
    fresh = run(sys.executable, "-c", "import papikit; print(papikit.doctor())")
    assert fresh.stdout == run("papikit", "doctor").stdout
    assert isinstance(json.loads(papikit.doctor("json")), dict)
    assert papikit.machine().paranoid == machines.paranoid()
    assert "perf_event" in [component.name for component in papikit.components()]
    if machines.libpapi_counts():
        assert any("PAGE-FAULTS" in name for name in papikit.native_events())
    with pytest.raises(papikit.PapiError, match="perf_event"):
        papikit.native_events("nonsense")


@pytest.mark.parametrize(
    "machine",
    [
        "seccomp",
        *(pytest.param(m, marks=pytest.mark.long) for m in ("as it is", "non-root", "unknown CPU")),
    ],
)
def test_the_demo(machine):
    prefix = {"non-root": machines.unprivileged, "seccomp": machines.seccomp}.get(machine, list)()
    env = machines.unknown_cpu() if machine == "unknown CPU" else {}
    shown = run(*prefix, sys.executable, ROOT / "examples/python/demo.py", env=env).stdout
    assert shown.count("found 17,984 primes") == 2
    for event in "TOT_INS", "TOT_CYC", "L1_LDM":
        assert re.search(rf"^{event} .* -\d+\.\d+%", shown, re.MULTILINE), shown


def test_the_guides_first_example():
    first = guides.blocks("python", "python")[0]
    printed = run(*machines.seccomp(), sys.executable, "-c", first).stdout
    guides.assert_begins_as_shown("python", printed)


@pytest.mark.parametrize("simulated", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_guides_program(simulated, tmp_path):
    script = "\n".join(guides.blocks("python", "python"))
    if not simulated:
        script = script.replace("papikit.simulate()", "").replace("TOT_INS", "TASK_CLOCK")
        script = re.sub("TOT_CYC|BR_INS", "PAGE_FAULTS", script)
        if not machines.perf_counts("task-clock:u"):
            pytest.skip("the hotspots example needs perf_event_open, which this machine denies")
    printed = run(sys.executable, "-W", "error", "-c", script, cwd=tmp_path).stdout
    assert re.search(r"(?s)\d%.* request +1 .* sort +1 .*genexpr", printed), printed
    assert papikit.load(tmp_path / "after.json").runs == 5


@pytest.mark.long
def test_the_guides_baseline(tmp_path):
    recipe = baselines.recipe("python")
    [code], [command] = recipe["python"], recipe["sh"]

    def check(size):
        (tmp_path / "test_cost.py").write_text(code.replace("2000", size))
        return run("sh", "-c", command, cwd=tmp_path, env=baselines.ON_A_DESK, check=False)

    first, grown = check("2000"), check("2100")
    assert (first.returncode, grown.returncode) == (0, 1), first.stderr
    assert "sort grew past its limit" in grown.stderr


@pytest.mark.long
def test_simulated_counts_repeat():
    code = """if True:
        import papikit
        with papikit.counters(["TOT_INS"]) as c:
            words = {str(n): n for n in range(10_000)}
        nothing = papikit.profile(lambda: None, ["TOT_INS"], warmup=1)
        print(c["TOT_INS"], nothing["TOT_INS"], c)
    """
    command = "papikit", "stat", "--simulate", sys.executable, "-S", "-c", code
    first, second = (run(*command, env={"PYTHONHASHSEED": 0}).stdout.split() for _ in range(2))
    assert {"valgrind", "simulated"} <= set(first)
    assert int(first[0]) > 1_000_000
    assert int(first[0]) == pytest.approx(int(second[0]), rel=0.001)
    assert abs(int(first[1])) < 100, "the cost of calling was not subtracted"
