"""What `ragaudit workspaces` does: list and remove our workspaces, and change an instance when asked to."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragaudit.core.errors import RagauditError
from ragaudit.core.secrets import excerpt
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm import workspaces
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.instance import EMPTYING, Change, needed_changes
from ragaudit.systems.anythingllm.provision import turn


@dataclass(frozen=True)
class Listed:
    slug: str
    url: str
    created_at: str
    documents: int
    finished: bool
    this_project: bool


async def list_ours(api: Api, project: Project) -> list[Listed]:
    """Those that ragaudit made, for any project."""
    slugs = [each["slug"] for each in await api.workspaces() if workspaces.owner_of(each["slug"])]
    return [
        Listed(
            slug=slug,
            url=api.settings.url,
            created_at=workspace["createdAt"],
            documents=len(workspace["documents"]),
            finished=workspaces.is_finished(workspace),
            this_project=workspaces.owner_of(slug) == workspaces.owner(project),
        )
        for slug in slugs
        if (workspace := await api.workspace(slug))
    ]


async def remove_ours(api: Api, slugs: Sequence[str]) -> None:
    async with turn(api):
        await workspaces.remove(api, slugs)


async def plan_changes(api: Api) -> list[Change]:
    """What the instance needs before it can hold this configuration."""
    changes = needed_changes(api.settings, await api.instance())
    size, cap = api.settings.chunking.size, (await api.splitter()).cap
    return changes + [Change("chunking.size", "EmbeddingModelMaxChunkLength", cap, size)] * (size > cap)


async def emptied_by(api: Api, changes: Sequence[Change]) -> list[str]:
    """The slugs of the workspaces that would lose their documents."""
    emptying = any(change.name in EMPTYING for change in changes)
    return [each["slug"] for each in await api.workspaces()] if emptying else []


async def apply_changes(api: Api, project: Project, changes: Sequence[Change]) -> None:
    async with turn(api):
        # Left behind empty, ours would look edited by hand.
        ours = workspaces.owner(project)
        await workspaces.remove(
            api, [s for s in await emptied_by(api, changes) if workspaces.owner_of(s) == ours]
        )
        # One at a time: after a bad value, those before it stay applied, and the reply is still a 200.
        for change in changes:
            if error := await api.call(
                "POST", "/v1/system/update-env", {change.name: str(change.wanted)}, "error"
            ):
                raise RagauditError(
                    f"AnythingLLM refused {change.wanted} as {change.name}: {excerpt(error)} Fix "
                    f"{change.key} in params.yaml. The changes listed before this one were made."
                )
        if left := await plan_changes(api):
            raise RagauditError(
                f"AnythingLLM did not take every change: {'; '.join(map(str, left))}. Its built-in and "
                "hosted embedders have fixed limits. Fix params.yaml."
            )
