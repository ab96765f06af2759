"""The asyncio loop on which a coroutine function is measured."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any


class PrivateLoop:
    """Has only the measured tasks. A loop that this thread is running stands still until `close`.

    The names with an underscore are those that asyncio exports for other loops and tasks.
    """

    def __init__(self) -> None:
        self._outer_loop = asyncio._get_running_loop()
        self._outer_task = asyncio.current_task() if self._outer_loop else None
        self._loop = asyncio.new_event_loop()
        self._loop.set_debug(False)
        if self._outer_task:
            asyncio._leave_task(self._outer_task.get_loop(), self._outer_task)
        asyncio._set_running_loop(None)

    def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> object:
        return self._loop.run_until_complete(function(*arguments, **keywords))

    def close(self) -> None:
        try:
            self.call(end_other_tasks)
            self.call(self._loop.shutdown_asyncgens)
            self.call(self._loop.shutdown_default_executor)
        finally:
            self._loop.close()
            asyncio._set_running_loop(self._outer_loop)
            if self._outer_task:
                asyncio._enter_task(self._outer_task.get_loop(), self._outer_task)


async def end_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
