"""Count what code costs the processor. A count is right, or it says why it is not.

    with papikit.counters(["TASK_CLOCK", "PAGE_FAULTS"]) as c:
        work()
    print(c)

Importing opens no counter. `doctor()` says what this machine can count, and `simulate()` makes
instructions, cycles and other presets count on any machine.

Free-threaded Python: importing papikit leaves the GIL off, and threads may share results, regions
and stopped sets. The two builds count differently, so a result's `environment["runtime"]` ends in
"free-threaded". A collection stops every thread, but counts only on the one that runs it. A new
thread takes some tens of page faults to make its heap. papikit reads its variables through the C
library, so do not change `os.environ` while other threads count.
"""

from . import _native
from ._counting import EventSet, counters
from ._native import process_cpu_ns, real_ns, region_begin, region_end, release, thread_cpu_ns
from ._regions import Region, configure_regions, region, regions
from ._result import Result, Samples, load, loads

__version__ = _native.version()

# `enum` and `typing` take longer to import than all the above, so what needs them waits until used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._baselines import BaselineFailure, check_baseline
    from ._compare import Change, Comparison, compare
    from ._enums import Domain, Quality, Scope, Source
    from ._errors import PapiError
    from ._event import Event
    from ._function import Function, Line
    from ._gap import Gap
    from ._machine import (
        Component,
        EventInfo,
        Machine,
        components,
        describe,
        doctor,
        events,
        machine,
        native_events,
    )
    from ._merge import merge
    from ._note import Note
    from ._records import Hotspot, Statistics
    from ._restart import simulate
    from ._sampling import hotspots, profile, sample
    from ._status import Status
    from ._tracing import trace
else:
    _DEFERRED = {
        "_baselines": "BaselineFailure check_baseline",
        "_compare": "Change Comparison compare",
        "_enums": "Domain Quality Scope Source",
        "_errors": "PapiError",
        "_event": "Event",
        "_function": "Function Line",
        "_gap": "Gap",
        "_ipython": "load_ipython_extension",
        "_machine": "Component EventInfo Machine components describe doctor events machine "
        "native_events",
        "_merge": "merge",
        "_note": "Note",
        "_records": "Hotspot Statistics",
        "_restart": "simulate",
        "_sampling": "hotspots profile sample",
        "_status": "Status",
        "_tracing": "trace",
    }

    def __getattr__(name):
        for module, names in _DEFERRED.items():
            if name in names.split():
                globals()[name] = getattr(__import__(module, globals(), level=1), name)
                return globals()[name]
        raise AttributeError(f"module 'papikit' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]


__all__ = [
    "BaselineFailure",
    "Change",
    "Comparison",
    "Component",
    "Domain",
    "Event",
    "EventInfo",
    "EventSet",
    "Function",
    "Gap",
    "Hotspot",
    "Line",
    "Machine",
    "Note",
    "PapiError",
    "Quality",
    "Region",
    "Result",
    "Samples",
    "Scope",
    "Source",
    "Statistics",
    "Status",
    "check_baseline",
    "compare",
    "components",
    "configure_regions",
    "counters",
    "describe",
    "doctor",
    "events",
    "hotspots",
    "load",
    "loads",
    "machine",
    "merge",
    "native_events",
    "process_cpu_ns",
    "profile",
    "real_ns",
    "region",
    "region_begin",
    "region_end",
    "regions",
    "release",
    "sample",
    "simulate",
    "thread_cpu_ns",
    "trace",
]
