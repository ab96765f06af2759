"""What a result lacks."""

import typing  # noqa: F401  Or `dataclass` may use it while another thread is still loading it.
from dataclasses import dataclass


@dataclass(frozen=True)
class Gap:
    """Something that should have been counted, and was not."""

    what: str
    """Such as "process", "rank", "call" or "ending"."""
    where: str
    """What it touches: "totals", "regions", "everything" or "nothing"."""
    region: str
    """The path of the one region that it touches; else empty."""
    count: int
    """How many are missing."""
    reason: str
