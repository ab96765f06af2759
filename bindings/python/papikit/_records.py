"""The records inside a result."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

from . import _native
from ._result import float_or_none


class Hotspot(NamedTuple):
    """A native function ("?" if it has no symbol), its file, and its samples and their share."""

    function: str
    module: str
    samples: int
    share: float


Number = TypeVar("Number", int, float)


class Runs(Generic[Number]):
    """An event's runs, and their spread."""

    values: tuple[Number, ...]
    """Each run's count, in order."""
    min: Number
    max: Number
    median: float
    mean: float
    stddev: float | None
    """The sample standard deviation; None for a single run."""

    def __repr__(self) -> str:
        return (
            f"Statistics(runs={len(self.values)}, min={self.min}, median={self.median}, "
            f"mean={self.mean}, max={self.max}, stddev={self.stddev})"
        )


class Statistics(Runs[int], int):
    """An event's count over repeated runs. As an int it is the median, rounded."""

    def __str__(self) -> str:
        return int.__repr__(self)


class FloatStatistics(Runs[float], float):
    """Statistics of an event with fractions, such as energy. As a float it is the median."""

    def __str__(self) -> str:
        return float.__repr__(self)


def statistics_of(result: _native.result, index: int) -> Statistics | FloatStatistics | None:
    found = _native.result_statistics(result, index)
    if not found.runs:
        return None
    value, samples = _native.result_value(result, index), bytearray(8 * found.runs)
    statistics: Statistics | FloatStatistics
    if value.traits & _native.TRAIT_FRACTIONAL:
        _native.result_samples_f64(result, index, samples)
        statistics = FloatStatistics(value.amount)
        statistics.values = tuple(memoryview(samples).cast("d"))
        statistics.min, statistics.max = min(statistics.values), max(statistics.values)
    else:
        _native.result_samples(result, index, samples)
        statistics = Statistics(value.count)
        statistics.values = tuple(memoryview(samples).cast("q"))
        statistics.min, statistics.max = found.min, found.max
    statistics.median, statistics.mean = found.median, found.mean
    statistics.stddev = float_or_none(found.stddev)
    return statistics
