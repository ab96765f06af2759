"""What this machine can count."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _native, _output
from ._enums import Domain, Quality, Source
from ._errors import PapiError
from ._event import Event
from ._status import Status

if TYPE_CHECKING:
    from ._types import DomainChoice, ScopeChoice


class EventInfo(NamedTuple):
    """An event, and how it would be counted here."""

    name: str
    description: str
    status: Status
    """OK if it counts; else what adding it would raise."""
    reason: str
    """Why it does not count, and the least change that helps."""
    source: Source
    domain: Domain
    quality: Quality

    @property
    def available(self) -> bool:
        """Whether it counts here."""
        return self.status is Status.OK


class Component(NamedTuple):
    """One of libpapi's components."""

    name: str
    description: str
    counters: int
    disabled_reason: str
    """Empty if it is enabled."""


class Machine(NamedTuple):
    """The processor and its counters."""

    vendor: str
    model: str
    hardware_counters: int
    """How many hardware events fit at once; 0 if none count."""
    cpus: int
    sockets: int
    cores_per_socket: int
    threads_per_core: int
    max_mhz: int
    virtualized: bool
    paranoid: int | None
    """kernel.perf_event_paranoid, if it can be read."""
    libpapi_version: str


def describe(event: str, *, scope: ScopeChoice = None, domain: DomainChoice = None) -> EventInfo:
    """Look up any spelling of an event, and try it. Only a wrong name raises."""
    info = _native.event_describe(event, (scope, domain, None, False, False, False, False))
    return EventInfo(
        info.name,
        info.description,
        Status(info.status),
        info.reason,
        Source(_native.source_name(info.source)),
        Domain(_native.domain_name(info.domain)),
        Quality(_native.quality_name(info.quality)),
    )


def events(*, scope: ScopeChoice = None, domain: DomainChoice = None) -> list[Event]:
    """The Events that count here, found by trying each. `describe` says why another does not."""
    return [event for event in Event if describe(event, scope=scope, domain=domain).available]


def components() -> list[Component]:
    """libpapi's components, enabled or not."""
    found = map(_native.component_describe, range(_native.machine_describe().components))
    return [Component(c.name, c.description, c.counters, c.disabled_reason) for c in found]


def native_events(component: str = "perf_event") -> list[str]:
    """The names of a component's native events."""
    known = [found.name for found in components()]
    if component not in known:
        raise PapiError(Status.ENOCMP, f"libpapi has no component {component!r}, only {known}")
    return _output.written(partial(_native.component_events, known.index(component))).splitlines()


def machine() -> Machine:
    """The processor and its counters."""
    info = _native.machine_describe()
    return Machine(
        info.vendor,
        info.model,
        info.hardware_counters,
        info.cpus,
        info.sockets,
        info.cores_per_socket,
        info.threads_per_core,
        info.max_mhz,
        bool(info.virtualized),
        None if info.paranoid == -(2**31) else info.paranoid,
        info.libpapi_version,
    )


def doctor(format: Literal["text", "json"] = "text") -> str:
    """What this machine can count, why, and the least change that gives more."""
    number = _output.format_number(format, ("text", "json"))
    return _output.written(partial(_native.doctor, number)).rstrip("\n")
