"""An event loop that outlasts a run, because the connections that a user's async code keeps belong to it."""

import asyncio
import atexit
from collections.abc import Coroutine
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")

# There is more than one only after runs that overlapped, in several threads.
_idle: list[asyncio.Runner] = []


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, and in the caller's thread too."""
    try:
        runner = _idle.pop()
    except IndexError:
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    try:
        return runner.run(work, context=copy_context())
    except (KeyboardInterrupt, SystemExit):
        _end(runner)  # Or else what was cut short would go on in the next run.
        raise
    finally:
        if not runner.get_loop().is_closed():
            _idle.append(runner)


def _end(runner: asyncio.Runner) -> None:
    """`Runner.close` may start a thread, which Python refuses at exit."""
    loop = runner.get_loop()
    if tasks := asyncio.all_tasks(loop):
        for task in tasks:
            task.cancel()
        loop.run_until_complete(asyncio.wait(tasks))
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


@atexit.register
def _end_all() -> None:
    while _idle:
        _end(_idle.pop())
