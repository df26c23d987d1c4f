"""A progress bar for work that makes no calls, and so has none of its own."""

import asyncio
import threading
from collections.abc import Iterable
from contextvars import copy_context
from typing import TypeVar

from ragaudit.calls.progress import Progress

T = TypeVar("T")


def collect_with_bar(items: Iterable[T], label: str, total: int) -> list[T]:
    progress, done = Progress(label, total, None), threading.Event()

    async def show() -> None:
        bar = asyncio.create_task(progress.show())
        await asyncio.to_thread(done.wait)
        bar.cancel()

    drawing = threading.Thread(target=copy_context().run, args=(asyncio.run, show()), daemon=True)
    drawing.start()
    collected = []
    try:
        for item in items:
            collected.append(item)
            progress.done += 1
    finally:
        done.set()
        drawing.join()
    return collected
