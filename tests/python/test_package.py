"""The package as a whole: its import, its names, the machine, the demo and the manual."""

import inspect
import json
import re
import sys

import pytest

import papikit
from papikit import Event, Status
from support import ROOT, machines, run

MANUAL = (ROOT / "docs/guides/python.md").read_text()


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


def test_every_public_name_is_there_and_documented():
    for name in papikit.__all__:
        thing = getattr(papikit, name)
        members = vars(thing) if inspect.isclass(thing) else {}
        assert thing.__doc__, name
        assert re.search(rf"\b{name}\b", MANUAL), f"{name} is not in the manual"
        for member, value in members.items():
            if member[0] != "_" and (callable(value) or isinstance(value, property)):
                assert value.__doc__, f"{name}.{member}"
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


def test_the_manuals_examples_run(tmp_path):
    examples = re.findall(r"^```python\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
    first = examples.pop(0)
    assert int(run(sys.executable, "-c", first).stdout.split()[0]) > 1_000_000
    tests = [example for example in examples if "def test_" in example]
    native = [first[: first.index("papikit.simulate()")], *examples]
    script = "\n".join(example for example in native if example not in tests)
    if not machines.perf_counts("task-clock:u"):
        pytest.skip("the hotspots example needs perf_event_open, which this machine denies")
    assert "PAGE_FAULTS" in run(sys.executable, "-W", "error", "-c", script, cwd=tmp_path).stdout
    (tmp_path / "test_manual.py").write_text("\n".join(tests))
    assert "1 passed" in run(sys.executable, "-m", "pytest", cwd=tmp_path).stdout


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
