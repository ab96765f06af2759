"""The words that say where a count came from, and the behaviour of the generated enums."""

from __future__ import annotations

from enum import Enum, IntEnum

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Self


class Word(str, Enum):
    def __str__(self) -> str:
        return str.__str__(self)


class Source(Word):
    """What did the counting."""

    NONE = "none"
    PAPI = "papi"
    PERF = "perf"
    RUSAGE = "rusage"
    VALGRIND = "valgrind"
    MIXED = "mixed"
    RUNTIME = "runtime"


class Domain(Word):
    """The processor modes that are counted. Only a value that was not counted has DEFAULT."""

    DEFAULT = "default"
    USER = "user"
    KERNEL = "kernel"
    ALL = "all"


class Quality(Word):
    """How far a count can be trusted."""

    NOT_COUNTED = "not-counted"
    EXACT = "exact"
    ESTIMATED = "estimated"
    SIMULATED = "simulated"


class Scope(Word):
    """The threads and processes that are counted."""

    DEFAULT = "default"
    THREAD = "thread"
    CHILDREN = "children"
    PROCESS = "process"
    COMMAND = "command"


class NumberedWord(Word):
    number: int

    def __new__(cls, name: str, number: int) -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        member.number = number
        return member

    def __int__(self) -> int:
        return self.number

    @property
    def description(self) -> str:
        """What the event counts."""
        return _native.event_description(self.number)


class Code(IntEnum):
    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_ = _native.status_name(value)
        member._value_ = value
        return member

    def __str__(self) -> str:
        return self.name

    @property
    def description(self) -> str:
        """What the status means."""
        return _native.status_description(self)
