"""`ragaudit add JUDGE...`: put more of the judges that ship into the project."""

from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import write_bytes
from ragaudit.core.terminal import print_table
from ragaudit.evaluators.judges import judges_folder, load_judges, more_judges, read_judge
from ragaudit.storage.project import Project

app = new_app()


@app.command()
def add(
    judges: Annotated[
        list[str] | None, typer.Argument(help="With none, list those that can be added.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add judges that ship with ragaudit to data/judges/. One that the project has is left as it is."""
    shipped, names = more_judges(), list(dict.fromkeys(judges or ()))
    for name in names:
        if name not in shipped:
            raise RagauditError(f"There is no judge '{name}' to add. {suggest(name, shipped)}")
    questions = {name: read_judge(path).question for name, path in shipped.items()}
    if not names:
        if as_json:
            print_json({"judges": questions})
        else:
            print_table(["Judge", "Asks"], questions.items())
        return
    project = Project.find()
    there = load_judges(project)
    added = [name for name in names if name not in there]
    for name in added:
        write_bytes(judges_folder(project) / f"{name}.yaml", shipped[name].read_bytes())
    skipped = [name for name in added if not read_judge(shipped[name]).has_offline_rule]
    skipped *= not load_config(project).judge.model
    if as_json:
        print_json({"added": added, "need_a_model": skipped})
        return
    print(f"Added to data/judges/: {', '.join(added)}." if added else "The project has these already.")
    if skipped:
        print(f"Skipped until you set judge.model in params.yaml: {', '.join(skipped)}.")
    print("Next: `ragaudit estimate`, then `dvc repro`.")
