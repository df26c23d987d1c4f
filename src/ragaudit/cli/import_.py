"""`ragaudit import FILE`: bring cases, traces or labels into the project."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, get_args

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.config import load_config
from ragaudit.errors import RagauditError, suggest
from ragaudit.files import Json
from ragaudit.project import Project
from ragaudit.tables.cases import case_from
from ragaudit.tables.columns import squash
from ragaudit.tables.importing import Kind, add_cases, add_documents, kind_of, store_traces, unused_columns
from ragaudit.tables.labelled import read_labelled
from ragaudit.tables.rows import read_rows
from ragaudit.tables.squad import squad_documents
from ragaudit.terminal import plain

app = new_app()

Outcome = tuple[Json, list[str]]


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:8]) + (f" and {len(listed) - 8:,} more" if len(listed) > 8 else "")


def _cases(project: Project, file: Path, with_documents: bool) -> Outcome:
    unused = unused_columns(file)
    dimensions = list(load_config(project).dataset.plan) if unused else []
    cases = [case_from(row, dimensions) for row in read_rows(file)]
    documents = squad_documents(file)
    if with_documents and not documents:
        raise RagauditError(f"{file} is not a SQuAD file, so it holds no documents. Leave out --documents.")
    written = add_documents(project, documents) if with_documents else 0
    merge = add_cases(project, cases)

    lines = [f"Cases: {len(merge.added):,} added to data/cases.jsonl, {merge.already_there:,} already there."]
    if merge.renamed:
        renamed = _some(f"{old} as {new}" for new, old in merge.renamed.items())
        lines.append(f"Added under a new id, because another case has theirs: {renamed}.")
    if merge.differing:
        lines.append(
            f"Not imported, because the project has another version of them: {_some(merge.differing)}. "
            "To take this file's, remove those lines from data/cases.jsonl and import it again."
        )
    if bare := sum(case.answerable and not case.evidence for case in merge.added):
        lines.append(f"With no evidence, so their retrieval is not measurable: {bare:,}.")
    if written:
        lines.append(f"Documents: {written:,} added to corpus/.")
    elif not all((project.corpus / name).exists() for name in documents):
        lines.append(
            "Their evidence is in the file's own articles. To put those in corpus/, add --documents."
        )
    lines.append(
        "Next: `dvc repro` checks and runs the cases, and `ragaudit dashboard` lets you review them."
    )
    return {
        "rows": len(cases),
        "added": len(merge.added),
        "file": "data/cases.jsonl",
        "already_there": merge.already_there,
        "renamed": merge.renamed,
        "differing": merge.differing,
        "documents": written,
        "unused_columns": [key for key in unused if squash(key) not in map(squash, dimensions)],
    }, lines


def _traces(project: Project, file: Path) -> Outcome:
    stored = store_traces(project, file)
    name = stored.path.relative_to(project.root).as_posix()
    return {
        "rows": stored.count,
        "added": stored.count if stored.new else 0,
        "file": name,
        "unused_columns": unused_columns(file),
    }, [
        f"Traces: {stored.count:,} {'stored' if stored.new else 'already'} in {name}.",
        f"Next: `ragaudit score {name} --out scores.jsonl` judges them as they are.",
        "Or, if they answer your cases, add this under `variants` in params.yaml and run `dvc repro`:",
        f"  imported: {{kind: recorded, path: {name}}}",
        "If their questions are not yet cases, import the file again with `--as cases`.",
    ]


def _labels(project: Project, file: Path, judge: str | None) -> Outcome:
    from ragaudit.labels.exchange import import_labels

    # All of them first, so that a bad row leaves nothing half imported.
    rows = list(read_labelled(file))
    blank = sum(row.passed is None for row in rows)
    added = import_labels(project, rows, judge)
    return {"rows": len(rows), "added": added, "unlabelled": blank}, [
        f"Labels: {added:,} added from {len(rows):,} rows"
        + (f", {blank:,} of them unlabelled." if blank else "."),
        "Next: `dvc repro` measures the judges against them.",
    ]


@app.command()
def import_(
    file: Annotated[Path, typer.Argument(help="A .jsonl, .json, .csv, .tsv or .xlsx file.")],
    kind: Annotated[
        str | None,
        typer.Option("--as", metavar="cases|traces|labels", help="What it holds, if the columns do not say."),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="The judge whose question the labels answer.")
    ] = None,
    documents: Annotated[
        bool, typer.Option("--documents", help="Also put a SQuAD file's articles in corpus/.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Bring in cases, traces or labels: your own table, or a file from SQuAD, Ragas, DeepEval, promptfoo,
    Phoenix or OpenTelemetry. Importing twice changes nothing."""
    project = Project.find()
    if kind is not None and kind not in get_args(Kind):
        raise RagauditError(f"--as cannot be '{kind}'. {suggest(kind, get_args(Kind))}")
    if next(read_rows(file), None) is None:
        raise RagauditError(
            f"{file} has no rows. Check that it is the file you meant, and that it was saved."
        )
    kind = kind or ("labels" if judge else "cases" if documents else kind_of(file))
    if (judge and kind != "labels") or (documents and kind != "cases"):
        raise RagauditError("--judge goes with labels only, and --documents with cases. Leave it out.")

    if kind == "cases":
        report, lines = _cases(project, file, documents)
    elif kind == "traces":
        report, lines = _traces(project, file)
    else:
        report, lines = _labels(project, file, judge)
    if as_json:
        print_json({"kind": kind, **report})
    else:
        if unused := report.get("unused_columns"):
            lines.insert(1, f"Columns not used: {_some(unused)}.")
        print(plain("\n".join(lines)))
    if report.get("differing"):
        raise typer.Exit(1)
