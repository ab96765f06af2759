"""Many measurements, and sharing the process."""

import json

import pytest

from support import LONG_STRESS, PREFIX, machines

pytestmark = pytest.mark.stress

STEPS = {
    "scopes and regions": (
        1_000_000 if LONG_STRESS else 50_000,
        """
        with papikit.counters(["TASK_CLOCK", "PAGE_FAULTS"]) as c, papikit.region("step"):
            c["PAGE_FAULTS"]
        """,
    ),
    "results and errors": (
        50_000 if LONG_STRESS else 2_000,
        """
        with papikit.EventSet(["TASK_CLOCK" + " " * 300]) as events, papikit.region("step"):
            events.start()
            events.read()
            saved = papikit.loads(events.result().format("json"))
            saved.metrics, saved.statistics("TASK_CLOCK"), saved.get("TOT_INZ")
            papikit.compare(saved, saved).changes
            papikit.regions().rows()
        """,
    ),
}


@pytest.mark.parametrize(("times", "step"), STEPS.values(), ids=STEPS)
def test_memory_and_descriptors_stay_flat(program, times, step):
    done = program(f"""
    import json

    def step():{step}

    def usage_after(times):
        for _ in range(times):
            step()
        with open("/proc/self/statm") as statm:
            resident, from_files = map(int, statm.read().split()[1:3])
        return (resident - from_files) * os.sysconf("SC_PAGESIZE"), len(os.listdir("/proc/self/fd"))

    print(json.dumps([usage_after(1000), usage_after({times})]))
    assert papikit.regions().regions["step"].calls == 1000 + {times}
    """)
    (memory, descriptors), (later_memory, later_descriptors) = json.loads(done.stdout)
    assert later_memory - memory < 128 * 1024
    assert later_descriptors == descriptors


COUNT = """
    def count():
        work(b"touch", 1)
        with papikit.counters("PAGE_FAULTS") as c:
            work(b"touch", 1000)
        assert 1000 <= c["PAGE_FAULTS"] <= 1005, c
"""


def test_beside_another_copy_of_the_core(program):
    done = program(f"""{COUNT}
    core = ctypes.CDLL("{PREFIX}/lib/libpapikit.so.1", ctypes.RTLD_GLOBAL)
    theirs, faults = ctypes.c_uint64(), (ctypes.c_int64 * 1)()
    assert core.papikit_set_open(b"PAGE_FAULTS", None, ctypes.byref(theirs)) == 0
    for _ in range({500 if LONG_STRESS else 5}):
        count()
        assert core.papikit_set_start(theirs) == 0
        count()
        assert core.papikit_set_stop(theirs, faults, 1) == 0
        print(faults[0])
    """)
    assert {1000 <= int(line) < 1100 for line in done.stdout.split()} == {True}


def test_beside_raw_libpapi_and_its_shutdown(program):
    machines.need_libpapi()
    done = program(f"""{COUNT}
    major, minor = map(int, papikit.machine().libpapi_version.split(".")[:2])
    version = major << 24 | minor << 16
    papi = ctypes.CDLL(papikit._native.__file__)  # finds the libpapi that it links
    for _ in range({200 if LONG_STRESS else 3}):
        count()
        # With this on, libpapi by itself crashes in an init that follows a shutdown.
        papi.PAPI_disable_component_by_name(b"perf_event_uncore")
        assert papi.PAPI_library_init(version) == version
        theirs, faults = ctypes.c_int(-1), (ctypes.c_int64 * 1)()
        assert papi.PAPI_create_eventset(ctypes.byref(theirs)) == 0
        assert papi.PAPI_add_named_event(theirs, b"perf::PAGE-FAULTS") == 0
        assert papi.PAPI_start(theirs) == 0
        count()
        assert papi.PAPI_stop(theirs, faults) == 0
        print(faults[0])
        papi.PAPI_shutdown()
    count()
    """)
    assert {1000 <= int(line) < 1100 for line in done.stdout.split()} == {True}
