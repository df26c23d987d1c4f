"""Changing the instance's chunking while our documents are embedded, and always setting it back."""

import asyncio
import logging
import re
import signal
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from filelock import AsyncFileLock, BaseAsyncFileLock, Timeout
from platformdirs import user_cache_path

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.stored import Record
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.instance import APPLY

T = TypeVar("T")

_log = logging.getLogger(__name__)
_THIS_MACHINE = re.compile(r"(?<=//)(127\.0\.0\.1|localhost|\[::1\])(?![\w.-])")
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


class Loan(Record):
    """Chunk size and overlap. It is saved before the change, so that it can be undone after a kill."""

    ours: tuple[int, int]
    theirs: tuple[int, int]


def _loan_file(url: str) -> Path:
    return user_cache_path("ragaudit") / f"anythingllm-{digest(url)[:16]}.json"


def _open_loans(api: Api) -> list[Path]:
    urls = {_THIS_MACHINE.sub(host, api.settings.url) for host in ("127.0.0.1", "localhost", "[::1]")}
    return [path for path in map(_loan_file, urls) if path.exists()]


def instance_lock(api: Api, wait_s: float = -1) -> BaseAsyncFileLock:
    """Chunking is instance-wide, so this user's projects and experiments change an instance one at a time."""
    # By port, because one server goes by several names.
    name = f"anythingllm-{urlsplit(api.settings.url).port}.lock"
    return AsyncFileLock(user_cache_path("ragaudit", ensure_exists=True) / name, timeout=wait_s)


async def _give_back(api: Api) -> None:
    for path in _open_loans(api):
        loan = Loan.load(path)
        # Any other value is somebody's own choice since.
        if (await api.splitter())[:2] == loan.ours:
            await api.set_splitter(*loan.theirs)
        path.unlink()


@asynccontextmanager
async def connected(api: Api) -> AsyncIterator[None]:
    """The start of every contact with an instance: it first undoes what a killed run left."""
    async with api.web:
        try:
            if _open_loans(api):
                async with instance_lock(api, wait_s=0):
                    await _give_back(api)
        except Timeout:
            pass  # The run that borrowed it is alive, and sets it back itself.
        except RagauditError as error:
            _log.warning(
                "A stopped run left AnythingLLM's chunking changed. Setting it back failed: %s", error
            )
        yield


def contact(api: Api, work: Coroutine[Any, Any, T]) -> T:
    async def run() -> T:
        async with connected(api):
            return await work

    return asyncio.run(run())


@contextmanager
def _signals_put_off(on_signal: Callable[[], object]) -> Iterator[None]:
    """A signal that would end the process calls `on_signal`, and ends it only when the block is left."""
    loop, received, handled = asyncio.get_running_loop(), [], []

    def receive(number: signal.Signals) -> None:
        received.append(number)
        on_signal()

    # Only the main thread can, and not on Windows.
    with suppress(RuntimeError):
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:
                loop.add_signal_handler(number, receive, number)
                handled.append(number)
    try:
        yield
    finally:
        for number in handled:
            loop.remove_signal_handler(number)
        if received:
            signal.raise_signal(received[0])


async def with_our_chunking(api: Api, embed: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run `embed` under the chunking of params.yaml. The caller holds `instance_lock`."""
    settings = api.settings
    ours = settings.chunking.size, settings.chunking.overlap
    await _give_back(api)
    theirs = await api.splitter()
    if theirs.cap < ours[0]:
        raise RagauditError(
            f"params.yaml: chunking.size is {ours[0]}, but AnythingLLM's embedder takes at most {theirs.cap} "
            f"characters, and would cut there. Lower the size, or raise that limit with `{APPLY}`."
        )
    if theirs.effective == ours:
        await embed()
        return
    if not settings.borrow_chunking:
        raise RagauditError(
            f"params.yaml: chunking is {ours[0]} with an overlap of {ours[1]}, but AnythingLLM cuts at "
            f"{theirs.effective[0]} with {theirs.overlap}, for all of its workspaces. Write its values, or "
            "set `borrow_chunking: true` under system: ragaudit then changes them while it embeds, and back "
            "after."
        )
    changed = asyncio.Event()

    async def embed_once_changed() -> None:
        await changed.wait()
        await embed()

    # A signal cancels only the embedding, never the change or its undoing.
    embedding = asyncio.create_task(embed_once_changed())
    with _signals_put_off(embedding.cancel):
        try:
            Loan(ours=ours, theirs=(theirs.size, theirs.overlap)).save(_loan_file(settings.url))
            await api.set_splitter(*ours)
            changed.set()
            await embedding
        finally:
            embedding.cancel()
            await _give_back(api)
