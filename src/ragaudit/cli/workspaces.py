"""`ragaudit workspaces`: look after what ragaudit made on an AnythingLLM instance."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.terminal import plain, print_table
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm import upkeep
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.borrowing import contact

app = new_app()


def _instances(project: Project, variant: str | None) -> dict[str, Api]:
    """By address, each with the first variant that uses it."""
    config = load_config(project)
    found: dict[str, Api] = {}
    for name in [variant] if variant else [config.baseline, *config.variants]:
        if isinstance(settings := config.system(name), AnythingLLMSettings):
            found.setdefault(settings.url, Api(project, settings))
    if not found:
        raise RagauditError(
            f"params.yaml: {variant or 'the system'} is not of `kind: anythingllm`, the one kind with "
            "workspaces."
        )
    return found


def _apply(api: Api, project: Project, agreed: bool, as_json: bool) -> None:
    changes = contact(api, upkeep.plan_changes(api))
    emptied = contact(api, upkeep.emptied_by(api, changes))
    lines = [f"{each.name}: {each.now or 'unset'} -> {each.wanted}" for each in changes]
    if emptied:
        lines.append(f"That EMPTIES every workspace on the instance, for good: {', '.join(emptied)}.")
    plan = plain("\n".join([f"For every user of {api.settings.url}:", *lines]))
    if changes and not agreed and not (sys.stdin.isatty() and typer.confirm(f"{plan}\nGo on?", err=True)):
        raise RagauditError(f"{plan}\nNothing was changed. Add --yes to go ahead.")
    contact(api, upkeep.apply_changes(api, project, changes))
    if as_json:
        print_json({"changed": {each.name: each.wanted for each in changes}, "emptied": emptied})
    else:
        print(f"{plan}\nDone." if changes else "The instance is as params.yaml says already.")


@app.command()
def workspaces(
    slugs: Annotated[list[str] | None, typer.Argument(help="Only these workspaces.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove them. Stored answers are kept.")] = False,
    everyones: Annotated[
        bool, typer.Option("--all", help="Also those of other projects and clones.")
    ] = False,
    apply: Annotated[
        bool, typer.Option("--apply", help="Give the instance the embedder and limits of params.yaml.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before --apply.")] = False,
    variant: Annotated[str | None, typer.Option(help="Use this variant's instance and settings.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List or remove the AnythingLLM workspaces that ragaudit made for this project."""
    project = Project.find()
    instances = _instances(project, variant)
    if apply:
        if remove or slugs or everyones:
            raise RagauditError("--apply changes the instance, not chosen workspaces. Run it on its own.")
        _apply(next(iter(instances.values())), project, yes, as_json)
        return
    ours = [each for api in instances.values() for each in contact(api, upkeep.list_ours(api, project))]
    if unknown := set(slugs or ()) - {each.slug for each in ours}:
        raise RagauditError(
            f"ragaudit has no workspace {plain(min(unknown))}, and touches no other. `ragaudit workspaces "
            "--all` lists those that it made."
        )
    chosen = [each for each in ours if (each.slug in slugs if slugs else everyones or each.this_project)]
    for url, api in instances.items() if remove else ():
        contact(api, upkeep.remove_ours(api, [each.slug for each in chosen if each.url == url]))
    if as_json:
        print_json({"removed" if remove else "workspaces": [asdict(each) for each in chosen]})
        return
    if chosen:
        print_table(
            ["Workspace", "Made", "Documents", "Project"],
            (
                [
                    each.slug,
                    each.created_at[:10],
                    f"{each.documents:,}{'' if each.finished else ', unfinished'}",
                    "this one" if each.this_project else "another",
                ]
                for each in chosen
            ),
        )
    others = 0 if slugs else len(ours) - len(chosen)
    more = f" With --all, {others:,} more of other projects." if others else ""
    print(f"{'Removed' if remove else 'Workspaces'}: {len(chosen):,}.{more}")
