"""The records inside a result."""

from __future__ import annotations

from typing import NamedTuple

from . import _native
from ._result import float_or_none


class Hotspot(NamedTuple):
    """A native function ("?" if it has no symbol), its file, and its samples and their share."""

    function: str
    module: str
    samples: int
    share: float


class Statistics(int):
    """An event's count over repeated runs. As an int it is the median, rounded."""

    values: tuple[int, ...]
    """Each run's count, in order."""
    min: int
    max: int
    median: float
    mean: float
    stddev: float | None
    """The sample standard deviation; None for a single run."""

    def __repr__(self) -> str:
        return (
            f"Statistics(runs={len(self.values)}, min={self.min}, median={self.median}, "
            f"mean={self.mean}, max={self.max}, stddev={self.stddev})"
        )

    def __str__(self) -> str:
        return int.__repr__(self)


def statistics_of(result: _native.result, index: int) -> Statistics | None:
    found = _native.result_statistics(result, index)
    if not found.runs:
        return None
    samples = bytearray(8 * found.runs)
    _native.result_samples(result, index, samples)
    statistics = Statistics(_native.result_value(result, index).count)
    statistics.values = tuple(memoryview(samples).cast("q"))
    statistics.min, statistics.max = found.min, found.max
    statistics.median, statistics.mean = found.median, found.mean
    statistics.stddev = float_or_none(found.stddev)
    return statistics
