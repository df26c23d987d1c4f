"""`ragaudit improve --judge NAME`: from a judge's disagreements with people to a better judge."""

from typing import Annotated

import typer

from ragaudit.cli._judging import ApiKeyEnv, BaseUrl
from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.terminal import plain, print_table
from ragaudit.labels import improving
from ragaudit.storage.project import Project
from ragaudit.views.improving import HEADER, candidate_rows, candidates_in_words

app = new_app()


def _show(found: improving.Improvement, as_json: bool) -> None:
    if as_json:
        candidates = [each.to_json() | {"diff": found.diff(each)} for each in found.candidates]
        print_json(found.to_json() | {"candidates": candidates})
        return
    for each in found.candidates[1:]:
        print(plain(found.diff(each)), end="\n\n")
    print_table(HEADER, candidate_rows(found))
    print(plain(f"\n{candidates_in_words(found)}"))
    if len(found.candidates) > 1:
        print(f"To accept one: `ragaudit improve --judge {found.judge} --accept CANDIDATE`.")


@app.command()
def improve(
    judge: Annotated[str, typer.Option(metavar="NAME", help="The judge to improve.")],
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another model to try. May be repeated.")
    ] = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    spend: Annotated[
        bool, typer.Option("--spend", help="Make the calls. Without it, only estimate them.")
    ] = False,
    accept: Annotated[
        str | None,
        typer.Option(metavar="CANDIDATE", help="Write a candidate that was shown to the judge's file."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Propose examples and wording from a judge's disagreements on judge-dev, and compare the candidates."""
    project = Project.find()
    if accept:
        diff = improving.accept(project, judge, accept)
        if as_json:
            print_json({"judge": judge, "accepted": accept, "diff": diff})
        else:
            print(
                plain(f"{diff}\n\nAccepted. Next: `ragaudit final judges --judge {judge}`, then `dvc repro`.")
            )
        return
    where = {key: value for key, value in {"base_url": base_url, "api_key_env": api_key_env}.items() if value}
    if where and not model:
        raise RagauditError("--base-url and --api-key-env describe the models to try. Name one with --model.")
    improver = improving.Improver(
        project, load_config(project), judge, [{"model": name, **where} for name in model or ()]
    )
    estimates = improver.estimate()
    if spend:
        _show(improver.run(), as_json)
    elif as_json:
        print_json({"judge": judge, "estimates": [each.to_json() for each in estimates]})
    else:
        print(plain("\n".join(f"Up to {each}." for each in estimates)))
        print("No call was made. Add --spend to go ahead; the cap in params.yaml applies.")
