"""Giving every call the same numbers from `random`."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def seed_random() -> None:
    """For before each call, since the number of warm-up calls varies."""
    random.seed(0)


def with_seeding(setup: Callable[[], object] | None) -> Callable[[], object]:
    """The seed comes first, so that `setup` draws the same numbers too, or sets its own seed."""
    if setup is None:
        return seed_random
    if not callable(setup):
        return setup  # Left for `Calls` to refuse, with its own message.

    def seed_and_set_up() -> object:
        seed_random()
        return setup()

    return seed_and_set_up


@contextmanager
def random_restored() -> Iterator[None]:
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)
