"""The one result type: of blocks, samples, regions, hotspots and saved files."""

from __future__ import annotations

import papikit

from . import _native, _output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any, TextIO

    from ._enums import Domain, Quality, Scope, Source
    from ._function import Function, Line
    from ._gap import Gap
    from ._note import Note
    from ._records import Hotspot, Statistics
    from ._types import Count, Path, ResultFormat

    Counts = Mapping[str, Count]
else:
    # The same class as collections.abc's, which would first load all of `collections`.
    from _collections_abc import Mapping

    @Mapping.register
    class Counts:
        """Mapping's methods without its metaclass, which does not mix with SWIG's."""

        __slots__ = ()
        get, keys, items, values = Mapping.get, Mapping.keys, Mapping.items, Mapping.values
        __contains__, __eq__, __ne__ = Mapping.__contains__, Mapping.__eq__, object.__ne__
        __reversed__ = None


def count_or_none(count: int) -> Count:
    return None if count == -(2**63) else count


def float_or_none(number: float) -> float | None:
    return None if number != number else number


AMOUNTS = {"count": "amount", "value": "amount", "self_count": "self_amount", "gc": "gc_amount"}


def number_in(record: _native.value | _native.row, field: str) -> Count:
    """An int, or for an event with fractions a float."""
    if record.traits & _native.TRAIT_FRACTIONAL and field in AMOUNTS:
        return float_or_none(getattr(record, AMOUNTS[field]))
    return count_or_none(getattr(record, field))


def position(find: Callable[[Any, str], int], holder: object, event: str) -> int:
    try:
        return find(holder, event)
    except (TypeError, ValueError):
        raise KeyError(event) from None
    except papikit.PapiError as error:
        if error.code not in (papikit.Status.ENOEVNT, papikit.Status.EINVAL):
            raise
        raise KeyError(event) from None


