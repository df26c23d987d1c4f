"""Our workspaces: their names, what they must hold, and their removal.

A slug is ragaudit-OWNER-CONFIGURATION-DOCUMENTS, in hexadecimal digits. A workspace whose name is still its
slug is unfinished.
"""

import re
import socket
from collections.abc import Iterable, Sequence

import orjson

from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.core.files import Json, digest
from ragaudit.core.secrets import excerpt
from ragaudit.corpus.documents import Document
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.prompt import prompt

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


def fingerprint(sources: Iterable[str]) -> str:
    return digest(sorted(sources))[:12]


def held(workspace: Json) -> list[tuple[str, str]]:
    """The source and location of each document, oldest first."""
    documents = sorted(workspace["documents"], key=lambda each: each["id"])
    return [(str(orjson.loads(each["metadata"]).get("docSource")), each["docpath"]) for each in documents]


def is_finished(workspace: Json) -> bool:
    return bool(workspace["name"] != workspace["slug"])


def finished_name(workspace: Json) -> str:
    """It seals the documents' ids, because one that is put back is cut by the chunking of that day."""
    return f"ragaudit {digest(sorted(each['id'] for each in workspace['documents']))[:8]} (do not edit)"


def wanted_values(settings: AnythingLLMSettings, llm: Json) -> Json:
    """Every setting of a workspace that shapes an answer, so that none is left to a default."""
    return {
        "chatProvider": llm["provider"],
        "chatModel": llm["name"],
        "openAiTemp": settings.llm.temperature,
        "topN": settings.retrieval.top_n,
        "similarityThreshold": settings.retrieval.similarity_threshold,
        "vectorSearchMode": settings.retrieval.search,
        "chatMode": settings.generation.mode,
        # AnythingLLM's own prompt holds the time of day.
        "openAiPrompt": prompt("", [], settings.generation)[0],
        "queryRefusalResponse": settings.generation.refusal_response,
    }


def setting_differences(workspace: Json, values: Json) -> list[str]:
    return [
        f"{name} is {excerpt(repr(workspace.get(name)))} instead of {excerpt(repr(value))}"
        for name, value in values.items()
        if workspace.get(name) != value
    ]


def differences(workspace: Json, values: Json) -> list[str]:
    found = setting_differences(workspace, values)
    if not workspace["slug"].endswith(fingerprint(source for source, _ in held(workspace))):
        found.append(f"its {len(workspace['documents']):,} documents are not those that were put in it")
    elif is_finished(workspace) and workspace["name"] != finished_name(workspace):
        found.append("it was renamed, or a document was embedded again")
    if any(each["pinned"] for each in workspace["documents"]):
        found.append("a document is pinned")
    return found


async def remove(api: Api, slugs: Sequence[str]) -> None:
    """With our uploads, but for those that another workspace uses: removing one takes it out of them all."""
    uploads: set[str] = set()
    for slug in slugs:
        assert owner_of(slug), slug
        if workspace := await api.workspace(slug):
            uploads |= {location for source, location in held(workspace) if doc_id_of(source)}
            await api.call("DELETE", f"/v1/workspace/{slug}")
    with api.off_record():
        for other in await api.workspaces() if uploads else []:
            if workspace := await api.workspace(other["slug"]):
                uploads -= {each["docpath"] for each in workspace["documents"]}
    await remove_uploads(api, sorted(uploads))


async def remove_uploads(api: Api, locations: Sequence[str]) -> None:
    if locations:
        await api.call("DELETE", "/v1/system/remove-documents", {"names": locations})
