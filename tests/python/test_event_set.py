"""EventSet, and the buffers that it fills."""

import ctypes
from array import array
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from papikit import Event, EventSet, PapiError, Status


def status_of(call, *arguments):
    with pytest.raises(PapiError) as caught:
        call(*arguments)
    return caught.value.code


@pytest.fixture
def stopped(touch):
    with EventSet(["PAGE_FAULTS", "MAJOR_FAULTS"]) as events:
        events.start()
        touch(1000)
        events.stop()
        yield events


def test_start_read_reset_stop(touch):
    with EventSet([Event.PAGE_FAULTS]) as events:
        assert events.read() == (0,)
        events.start()
        touch(1000)
        (first,) = events.read()
        events.reset()
        touch(300)
        (second,) = events.stop()
        assert events.read() == (second,)
        assert events.result() == {"PAGE_FAULTS": second}
    assert 1000 <= first <= 1005
    assert 300 <= second <= 305


def test_editing():
    events = EventSet()
    assert not events
    events.add(Event.TASK_CLOCK)
    assert events.read() == (0,)
    events.add(["faults", "cs"])
    assert events.read() == (0, 0, 0)
    assert status_of(events.add, ["MINOR_FAULTS", "TOT_INZ"]) is Status.ENOEVNT
    events.remove("page-faults")
    assert list(events) == ["TASK_CLOCK", "CONTEXT_SWITCHES"]
    assert events.read() == (0, 0)
    assert "cs" in events
    assert "faults" not in events
    events.clear()
    assert events.read() == ()
    assert "PAGE_FAULTS" in EventSet(None)
    assert list(EventSet(name for name in ["faults"])) == ["PAGE_FAULTS"]


def test_a_closed_set_stays_closed():
    with EventSet("PAGE_FAULTS") as events:
        events.start()
    events.close()
    with EventSet("PAGE_FAULTS"):
        assert status_of(events.read) is Status.ENOEVST
    assert "ENOEVST" in repr(events)


def test_a_running_set_belongs_to_its_thread():
    with EventSet("PAGE_FAULTS") as events, ThreadPoolExecutor(1) as pool:
        events.start()
        assert pool.submit(status_of, events.read).result() is Status.ETHREAD
        assert status_of(events.start) is Status.EISRUN
        events.stop()
        assert status_of(events.stop) is Status.ENOTRUN


BUFFERS = {
    "array q": lambda: array("q", [7] * 3),
    "array l": lambda: array("l", [7] * 3),
    "array d": lambda: array("d", [7] * 3),
    "int64": lambda: np.full(3, 7, np.int64),
    "float64": lambda: np.full(3, 7, np.float64),
    "ctypes": lambda: (ctypes.c_int64 * 3)(7, 7, 7),
    "column": lambda: np.full((3, 5), 7.0)[:, 2],
    "reversed": lambda: np.full(3, 7)[::-1],
    "unaligned": lambda: np.frombuffer(
        bytearray(b"\0" + bytes(array("q", [7] * 3))), "q", offset=1
    ),
}


@pytest.mark.parametrize("make", BUFFERS.values(), ids=BUFFERS)
def test_buffers(stopped, make):
    faults, major = stopped.read()
    counts, sums = make(), make()
    stopped.read_into(counts)
    stopped.accum_into(sums)
    assert 1000 <= faults <= 1005
    assert list(counts) == [faults, major, 7]
    assert list(sums) == [faults + 7, major + 7, 7]


WRONG_BUFFERS = {
    "list": [0, 0],
    "none": None,
    "bytes": bytes(16),
    "bytearray": bytearray(16),
    "int32": np.zeros(4, np.int32),
    "uint64": np.zeros(2, np.uint64),
    "float32": array("f", [0] * 4),
    "complex64": np.zeros(2, np.complex64),
    "objects": np.zeros(2, object),
    "byte-swapped": np.zeros(2, np.dtype(np.int64).newbyteorder()),
    "read-only": memoryview(array("q", [0, 0])).toreadonly(),
    "broadcast": np.broadcast_to(np.int64(0), 2),
    "transposed": np.zeros((2, 3), np.int64).T,
}


@pytest.mark.parametrize("buffer", WRONG_BUFFERS.values(), ids=WRONG_BUFFERS)
def test_wrong_buffers_are_refused(stopped, buffer):
    for fill in (stopped.read_into, stopped.accum_into):
        with pytest.raises(TypeError, match="buffer"):
            fill(buffer)
    assert stopped.read()[0] >= 1000


@pytest.mark.parametrize("buffer", [array("q", [7]), array("d"), np.full(2, 7.0)[::2]], ids=repr)
def test_short_buffers_are_left_alone(stopped, buffer):
    assert status_of(stopped.read_into, buffer) is Status.EBUF
    assert status_of(stopped.accum_into, buffer) is Status.EBUF
    assert all(item == 7 for item in buffer)
    assert stopped.read()[0] >= 1000
