"""Work spread over the machine's cores."""

import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ragaudit.errors import RagauditError

T = TypeVar("T")
R = TypeVar("R")

_MOST_PROCESSES = 8


def in_processes(function: Callable[[T], R], items: Sequence[T], crashed: Callable[[T], str]) -> Iterator[R]:
    """Like `map`. If a process dies, the error is what `crashed` says of the first item with no result."""
    # Unlike the standard pool, loky's neither forks nor runs the main script again, on any system.
    # Its processes serve later calls too, and end by themselves when idle.
    from loky import BrokenProcessPool, cpu_count, get_reusable_executor

    pool = get_reusable_executor(
        min(cpu_count(), _MOST_PROCESSES),
        # Ctrl-C ends the workers without a traceback from each.
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_DFL),
    )
    done = 0
    try:
        for result in pool.map(function, items):
            yield result
            done += 1
    except BrokenProcessPool as error:
        raise RagauditError(crashed(items[done])) from error
