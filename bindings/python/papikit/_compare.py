"""Comparing two results."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TextIO

from . import _native, _output
from ._result import Result, float_or_none, load

if TYPE_CHECKING:
    from ._types import ComparisonFormat, Path


class Change(NamedTuple):
    """How one event changed, in the totals or in a region. An absent number is None."""

    region: str
    """Its path, as "solve/sweep"; empty for the totals."""
    event: str
    before: float | None
    """The count, or the mean of the samples."""
    after: float | None
    percent: float | None
    low: float | None
    """With `high`, the confidence interval of `percent`, where both sides have samples."""
    high: float | None
    limit: float | None
    failed: bool
    """Whether it is past its limit and, given samples, more than noise."""
    statement: str


class Comparison:
    """What `compare` found. Printing it gives a table."""

    def __init__(self, core: _native.comparison) -> None:
        self._core = core

    @property
    def changes(self) -> list[Change]:
        """Each event's change: in the totals, then in each region."""
        changes = []
        for index in range(_native.comparison_size(self._core)):
            c = _native.comparison_change(self._core, index)
            numbers = map(float_or_none, (c.before, c.after, c.percent, c.low, c.high, c.limit))
            changes.append(Change._make((c.region, c.event, *numbers, bool(c.failed), c.statement)))
        return changes

    @property
    def failures(self) -> list[Change]:
        """The changes that are past their limit."""
        return [change for change in self.changes if change.failed]

    def format(self, format: ComparisonFormat = "text", *, color: bool = False) -> str:
        """The comparison as "text", "json", "markdown" or a whole "html" page."""
        number = _output.format_number(format, _output.FOR_COMPARISONS)
        style = _native.STYLE_COLOR if color else 0
        return _output.written(
            lambda out: _native.comparison_format(self._core, number, style, out)
        )

    def show(self, file: TextIO | None = None) -> None:
        """Print the comparison, in colour if `file` is a terminal and NO_COLOR is not set."""
        print(self.format(color=_output.wants_color(file)), end="", file=file)

    def save(self, path: Path, format: ComparisonFormat | None = None) -> None:
        """Replace the file atomically, with JSON unless its suffix is .md, .html or .txt."""
        number = _output.file_format(path, format, _output.FOR_COMPARISONS)
        _native.comparison_save(self._core, number, path)

    def __str__(self) -> str:
        return self.format().rstrip("\n")

    def __repr__(self) -> str:
        return f"<papikit.Comparison of {len(self.changes)} changes, {len(self.failures)} failed>"

    def _repr_markdown_(self) -> str:
        return self.format("markdown")


def compare(
    before: Result | Path,
    after: Result | Path,
    *,
    fail_over: Mapping[str, float] | str | None = None,
    confidence: float = 0.95,
) -> Comparison:
    """Compare the totals and regions of two results, or of two saved files.

    `fail_over` limits growth in percent, as {"TOT_INS": 2} or "TOT_INS=2"; what passes a limit is
    in `failures`. Values that are missing or differ in source, domain or scope raise EMISMATCH.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, not {confidence!r}")
    if isinstance(fail_over, Mapping):
        fail_over = ",".join(f"{event}={float(limit)}" for event, limit in fail_over.items())
    old, new = ((r if isinstance(r, Result) else load(r))._snapshot() for r in (before, after))
    options: _native.compare_options = {"confidence": confidence, "fail_over": fail_over or None}
    return Comparison(_native.compare(old.core, new.core, options))
