"""Making a workspace, and checking each step: AnythingLLM answers 200 to much that it did not do."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from ragaudit.calls.progress import Progress
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.corpus.documents import Document
from ragaudit.systems.anythingllm import workspaces
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.borrowing import instance_lock, with_our_chunking
from ragaudit.systems.anythingllm.records import Workspace
from ragaudit.systems.version import Differs

_BATCH = 8


async def _upload(api: Api, slug: str, document: Document) -> str:
    # Unlike a file upload, this stamps no upload time into every chunk.
    title = PurePosixPath(document.doc_id).name[:100]
    metadata = {
        "title": title,
        "docSource": workspaces.source_of(document),
        "description": slug,
        "published": 0,
    }
    body = {"textContent": document.text, "metadata": metadata}
    (stored,) = await api.call("POST", "/v1/document/raw-text", body, take="documents")
    return str(stored["location"])


async def _embed(api: Api, slug: str, documents: Sequence[Document]) -> None:
    # Always new uploads: a location that was embedded before comes back in its old chunks.
    uploads = {}
    try:
        for document in documents:
            uploads[await _upload(api, slug, document)] = document.doc_id
        path = f"/v1/workspace/{slug}/update-embeddings"
        reply = await api.call("POST", path, {"adds": list(uploads)}, take="workspace", jobs=len(uploads))
        embedded = {each.location for each in api.parse(Workspace, reply).documents}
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
    except RagauditError:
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


async def _create(api: Api, slug: str) -> Workspace:
    made = api.parse(Workspace, await api.call("POST", "/v1/workspace/new", {"name": slug}, take="workspace"))
    if made.slug != slug:
        await api.call("DELETE", f"/v1/workspace/{made.slug}")
        raise RagauditError(f"Another run is making the workspace {slug}. Run again when it has ended.")
    return made


async def _read_back(api: Api, slug: str) -> Workspace:
    if workspace := await api.workspace(slug):
        return workspace
    raise Differs(f"The workspace {slug} was removed while it was being made. Run again.")


def _require_none(differences: list[str], slug: str) -> None:
    if differences:
        raise Differs(
            f"AnythingLLM did not keep what it was given: in {slug}, {'; '.join(differences)}. Choose "
            "values in params.yaml that it accepts, or start over with `ragaudit workspaces --remove "
            f"{slug}`."
        )


async def _fill(api: Api, slug: str, values: Json, documents: Sequence[Document]) -> None:
    workspace = await api.workspace(slug) or await _create(api, slug)
    await api.call("POST", f"/v1/workspace/{slug}/update", values)
    _require_none(workspaces.setting_differences(await _read_back(api, slug), values), slug)
    held = sorted(workspace.documents, key=lambda each: each.id)
    # The last batch of a killed run was never checked.
    unchecked = [each.location for each in held[-_BATCH:] if workspaces.doc_id_of(each.metadata.source)]
    await workspaces.remove_uploads(api, unchecked)
    done = {str(each.metadata.source) for each in held[:-_BATCH]}
    await _embed_all(api, slug, [each for each in documents if workspaces.source_of(each) not in done])


async def provision(api: Api, slug: str, values: Json, documents: Sequence[Document]) -> int:
    """Returns the workspace's id. Changes nothing in a finished one, and goes on with an unfinished one."""
    if (workspace := await api.workspace(slug)) and workspace.finished:
        return workspace.id
    async with instance_lock(api):
        if (workspace := await api.workspace(slug)) and workspace.finished:
            return workspace.id
        await with_our_chunking(api, partial(_fill, api, slug, values, documents))
        workspace = await _read_back(api, slug)
        _require_none(workspaces.differences(workspace, values), slug)
        await api.call("POST", f"/v1/workspace/{slug}/update", {"name": workspaces.finished_name(workspace)})
        return workspace.id
