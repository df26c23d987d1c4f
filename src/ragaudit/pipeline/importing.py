"""Importing a table: what it holds, what was done with it, and what to do next."""

from itertools import islice
from pathlib import Path
from typing import Literal

from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import Json
from ragaudit.pipeline.storing import add_cases, add_documents, store_traces
from ragaudit.storage.project import Project
from ragaudit.tables.cases import answer_is_ambiguous, read_cases
from ragaudit.tables.cells import is_empty
from ragaudit.tables.columns import squash
from ragaudit.tables.labelled import read_labelled
from ragaudit.tables.rows import Row, read_rows
from ragaudit.tables.squad import squad_documents

Kind = Literal["cases", "traces", "labels"]
# What was done, for programs and for people.
Imported = tuple[Json, list[str]]


def _filled(row: Row, name: str) -> bool:
    keys = row.columns.rivals.get(name) or [row.columns.fields.get(name, "")]
    return not all(is_empty(row.values.get(key)) for key in keys)


def kind_of(path: Path) -> Kind:
    """What the table holds, where that can be told from the columns that are filled in."""
    answered = labelled = of_a_trace = False
    for row in read_rows(path):
        if _filled(row, "answer"):
            answered = True
            labelled = labelled or _filled(row, "label")
            of_a_trace = of_a_trace or not answer_is_ambiguous(row)
        if labelled or (of_a_trace and "label" not in row.columns.fields):
            break
    if not answered:
        return "cases"
    if not (labelled or of_a_trace):
        raise RagauditError(
            f"{path} has questions and answers, and nothing says whose answers they are. "
            "Add `--as cases` if they are the expected ones, or `--as traces` if your system gave them."
        )
    return "labels" if labelled else "traces"


def _first_rows(path: Path) -> list[Row]:
    if rows := list(islice(read_rows(path), 100)):
        return rows
    raise RagauditError(f"{path} has no rows. Check that it is the file you meant, and that it was saved.")


def _unused_columns(path: Path) -> list[str]:
    return list(dict.fromkeys(key for row in _first_rows(path) for key in row.columns.unused))


def _not_used(columns: list[str]) -> list[str]:
    """Said so that a misspelt name is noticed."""
    return [f"Columns not used: {some_of(columns)}."] if columns else []


def import_cases(project: Project, file: Path, with_documents: bool = False) -> Imported:
    plan = load_config(project).dataset.targets
    unused = [key for key in _unused_columns(file) if squash(key) not in map(squash, plan)]
    cases = read_cases(file, plan)
    documents = squad_documents(file)
    if with_documents and not documents:
        raise RagauditError(f"{file} is not a SQuAD file, so it holds no documents. Leave out --documents.")
    written = add_documents(project, documents) if with_documents else 0
    merge = add_cases(project, cases)

    lines = [f"Cases: {len(merge.added):,} added to data/cases.jsonl, {merge.already_there:,} already there."]
    lines += _not_used(unused)
    if merge.renamed:
        renamed = some_of(f"{old} as {new}" for new, old in merge.renamed.items())
        lines.append(f"Added under a new id, because another case has theirs: {renamed}.")
    if merge.differing:
        lines.append(
            f"Not imported, because the project has another version of them: {some_of(merge.differing)}. "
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
        "unused_columns": unused,
    }, lines


def import_traces(project: Project, file: Path) -> Imported:
    unused = _unused_columns(file)
    stored = store_traces(project, file)
    name = stored.path.relative_to(project.root).as_posix()
    return {
        "rows": stored.count,
        "added": stored.count if stored.new else 0,
        "file": name,
        "unused_columns": unused,
    }, [
        f"Traces: {stored.count:,} {'stored' if stored.new else 'already'} in {name}.",
        *_not_used(unused),
        f"Next: `ragaudit score {name} --out scores.jsonl` judges them as they are.",
        "To see them in the dashboard, add this under `variants` in params.yaml and run `dvc repro`:",
        f"  imported: {{kind: recorded, path: {name}}}",
        "To make cases of their questions too, import the file again with `--as cases`.",
    ]


def import_labelled(project: Project, file: Path, judge: str | None) -> Imported:
    from ragaudit.labels.exchange import import_labels

    _first_rows(file)
    # All of them first, so that a bad row leaves nothing half imported.
    rows = list(read_labelled(file))
    blank = sum(row.passed is None for row in rows)
    added = import_labels(project, rows, judge)
    return {"rows": len(rows), "added": added, "unlabelled": blank}, [
        f"Labels: {added:,} added from {len(rows):,} rows"
        + (f", {blank:,} of them unlabelled." if blank else "."),
        "Next: `dvc repro` measures the judges against them.",
    ]
