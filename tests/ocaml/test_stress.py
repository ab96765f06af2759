import mmap

import pytest

from support import LONG_STRESS, c_program, machines, run
from support.ocaml import TESTS, program

pytestmark = pytest.mark.stress
ECLOST = -5


def test_memory_and_descriptors_stay_flat():
    times = 1_000_000 if LONG_STRESS else 100_000
    output = run(program("stress", TESTS / "stress.ml"), times).stdout
    pages, descriptors, calls = map(int, output.split())
    assert calls == times
    assert descriptors == 0
    assert pages * mmap.PAGESIZE < 1 << 20


def test_sharing_a_process_with_libpapi_and_another_core():
    machines.need_libpapi()
    neighbour = c_program(TESTS / "neighbour.c", "-shared", "-fPIC", "-lpapikit", "-lpapi")
    rounds = 500 if LONG_STRESS else 5
    lines = run(program("sharing", TESTS / "sharing.ml"), neighbour, rounds).stdout.splitlines()
    assert len(lines) == 10 * rounds
    for label, number in map(str.split, lines):
        # Two scopes also count what the neighbour does besides touching pages.
        slack = 300 if label in ("around", "interrupted") else 10
        lost = label == "interrupted" and int(number) == ECLOST
        assert lost or 200 <= int(number) <= 200 + slack, label
