"""Our workspaces: their names, what they must hold, and their removal.

A slug is ragaudit-OWNER-CONFIGURATION-DOCUMENTS, in hexadecimal digits.
"""

import logging
import re
import socket
from collections.abc import Iterable, Sequence

from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json, digest
from ragaudit.core.secrets import excerpt
from ragaudit.corpus.documents import Document
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.records import ChatModel, Workspace
from ragaudit.systems.prompt import prompt

_log = logging.getLogger(__name__)
_SLUG = re.compile(r"ragaudit-([0-9a-f]{8})-[0-9a-f]{12}-[0-9a-f]{12}")
_SOURCE = re.compile(r"ragaudit:[0-9a-f]{16}:(.+)", re.DOTALL)


def owner(project: Project) -> str:
    """Each copy of a project has workspaces of its own, so that nobody removes those of a run elsewhere."""
    return digest([socket.gethostname(), str(project.home)])[:8]


def owner_of(slug: str) -> str | None:
    """None for a workspace that ragaudit did not make."""
    return found[1] if (found := _SLUG.fullmatch(slug)) else None


def source_of(document: Document) -> str:
    """For `docSource`, the one field that comes back as it was sent."""
    return f"ragaudit:{digest(document.text)[:16]}:{document.doc_id}"


def doc_id_of(source: object) -> str | None:
    return found[1] if (found := _SOURCE.fullmatch(str(source))) else None


def fingerprint(sources: Iterable[object]) -> str:
    return digest(sorted(map(str, sources)))[:12]


def finished_name(workspace: Workspace) -> str:
    """It holds a hash of the documents' ids, because one that is embedded again may be cut differently."""
    return f"ragaudit {digest(sorted(each.id for each in workspace.documents))[:8]} (do not edit)"


def wanted_values(settings: AnythingLLMSettings, llm: ChatModel) -> Json:
    """Every setting of a workspace that shapes an answer, so that none is left to a default."""
    return {
        "chatProvider": llm.provider,
        "chatModel": llm.name,
        "openAiTemp": settings.llm.temperature,
        "topN": settings.retrieval.top_n,
        "similarityThreshold": settings.retrieval.similarity_threshold,
        "vectorSearchMode": settings.retrieval.search,
        "chatMode": settings.generation.mode,
        # AnythingLLM's own prompt holds the time of day.
        "openAiPrompt": prompt("", [], settings.generation)[0],
        "queryRefusalResponse": settings.generation.refusal_response,
    }


def setting_differences(workspace: Workspace, values: Json) -> list[str]:
    return [
        f"{name} is {excerpt(repr(workspace.setting(name)))} instead of {excerpt(repr(value))}"
        for name, value in values.items()
        if workspace.setting(name) != value
    ]


def differences(workspace: Workspace, values: Json) -> list[str]:
    found = setting_differences(workspace, values)
    if not workspace.slug.endswith(fingerprint(each.metadata.source for each in workspace.documents)):
        held = counted(len(workspace.documents), "document is not the one", "documents are not those")
        found.append(f"its {held} put in it")
    elif workspace.finished and workspace.name != finished_name(workspace):
        found.append("it was renamed, or a document was embedded again")
    if any(each.pinned for each in workspace.documents):
        found.append("a document is pinned")
    return found


async def _uploaded_for(api: Api) -> dict[str, object]:
    """Each of our uploads, with the slug that it was made for.

    A workspace forgets them when the embedder is changed, and never learns of those of a killed run.
    """
    try:
        uploads = await api.uploads()
    except RagauditError as error:
        _log.warning("Uploads that no workspace lists may be left behind. %s", error)
        return {}
    return {location: each.description for location, each in uploads.items() if doc_id_of(each.source)}


async def remove(api: Api, slugs: Sequence[str]) -> None:
    """With our uploads, but for those that another workspace uses: removing one takes it out of them all."""
    made_for = await _uploaded_for(api)
    for slug in slugs:
        assert owner_of(slug), slug
        if workspace := await api.workspace(slug):
            listed = {each.location: slug for each in workspace.documents if doc_id_of(each.metadata.source)}
            made_for = listed | made_for
            await api.call("DELETE", f"/v1/workspace/{slug}")
    others = await api.slugs()
    unused = {location for location, slug in made_for.items() if slug not in others}
    with api.not_recorded():
        for other in others if unused else []:
            if workspace := await api.workspace(other):
                unused -= {each.location for each in workspace.documents}
    await remove_uploads(api, sorted(unused))


async def remove_uploads(api: Api, locations: Sequence[str]) -> None:
    if locations:
        await api.call("DELETE", "/v1/system/remove-documents", {"names": locations})
