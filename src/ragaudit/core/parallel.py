"""Work spread over the machine's cores."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import chain, islice
from typing import TypeVar

from ragaudit.core.errors import RagauditError

T = TypeVar("T")
R = TypeVar("R")

_MOST_PROCESSES = 8
_WORTH_PROCESSES = 4


def in_processes(function: Callable[[T], R], items: Sequence[T], crashed: Callable[[T], str]) -> Iterator[R]:
    """Like `map`, but starts at once.

    If a process dies, the error is what `crashed` says of the first item with no result.
    """
    # Unlike the standard pool, loky's neither forks nor runs the main script again, on any system.
    # Its processes serve later calls too, and end by themselves when idle.
    from loky import BrokenProcessPool, cpu_count, get_reusable_executor

    workers = min(cpu_count(), _MOST_PROCESSES)
    pool = get_reusable_executor(workers, initializer=_start_worker, initargs=(os.getpid(),))

    def explained(results: Iterator[R]) -> Iterator[R]:
        done = 0
        try:
            for result in results:
                yield result
                done += 1
        except BrokenProcessPool as error:
            raise RagauditError(crashed(items[done])) from error

    try:
        return explained(pool.map(function, items))
    except BrokenProcessPool as error:
        raise RagauditError(crashed(items[0])) from error


def streamed(function: Callable[[T], R], items: Iterable[T], crashed: str) -> Iterator[R]:
    """Like `map`, for more items than fit in memory. A few are not worth starting the processes for."""
    items = iter(items)
    first = list(islice(items, _WORTH_PROCESSES))
    if len(first) < _WORTH_PROCESSES:
        yield from map(function, first)
        return
    from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

    workers = min(cpu_count(), _MOST_PROCESSES)
    started: deque[Future[R]] = deque()
    # A pool of its own, whose memory is free again for what comes next.
    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),)) as pool:
        try:
            for item in chain(first, items):
                started.append(pool.submit(function, item))
                if len(started) > 2 * workers:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        except BrokenProcessPool as error:
            raise RagauditError(crashed) from error


def _start_worker(parent: int) -> None:
    """Makes a worker end at Ctrl-C without a traceback, and when its parent is killed."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    # Walking many short-lived records again and again would take a fifth of the time.
    gc.set_threshold(50_000)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
