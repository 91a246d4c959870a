"""Waiting for news, and for the end."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress


async def within(seconds: float, event: asyncio.Event) -> None:
    """Wait for an event, but no longer than this."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def until_terminated(work: Coroutine[None, None, None]) -> None:
    """Run a pod's main task. As process 1 it would otherwise ignore the kubelet's SIGTERM."""

    async def main() -> None:
        task = asyncio.create_task(work)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())
