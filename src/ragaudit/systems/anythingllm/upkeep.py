"""What `ragaudit workspaces` does: list and remove our workspaces, and change an instance when asked to."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragaudit.core.errors import RagauditError
from ragaudit.core.secrets import excerpt
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm import workspaces
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.borrowing import instance_lock
from ragaudit.systems.anythingllm.instance import EMPTYING, InstanceChange, needed_changes


@dataclass(frozen=True)
class ListedWorkspace:
    slug: str
    url: str
    created_at: str
    documents: int
    finished: bool
    this_project: bool


async def list_ours(api: Api, project: Project) -> list[ListedWorkspace]:
    """Those that ragaudit made, for any project."""
    slugs = filter(workspaces.owner_of, await api.slugs())
    return [
        ListedWorkspace(
            slug=slug,
            url=api.settings.url,
            created_at=workspace.created_at,
            documents=len(workspace.documents),
            finished=workspace.finished,
            this_project=workspaces.owner_of(slug) == workspaces.owner(project),
        )
        for slug in slugs
        if (workspace := await api.workspace(slug))
    ]


async def remove_ours(api: Api, slugs: Sequence[str]) -> None:
    async with instance_lock(api):
        await workspaces.remove(api, slugs)


async def plan_changes(api: Api) -> list[InstanceChange]:
    """What the instance needs before it can hold this configuration."""
    changes = needed_changes(api.settings, await api.instance())
    size, cap = api.settings.chunking.size, (await api.splitter()).cap
    return changes + [InstanceChange("chunking.size", "EmbeddingModelMaxChunkLength", cap, size)] * (
        size > cap
    )


async def emptied_by(api: Api, changes: Sequence[InstanceChange]) -> list[str]:
    """The slugs of the workspaces that would lose their documents."""
    emptying = any(change.name in EMPTYING for change in changes)
    return await api.slugs() if emptying else []


async def apply_changes(api: Api, project: Project, changes: Sequence[InstanceChange]) -> None:
    async with instance_lock(api):
        # Left behind empty, ours would look edited by hand.
        owner = workspaces.owner(project)
        if ours := [slug for slug in await emptied_by(api, changes) if workspaces.owner_of(slug) == owner]:
            await workspaces.remove(api, ours)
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
