"""Making a workspace, and checking each step: AnythingLLM answers 200 to much that it did not do."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from filelock import AsyncFileLock
from platformdirs import user_cache_path

from ragaudit.calls.progress import Progress
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest, read_json, write_json
from ragaudit.corpus.documents import Document
from ragaudit.systems.anythingllm import workspaces
from ragaudit.systems.anythingllm.api import Api, Differs
from ragaudit.systems.anythingllm.instance import APPLY

_BATCH = 8


def _shared_folder() -> Path:
    return user_cache_path("ragaudit", ensure_exists=True)


def turn(api: Api) -> AbstractAsyncContextManager[object]:
    """Chunking is instance-wide, so this user's projects and experiments change an instance one at a time."""
    # By port, because one server goes by several names.
    return AsyncFileLock(_shared_folder() / f"anythingllm-{urlsplit(api.settings.url).port}.lock")


async def _give_back(api: Api, note: Path) -> None:
    if note.exists():
        loan = read_json(note)
        if list((await api.splitter())[:2]) == loan["ours"]:
            await api.set_splitter(*loan["theirs"])
        note.unlink()


@asynccontextmanager
async def _our_chunking(api: Api) -> AsyncIterator[None]:
    settings = api.settings
    ours = settings.chunking.size, settings.chunking.overlap
    # Written before the change, so that the next run can undo it after a kill.
    note = _shared_folder() / f"anythingllm-{digest(settings.url)[:16]}.json"
    await _give_back(api, note)
    theirs = await api.splitter()
    if theirs.cap < ours[0]:
        raise RagauditError(
            f"params.yaml: chunking.size is {ours[0]}, but AnythingLLM's embedder takes at most {theirs.cap} "
            f"characters, and would cut there. Lower the size, or raise that limit with `{APPLY}`."
        )
    if theirs.effective != ours and not settings.borrow_chunking:
        raise RagauditError(
            f"params.yaml: chunking is {ours[0]} with an overlap of {ours[1]}, but AnythingLLM cuts at "
            f"{theirs.effective[0]} with {theirs.overlap}, for all of its workspaces. Write its values, or "
            "set `borrow_chunking: true` under system: ragaudit then changes them while it embeds, and back "
            "after."
        )
    try:
        if theirs.effective != ours:
            write_json(note, {"ours": ours, "theirs": theirs[:2]})
            await api.set_splitter(*ours)
        yield
    finally:
        await _give_back(api, note)


async def _upload(api: Api, document: Document) -> str:
    # Unlike a file upload, this stamps no upload time into every chunk.
    title = PurePosixPath(document.doc_id).name[:100]
    metadata = {"title": title, "docSource": workspaces.source_of(document), "published": 0}
    body = {"textContent": document.text, "metadata": metadata}
    (stored,) = await api.call("POST", "/v1/document/raw-text", body, take="documents")
    return str(stored["location"])


async def _embed(api: Api, slug: str, documents: Sequence[Document]) -> None:
    # Always new uploads: a location that was embedded before comes back in its old chunks.
    uploads = {}
    try:
        for document in documents:
            uploads[await _upload(api, document)] = document.doc_id
        path = f"/v1/workspace/{slug}/update-embeddings"
        workspace = await api.call("POST", path, {"adds": list(uploads)}, take="workspace", jobs=len(uploads))
        embedded = {each["docpath"] for each in workspace["documents"]}
        if missing := [doc_id for location, doc_id in uploads.items() if location not in embedded]:
            raise RagauditError(
                f"AnythingLLM did not embed {', '.join(missing)}, and gave no reason. Its log has one: most "
                "often its embedder is down. Fix that, and the next run goes on from here."
            )
        if (await api.splitter()).effective != (api.settings.chunking.size, api.settings.chunking.overlap):
            raise RagauditError(
                "Somebody changed AnythingLLM's chunking while our documents were embedded, so those were "
                "dropped. Run again when nobody else is changing it."
            )
    except BaseException:
        with suppress(RagauditError):
            await workspaces.remove_uploads(api, list(uploads))
        raise


async def _embed_all(api: Api, slug: str, documents: Sequence[Document]) -> None:
    progress = Progress("documents", len(documents), None)
    bar = asyncio.create_task(progress.show())
    try:
        for start in range(0, len(documents), _BATCH):
            await _embed(api, slug, batch := documents[start : start + _BATCH])
            progress.done += len(batch)
    finally:
        bar.cancel()
        await asyncio.gather(bar, return_exceptions=True)


async def _create(api: Api, slug: str) -> Json:
    made: Json = await api.call("POST", "/v1/workspace/new", {"name": slug}, take="workspace")
    if made["slug"] != slug:
        await api.call("DELETE", f"/v1/workspace/{made['slug']}")
        raise RagauditError(f"Another run is making the workspace {slug}. Run again when it has ended.")
    return made | {"documents": []}


async def _read_back(api: Api, slug: str) -> Json:
    if workspace := await api.workspace(slug):
        return workspace
    raise Differs(f"The workspace {slug} was removed while it was being made. Run again.")


def _require_none(differences: list[str], slug: str) -> None:
    if differences:
        raise Differs(
            f"AnythingLLM did not keep what it was given: in {slug}, {'; '.join(differences)}. Choose "
            "values in params.yaml that it accepts, or start afresh with `ragaudit workspaces --remove "
            f"{slug}`."
        )


async def provision(api: Api, slug: str, values: Json, documents: Sequence[Document]) -> int:
    """Returns the workspace's id. Changes nothing in a finished one, and goes on with an unfinished one."""
    if (workspace := await api.workspace(slug)) and workspaces.is_finished(workspace):
        return int(workspace["id"])
    async with turn(api):
        if (workspace := await api.workspace(slug)) and workspaces.is_finished(workspace):
            return int(workspace["id"])
        async with _our_chunking(api):
            held = workspaces.held(workspace or await _create(api, slug))
            await api.call("POST", f"/v1/workspace/{slug}/update", values)
            _require_none(workspaces.setting_differences(await _read_back(api, slug), values), slug)
            # The last batch of a killed run was never checked.
            unchecked = [location for source, location in held[-_BATCH:] if workspaces.doc_id_of(source)]
            await workspaces.remove_uploads(api, unchecked)
            done = {source for source, _ in held[:-_BATCH]}
            await _embed_all(
                api, slug, [each for each in documents if workspaces.source_of(each) not in done]
            )
        workspace = await _read_back(api, slug)
        _require_none(workspaces.differences(workspace, values), slug)
        await api.call("POST", f"/v1/workspace/{slug}/update", {"name": workspaces.finished_name(workspace)})
        return int(workspace["id"])
