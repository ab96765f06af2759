"""The rigs that stand in for other machines do what the other tests assume."""

import pytest

from conformance import driver
from support import cores, first_on_library_path, libpfm, machines

COUNTS_THROUGH_LIBPAPI = """
    work touch 1 => ok *
    open s PAGE_FAULTS
    origin s 0 => ok papi user exact
    start s
    work touch 1000 => ok *
    stop s => ok 1000+
"""


@pytest.mark.parametrize("newer", [False, True], ids=["Debian's", "conda-forge's"])
def test_a_hidden_cpu_is_unknown_to_libpapi(newer):
    libpapi = cores.newer_libpapi() if newer else None
    machines.need_libpapi(libpapi)
    hidden = machines.cpu_component(libpapi, **machines.unknown_cpu(libpapi))
    assert hidden.pmus == []
    assert "no default PMU" in hidden.disabled_reason


def test_debians_libpapi_counts_on_the_newer_libpfm(tmp_path):
    machines.need_libpapi(cores.newer_libpapi())
    env = first_on_library_path(libpfm.newer())
    driver.check(COUNTS_THROUGH_LIBPAPI, driver.adapter("c").command(), 0, tmp_path, env)


def test_the_shim_makes_libpapi_count_on_a_cpu_that_no_libpfm_knows(tmp_path):
    machines.need_libpapi()
    hidden = machines.unknown_cpu()["LIBPFM_DISABLED_PMUS"].split(",")
    env = {
        **first_on_library_path(libpfm.shim()),
        "LIBPFM_DISABLED_PMUS": ",".join(name for name in hidden if name != "perf_raw"),
    }
    assert machines.cpu_component(**env).pmus == ["perf_raw"]
    driver.check(COUNTS_THROUGH_LIBPAPI, driver.adapter("c").command(), 0, tmp_path, env)
