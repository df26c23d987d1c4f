"""Our calls run on an event loop of their own, so a caller that has one running needs another thread."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import wraps
from typing import Any, TypeVar

from ragaudit.calls.engine import stop_signal

T = TypeVar("T")


@contextmanager
def _started(work: Callable[[], T]) -> Iterator[Future[T]]:
    """Leaving early, as on an interrupt, stops the calls and with them the spending."""
    context, stop = copy_context(), threading.Event()
    context.run(stop_signal.set, stop)
    pool = ThreadPoolExecutor(1, "ragaudit")
    try:
        yield pool.submit(context.run, work)
    finally:
        stop.set()
        pool.shutdown(wait=False)


def beside_any_loop(work: Callable[[], T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with _started(work) as result:
            return result.result()
    return work()


async def in_thread(work: Callable[[], T]) -> T:
    with _started(work) as result:
        return await asyncio.wrap_future(result)


def on_this_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """What `function` awaits runs on the caller's loop, to which its clients and connections belong."""
    loop = asyncio.get_running_loop()

    async def finished(result: Any) -> Any:
        return [piece async for piece in result] if inspect.isasyncgen(result) else await result

    async def from_there(result: Any) -> Any:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(finished(result), loop))

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        return from_there(result) if inspect.isawaitable(result) or inspect.isasyncgen(result) else result

    return call
