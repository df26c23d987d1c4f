"""`ragaudit import FILE`: bring cases, traces or labels into the project."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from ragaudit.cli import _reading as reading
from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.terminal import plain
from ragaudit.pipeline.importing import (
    Imported,
    ImportedCases,
    Kind,
    import_cases,
    import_labelled,
    kind_of,
)
from ragaudit.pipeline.importing_logs import Signs, import_logs, import_users_traces, signs_of_a_log
from ragaudit.pipeline.scaffold import define_merge_driver
from ragaudit.storage.project import Project

app = new_app()


@app.command()
def import_(
    file: Annotated[
        Path,
        typer.Argument(
            help="JSON Lines, JSON, CSV, xlsx, Parquet, YAML or a TREC run. Logs also as gzip or a folder."
        ),
    ],
    kind: Annotated[
        str | None,
        typer.Option(
            "--as", metavar="cases|traces|labels|logs", help="What it holds, if the columns do not say."
        ),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="The judge whose question the labels answer.")
    ] = None,
    documents: Annotated[
        bool, typer.Option("--documents", help="Also put a SQuAD file's articles in corpus/.")
    ] = False,
    column: reading.Column = None,
    sheet: reading.Sheet = None,
    qrels: reading.Qrels = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring in cases, traces, labels or production logs: your own table, or a file from SQuAD, BEIR, MTRAG,
    Ragas, DeepEval, promptfoo, Phoenix or OpenTelemetry. Importing twice changes nothing."""
    project = Project.find()
    if kind is not None and kind not in get_args(Kind):
        raise RagauditError(f"--as cannot be '{kind}'. {suggest(kind, get_args(Kind))}")
    source = reading.source(file, column, sheet, qrels)
    kind = kind or ("labels" if judge else "cases" if documents else None)
    signs = signs_of_a_log(project, source) if kind in (None, "traces") and not qrels else Signs()
    kind = kind or ("logs" if signs.certain else kind_of(source))
    if (judge and kind != "labels") or (documents and kind != "cases"):
        raise RagauditError("--judge goes with labels only, and --documents with cases. Leave it out.")
    if qrels and kind in ("labels", "logs"):
        raise RagauditError("--qrels goes with cases or traces. Leave it out.")

    define_merge_driver(project)
    done: Imported
    if kind == "cases":
        done = import_cases(project, source, documents)
    elif kind == "traces":
        done = import_users_traces(project, source, signs)
    elif kind == "logs":
        done = import_logs(project, source)
    else:
        done = import_labelled(project, source, judge)
    if as_json:
        print_json({"kind": kind} | {key: value for key, value in vars(done).items() if key != "message"})
    else:
        print(plain(str(done.message)))
    if isinstance(done, ImportedCases) and done.differing:
        raise typer.Exit(1)
