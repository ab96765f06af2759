"""Haskell's event constants and its Status type."""

from __future__ import annotations

from collections.abc import Sequence

from tables import NOTICE, Event, Status, Tables

FOLDER = "bindings/haskell/src/System/PAPI"


def haddock(description: str) -> str:
    return "".join(f"\\{c}" if c in "/'\"@<" else c for c in description) + "."


def source(lines: Sequence[str]) -> str:
    return "\n".join([f"-- {NOTICE}", *lines, ""])


def listing(items: Sequence[str], brackets: str) -> list[str]:
    rows = [f"  {',' if at else brackets[0]} {item}" for at, item in enumerate(items)]
    return [*rows, f"  {brackets[1]}"]


def event_module(events: Sequence[Event]) -> str:
    names = [f"papi_{event.name.lower()}" for event in events]
    lines = [
        "",
        "-- | One constant for each row of the event table.",
        "module System.PAPI.EventTable",
        *listing(names, "()"),
        "where",
        "",
        "import System.PAPI.Event (Event, tableEvent)",
        "",
        '{- HLINT ignore "Use camelCase" -}',
    ]
    for name, event in zip(names, events):
        lines += ["", f"-- | {haddock(event.description)}", f"{name} :: Event"]
        lines += [f"{name} = tableEvent {event.number}"]
    return source(lines)


def status_module(statuses: Sequence[Status]) -> str:
    lines = [
        '{- HLINT ignore "Use camelCase" -}',
        "",
        "-- | The status table.",
        "module System.PAPI.Status (Status (..), allStatuses, statusCode) where",
        "",
        "import Data.Int (Int32)",
        "",
        "-- | The kind of a failure. libpapi's codes keep their names and numbers.",
        "data Status",
    ]
    for at, status in enumerate(statuses):
        lines += [f"  {'|' if at else '='} {status.name} -- ^ {haddock(status.description)}"]
    lines += [
        "  | UnknownStatus Int32 -- ^ A code from a newer libpapi.",
        "  deriving (Eq, Show)",
        "",
        "-- | Every status but 'UnknownStatus', in the table's order.",
        "allStatuses :: [Status]",
        "allStatuses =",
        *listing([status.name for status in statuses], "[]"),
        "",
        "-- | The number that C programs see.",
        "statusCode :: Status -> Int32",
        *(f"statusCode {status.name} = {status.number}" for status in statuses),
        "statusCode (UnknownStatus code) = code",
    ]
    return source(lines)


def emit(tables: Tables) -> dict[str, str]:
    return {
        f"{FOLDER}/EventTable.hs": event_module(tables.events),
        f"{FOLDER}/Status.hs": status_module(tables.statuses),
    }
