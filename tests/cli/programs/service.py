"""A web service, for ASGI and WSGI. Each request's region ends before its answer is sent."""

import asyncio
import mmap
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from papikit import region


def touch(pages: int) -> None:
    with mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1


@region("request")
async def handle() -> None:
    await asyncio.sleep(0)
    touch(100)


async def asgi(_scope: Any, _receive: Any, send: Callable[[Any], Awaitable[None]]) -> None:
    await handle()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})


def wsgi(_environ: Any, start_response: Callable[[str, list[Any]], None]) -> list[bytes]:
    """The first request holds its worker until another has one, so that both record."""
    Path(f"worker.{os.getpid()}").touch()
    while len(list(Path().glob("worker.*"))) < 2:
        time.sleep(0.01)
    with region("request"):
        touch(100)
    start_response("200 OK", [])
    return []