class Result(Counts):
    """Counts by event, in the order asked. Any spelling of an event is a key.

    A count that could not be taken is None, and `reason` says why. One with fractions, such as
    energy, is a float. Printing a result gives a table with derived metrics and the counts' origin.
    Results can be pickled, so a worker process can return one, and notebooks show them as tables.
    """

    __slots__ = ()

    def _snapshot(self) -> Snapshot:
        raise TypeError("a Result comes from counters, profile, sample, regions, hotspots or load")

    def __getitem__(self, event: str) -> Count:
        return self._snapshot().number(event, "count")

    def __iter__(self) -> Iterator[str]:
        return iter(self._snapshot().events())

    def __len__(self) -> int:
        return self._snapshot().info.values

    # Where a count came from

    def source(self, event: str) -> Source:
        """What counted the event."""
        return papikit.Source(_native.source_name(self._snapshot().value(event).source))

    def domain(self, event: str) -> Domain:
        """The processor modes that were really counted."""
        return papikit.Domain(_native.domain_name(self._snapshot().value(event).domain))

    def quality(self, event: str) -> Quality:
        """Whether the count is exact, estimated, simulated or not counted."""
        return papikit.Quality(_native.quality_name(self._snapshot().value(event).quality))

    def reason(self, event: str) -> str:
        """Why the count is missing or inexact; else an empty string."""
        snapshot = self._snapshot()
        return snapshot.value(event).reason

    def unit(self, event: str) -> str:
        """Such as "Joules"; an empty string for a plain count."""
        snapshot = self._snapshot()
        return snapshot.value(event).unit

    def share(self, event: str) -> float | None:
        """The part of the time, 0 to 1, for which an estimate was counted."""
        return float_or_none(self._snapshot().value(event).share)

    def statistics(self, event: str) -> Statistics | Any:
        """The event's runs and their spread; None if it was not counted."""
        from ._records import statistics_of

        snapshot = self._snapshot()
        return statistics_of(snapshot.core, snapshot.find(event))

    # Other numbers for each event

    @property
    def gc(self) -> Counts:
        """The garbage collector's share of each count; None without `split_gc`."""
        return Column(self._snapshot(), "gc")

    @property
    def self_counts(self) -> Counts:
        """A region's counts without those of the regions inside it."""
        return Column(self._snapshot(), "self_count")

    @property
    def overhead(self) -> Counts:
        """What `profile` or `sample` subtracted from each run."""
        return Column(self._snapshot(), "overhead")

    @property
    def metrics(self) -> dict[str, float]:
        """Derived figures, such as "ipc". Those that lack an input are left out."""
        snapshot = self._snapshot()
        metrics = (_native.result_metric(snapshot.core, i) for i in range(snapshot.info.metrics))
        return {metric.name: metric.value for metric in metrics}

    # What was measured. A number that does not apply is None.

    def _fact(self, name: str) -> Count:
        number = getattr(self._snapshot().info, name)
        return None if number == -1 else number

    @property
    def scope(self) -> Scope:
        """The threads and processes that were counted."""
        return papikit.Scope(_native.scope_name(self._snapshot().info.scope))

    @property
    def name(self) -> str:
        """A region's or a thread's name; else an empty string."""
        snapshot = self._snapshot()
        return snapshot.info.name

    @property
    def elapsed_ns(self) -> Count:
        """Wall time in nanoseconds."""
        return self._fact("elapsed_ns")

    @property
    def end_ns(self) -> Count:
        """When an interval ended, in nanoseconds since its run began."""
        return self._fact("end_ns")

    @property
    def calls(self) -> Count:
        """How many calls of a region were counted."""
        return self._fact("calls")

    @property
    def discarded(self) -> Count:
        """How many calls of a region were not; the notes say why."""
        return self._fact("discarded")

    @property
    def runs(self) -> Count:
        """How many runs were sampled."""
        return self._fact("runs")

    @property
    def rank(self) -> Count:
        """The MPI rank."""
        return self._fact("rank")

    @property
    def pid(self) -> Count:
        """The process's id."""
        return self._fact("pid")

    @property
    def tid(self) -> Count:
        """The thread's id, as threading.get_native_id() gives it."""
        return self._fact("tid")

    @property
    def lost_samples(self) -> Count:
        """How many overflows are in no hotspot."""
        return self._fact("lost_samples")

    # Parts

    @property
    def regions(self) -> dict[str, Result]:
        """The regions directly inside this result, by name."""
        snapshot = self._snapshot()
        parts = snapshot.parts(_native.result_region, snapshot.info.regions)
        return {part.name: part for part in parts}

    @property
    def threads(self) -> list[Result]:
        """Each thread's own counts and regions."""
        snapshot = self._snapshot()
        return snapshot.parts(_native.result_thread, snapshot.info.threads)

    @property
    def intervals(self) -> list[Result]:
        """The counts over time of `papikit stat --interval`, which add up to the totals."""
        snapshot = self._snapshot()
        return snapshot.parts(_native.result_interval, snapshot.info.intervals)

    @property
    def hotspots(self) -> list[Hotspot]:
        """Samples by native function, hottest first."""
        snapshot = self._snapshot()
        spots = (_native.result_hotspot(snapshot.core, i) for i in range(snapshot.info.hotspots))
        return [papikit.Hotspot(s.function, s.module, s.samples, s.share) for s in spots]

    @property
    def functions(self) -> list[Function]:
        """A profile's functions, hottest first."""
        from ._function import function_at

        snapshot = self._snapshot()
        return [function_at(snapshot.core, i) for i in range(snapshot.info.functions)]

    @property
    def lines(self) -> list[Line]:
        """A native profile's source lines, hottest first, and one event after another."""
        from ._function import line_at

        snapshot = self._snapshot()
        return [line_at(snapshot.core, i) for i in range(snapshot.info.lines)]

    @property
    def notes(self) -> list[str]:
        """A line on each thing that is missing or went wrong."""
        snapshot = self._snapshot()
        return [_native.result_note(snapshot.core, i) for i in range(snapshot.info.notes)]

    @property
    def typed_notes(self) -> list[Note]:
        """The same notes, each with the kind and figures that a program can act on."""
        from ._note import note_at

        snapshot = self._snapshot()
        return [note_at(snapshot.core, i) for i in range(snapshot.info.notes)]

    # How far it can be trusted

    @property
    def complete(self) -> bool:
        """Whether nothing that should have been counted is missing. A gate needs this."""
        return bool(self._snapshot().info.complete)

    @property
    def gaps(self) -> list[Gap]:
        """What should have been counted, and was not."""
        snapshot = self._snapshot()
        gaps = (_native.result_gap(snapshot.core, i) for i in range(snapshot.info.gaps))
        return [papikit.Gap(g.what, g.where, g.region, g.count, g.reason) for g in gaps]

    @property
    def environment(self) -> dict[str, str]:
        """Where it was measured: "processor", "runtime", variables that change counts, and more."""
        snapshot = self._snapshot()
        indices = range(snapshot.info.environment)
        settings = (_native.result_environment(snapshot.core, i) for i in indices)
        return {setting.name: setting.value for setting in settings}

    # Output

    def format(self, format: ResultFormat = "text", *, color: bool = False) -> str:
        """The result as "text", "json", "csv", a whole "html" page, "terse" or "folded" lines."""
        style = _native.STYLE_COLOR if color else 0
        return self._snapshot().text(_output.format_number(format, _output.FOR_RESULTS), style)

    def show(self, file: TextIO | None = None) -> None:
        """Print the result, in colour if `file` is a terminal and NO_COLOR is not set."""
        print(self.format(color=_output.wants_color(file)), end="", file=file)

    def save(self, path: Path, format: ResultFormat | None = None) -> None:
        """Replace the file atomically, with JSON unless it ends in .csv, .html, .txt or .folded."""
        number, snapshot = _output.file_format(path, format, _output.FOR_RESULTS), self._snapshot()
        _native.result_save(snapshot.core, number, path)

    def to_dict(self) -> dict[str, Any]:
        """What `save` would write, as plain Python data."""
        import json

        saved: dict[str, Any] = json.loads(self.format("json"))
        return saved

    def rows(self) -> list[dict[str, Any]]:
        """A row for each event of the totals and each region, rank and thread, for pandas."""
        from ._rows import rows_of

        return rows_of(self._snapshot())

    def __str__(self) -> str:
        return self.format().rstrip("\n")

    def __repr__(self) -> str:
        kind = "Result" if type(self) is Stored else type(self).__name__
        return f"<papikit.{kind} {Column(self._snapshot(), 'count')}>"

    def _repr_html_(self) -> str:
        return self._snapshot().text(_native.FORMAT_HTML_TABLE, 0)

    def __reduce__(self) -> tuple[Callable[[str], Result], tuple[str]]:
        return loads, (self.format("json"),)


