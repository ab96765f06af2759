"""Comparing two results."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from . import _native, _output
from ._result import Result, float_or_none, load

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._types import ComparisonFormat, Path


class ChangeTuple(NamedTuple):
    """The fields that a Change unpacks to. Programs rely on their number, so it never grows."""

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


class Change(ChangeTuple):
    """How one event changed, in the totals or in a region. An absent number is None.

    It is a named tuple of region, event, before, after, percent, low, high, limit, failed and
    statement. Its other attributes are outside the tuple.
    """

    inconclusive: bool = False
    """Whether it is past its limit, but the samples cannot tell it from noise."""
    runs_needed: int | None = None
    """How many runs on each side would settle an inconclusive change."""
    shift: float | None = None
    """The typical run's change in percent (Hodges-Lehmann), which outliers do not move."""
    p_value: float | None = None
    """Of the two-sided Mann-Whitney test."""
    gc_before: float | None = None
    """With `without_gc`, the collector's share that was taken off `before`."""
    gc_after: float | None = None

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name!r}: a Change is immutable")

    def _replace(self, /, **fields: Any) -> Self:
        changed = super()._replace(**fields)
        vars(changed).update(vars(self))
        return changed

    __replace__ = _replace


def change_from(c: _native.change) -> Change:
    numbers = map(float_or_none, (c.before, c.after, c.percent, c.low, c.high, c.limit))
    change = Change._make((c.region, c.event, *numbers, bool(c.failed), c.statement))
    vars(change).update(
        inconclusive=bool(c.inconclusive),
        runs_needed=c.runs_needed or None,
        shift=float_or_none(c.shift),
        p_value=float_or_none(c.p_value),
        gc_before=float_or_none(c.gc_before),
        gc_after=float_or_none(c.gc_after),
    )
    return change


class Comparison:
    """What `compare` found. Printing it gives a table."""

    def __init__(self, core: _native.comparison) -> None:
        self._core = core
        self._info = _native.comparison_describe(core)

    @property
    def changes(self) -> list[Change]:
        """Each event's change: in the totals, then in each region."""
        indices = range(self._info.changes)
        return [change_from(_native.comparison_change(self._core, i)) for i in indices]

    @property
    def failures(self) -> list[Change]:
        """The changes that are past their limit."""
        return [change for change in self.changes if change.failed]

    @property
    def inconclusive(self) -> list[Change]:
        """The changes that are past their limit, but that the samples cannot settle."""
        return [change for change in self.changes if change.inconclusive]

    @property
    def notes(self) -> list[str]:
        """Warnings, differences between the two environments, and each result's own notes."""
        return [_native.comparison_note(self._core, i) for i in range(self._info.notes)]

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
        info = self._info
        unsettled = f", {info.inconclusive} inconclusive" if info.inconclusive else ""
        return f"<papikit.Comparison of {info.changes} changes, {info.failures} failed{unsettled}>"

    def _repr_markdown_(self) -> str:
        return self.format("markdown")


def limit_list(limits: Mapping[str, float | None] | str | None) -> str | None:
    if isinstance(limits, Mapping):
        limits = ",".join(f"{k}={'off' if v is None else float(v)}" for k, v in limits.items())
    return limits.encode(errors="backslashreplace").decode() if limits else None


def compare(
    before: Result | Path,
    after: Result | Path,
    *,
    fail_over: Mapping[str, float | None] | str | None = None,
    confidence: float = 0.95,
    without_gc: bool = False,
) -> Comparison:
    """Compare the totals and regions of two results, or of two saved files.

    `fail_over` limits growth in percent, as {"TOT_INS": 2} or "TOT_INS=2"; what passes a limit is
    in `failures`. Values that are missing or differ in source, domain or scope raise EMISMATCH,
    as does a limit on a result that is not complete. Two limits for one event raise EINVAL. A
    limit of None is off, as in {"TOT_INS": 2, "TOT_CYC": None}.

    `without_gc` compares each count less the collector's share, which both results must have kept
    with `split_gc`.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, not {confidence!r}")
    old, new = ((r if isinstance(r, Result) else load(r))._snapshot() for r in (before, after))
    options: _native.compare_options = {
        "confidence": confidence,
        "fail_over": limit_list(fail_over),
    }
    if without_gc:
        options["flags"] = _native.COMPARE_WITHOUT_GC
    return Comparison(_native.compare(old.core, new.core, options))
