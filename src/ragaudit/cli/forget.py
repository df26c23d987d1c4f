"""`ragaudit forget`: remove a user's or a period's production traces."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.params import load_config
from ragaudit.core.errors import counted, some_of
from ragaudit.core.terminal import plain
from ragaudit.production import forgetting
from ragaudit.production.opening import project_logs
from ragaudit.storage.project import Project

app = new_app()


def _lines(done: forgetting.Removed) -> Iterator[str]:
    found = f"Removed {counted(done.traces, 'trace')}." if done.traces else "No stored trace matches."
    yield f"{found} Later imports leave such traces out."
    if done.without_user:
        yield f"Traces that name no user, and so were not searched: {done.without_user:,}."
    if done.cases:
        yield f"Removed the cases that were drafted from them: {some_of(done.cases)}."
    if done.files:
        yield f"Removed their masked copies from {some_of(done.files)}. Commit that, after `dvc repro`."
    if done.still_in_judges:
        yield f"Still an example in {some_of(done.still_in_judges)}. Remove it there by hand."
    if done.still_in_git:
        yield "Git still has earlier versions of these, as does every clone and DVC remote that got them:"
        yield from (f"  {name} ({some_of(commits)})" for name, commits in done.still_in_git.items())
        yield "To remove them there, rewrite the history, as with git-filter-repo."
    elif done.traces:
        yield "Git has none of them."
    if done.log_files:
        yield f"Your own log files are as they were: {some_of(done.log_files)}."


@app.command()
def forget(
    user: Annotated[str | None, typer.Option(metavar="ID", help="As the logs name the user.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="From this day on.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="Up to and with this day.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the traces.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove production traces for good, with their scores, labels, notes and drafted cases, and say what git
    still has. A trace must match every option."""
    project = Project.find()
    logs = project_logs(project, load_config(project))
    which = forgetting.what_to_forget(logs, user, since and since.date(), until and until.date())
    if dry_run:
        found = forgetting.count(logs, which)
        result, lines = {"traces": found}, [f"That would remove {counted(found, 'trace')}."]
    else:
        done = forgetting.forget(project, logs, which)
        result, lines = asdict(done), list(_lines(done))
    if as_json:
        print_json(result)
    else:
        print(plain("\n".join(lines)))