class Snapshot:
    """One of the core's results. Its strings and parts last only as long as this object."""

    __slots__ = ("core", "info", "parent")

    def __init__(self, core: _native.result, parent: Snapshot | None = None) -> None:
        self.core = core
        self.info = _native.result_describe(core)
        self.parent = parent

    def noted(self, kind: str, text: str) -> Snapshot:
        """Adds what only Python knows, to a result that nobody else has yet."""
        _native.result_add_note(self.core, kind, text)
        return Snapshot(self.core)

    def find(self, event: str) -> int:
        return position(_native.result_find, self.core, event)

    def value(self, event: str) -> _native.value:
        return _native.result_value(self.core, self.find(event))

    def number(self, event: str, field: str) -> Count:
        return number_in(self.value(event), field)

    def events(self) -> list[str]:
        return [_native.result_value(self.core, i).event for i in range(self.info.values)]

    def parts(
        self, part: Callable[[_native.result, int], _native.result], count: int
    ) -> list[Result]:
        return [stored(Snapshot(part(self.core, i), self)) for i in range(count)]

    def text(self, format: int, style: int) -> str:
        return _output.written(lambda out: _native.result_format(self.core, format, style, out))


class Column(Counts):
    """One of the numbers that each value has, by any spelling of its event."""

    __slots__ = ("_field", "_snapshot")

    def __init__(self, snapshot: Snapshot, field: str) -> None:
        self._snapshot = snapshot
        self._field = field

    def __getitem__(self, event: str) -> Count:
        return self._snapshot.number(event, self._field)

    def __iter__(self) -> Iterator[str]:
        return iter(self._snapshot.events())

    def __len__(self) -> int:
        return self._snapshot.info.values

    def __repr__(self) -> str:
        return repr(dict(self))


class Stored(Result):
    """A result that is finished, and so never changes."""

    __slots__ = ("_finished",)

    def __init__(self, snapshot: Snapshot) -> None:
        self._finished = snapshot

    def _snapshot(self) -> Snapshot:
        return self._finished


class Samples(Stored):
    """A result of repeated runs. Each count is a Statistics: a median, with its runs."""

    __slots__ = ()

    def __getitem__(self, event: str) -> Statistics | Any:
        return self.statistics(event)


def stored(snapshot: Snapshot) -> Result:
    return Samples(snapshot) if snapshot.info.runs > 0 else Stored(snapshot)


def load(path: Path) -> Result:
    """Read a result that any language saved. Given a directory, merge its ranks or journals."""
    return stored(Snapshot(_native.result_load(path)))


def utf8(json: str) -> bytes:
    try:
        return json.encode()
    except UnicodeEncodeError:
        # Lone surrogates are spelled as in any other name, and JSON doubles the backslash.
        spellings = {code: f"\\\\u{code:x}" for code in range(0xD800, 0xE000)}
        return json.translate(spellings).encode()


def loads(json: str | bytes) -> Result:
    """Read a result from its JSON text."""
    return stored(Snapshot(_native.result_parse(utf8(json) if isinstance(json, str) else json)))
