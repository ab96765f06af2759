import ctypes
import sys
import textwrap
from functools import partial

import pytest

import papikit
from support import run, workload_library

PRELUDE = """\
import ctypes, os, sys
import papikit
work = ctypes.CDLL({library!r}).workload_run
work.argtypes = ctypes.c_char_p, ctypes.c_int64
work(b"touch", 1)
"""


@pytest.fixture(scope="session")
def work():
    """workload_run of tests/support/workload.h."""
    function = ctypes.CDLL(str(workload_library())).workload_run
    function.argtypes = ctypes.c_char_p, ctypes.c_int64
    function.restype = ctypes.c_int64
    return function


@pytest.fixture
def touch(work):
    """touch(n) takes n page faults."""
    touch = partial(work, b"touch")
    touch(1)
    return touch


@pytest.fixture
def fresh_regions():
    """Regions start empty and count page faults."""
    papikit.configure_regions(["PAGE_FAULTS"])
    yield
    papikit.configure_regions()


@pytest.fixture
def program(tmp_path):
    """Run code in a new interpreter, where papikit and `work` are ready, behind a `prefix`."""

    def program(code, *prefix, **options):
        path = tmp_path / "program.py"
        path.write_text(PRELUDE.format(library=str(workload_library())) + textwrap.dedent(code))
        return run(*prefix, sys.executable, path, cwd=tmp_path, **options)

    return program
