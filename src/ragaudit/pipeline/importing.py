"""Importing a table: what it holds, what was done with it, and what to do next."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote
from typing import Literal, NamedTuple

from ragaudit.config.params import Config, load_config
from ragaudit.config.systems import RecordedSettings
from ragaudit.core.errors import RagauditError, counted, some_of
from ragaudit.core.files import digest
from ragaudit.pipeline.storing import add_cases, add_documents, store_traces
from ragaudit.storage.project import Project
from ragaudit.tables.cases import CaseTable, read_case_table, sign_of_a_log
from ragaudit.tables.cells import is_empty
from ragaudit.tables.columns import squash
from ragaudit.tables.labelled import forget_label_columns, read_labelled
from ragaudit.tables.rows import Row, read_rows
from ragaudit.tables.source import Source, Table, source_of
from ragaudit.tables.squad import squad_documents
from ragaudit.tables.traces import read_traces

Kind = Literal["cases", "traces", "labels", "logs"]


class ImportMessage(NamedTuple):
    stored: list[str]
    notes: list[str]
    next_steps: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.stored, *self.notes, *self.next_steps])


@dataclass(frozen=True, kw_only=True)
class Imported:
    """Each field but `message`, which says the same to people, is a key of `import --json`."""

    rows: int
    added: int
    unused_columns: list[str]
    reading_notes: list[str]
    message: ImportMessage


@dataclass(frozen=True, kw_only=True)
class ImportedLabels(Imported):
    unlabelled: int


@dataclass(frozen=True, kw_only=True)
class ImportedFile(Imported):
    file: str


@dataclass(frozen=True, kw_only=True)
class ImportedTraces(ImportedFile):
    # One for each run that the table held.
    files: list[str]


@dataclass(frozen=True, kw_only=True)
class ImportedCases(ImportedFile):
    already_there: int
    renamed: dict[str, str]
    differing: list[str]
    documents: int
    # The table's answers are the system's, so none became an expected answer.
    answers_left_out: bool


def _filled(row: Row, name: str) -> bool:
    keys = row.columns.rivals.get(name) or [row.columns.fields.get(name, "")]
    return not all(is_empty(row.values.get(key)) for key in keys)


def _of_a_retriever(row: Row) -> bool:
    """Under a vaguer name, passages with no answer are as often what the question was written from."""
    fields = row.columns.fields
    if "answer" in fields or _filled(row, "expected_answer"):
        return row.values.get("retrieval_only") is True
    return any(squash(key).startswith("retrieved") and _filled(row, name) for name, key in fields.items())


def kind_of(file: Source | Path) -> Kind:
    """What the table holds, where that can be told from the columns that are filled in."""
    answered = labelled = of_a_trace = False
    for row in read_rows(file):
        if _of_a_retriever(row):
            return "traces"
        if _filled(row, "answer"):
            answered = True
            labelled = labelled or _filled(row, "label")
            of_a_trace = of_a_trace or bool(sign_of_a_log(row))
        if labelled or (of_a_trace and "label" not in row.columns.fields):
            break
    if not answered:
        return "cases"
    if not (labelled or of_a_trace):
        raise RagauditError(
            f"{file} has questions and answers, and nothing says whose answers they are. "
            "Add `--as cases` if they are the expected ones, or `--as traces` if your system gave them."
        )
    return "labels" if labelled else "traces"


def _first_row(source: Source) -> Row:
    for row in read_rows(source):
        return row
    raise RagauditError(f"{source} has no rows. Check that it is the file you meant, and that it was saved.")


def _trace_files(project: Project, config: Config) -> Iterator[Path]:
    yield from sorted((project.data / "traces").glob("*.jsonl"))
    for system in config.variants.values():
        if isinstance(system, RecordedSettings) and (project.root / system.path).is_file():
            yield project.root / system.path


def _traces_in(table: Table) -> set[str]:
    try:
        return {digest(trace.to_json()) for trace in read_traces(table)}
    except RagauditError:
        return set()


def _why_not_expected(project: Project, config: Config, source: Source, table: CaseTable) -> str | None:
    """What shows that the table's answers are the system's own."""
    if table.sign_of_a_log:
        return f"it has the column '{table.sign_of_a_log}'"
    if (
        table.answers
        and (known := list(_trace_files(project, config)))
        and (given := _traces_in(replace(source)))
    ):
        for path in known:
            # A log may have grown since, or been cut down.
            if (recorded := _traces_in(path)) and (given <= recorded or recorded <= given):
                return f"{path.name} has them as traces"
    return None


def _about_answers(table: CaseTable, why_not_expected: str | None) -> list[str]:
    if not why_not_expected:
        return [
            "The `answer` column is taken as the expected answer: nothing in the file says whose it is. "
            "If your system gave those answers, remove these cases and import the file with `--as traces`."
        ] * bool(table.answers)
    if all(case.accepted_answers or not case.answerable for case in table.cases):
        return []
    return [
        f"The file's answers look like your system's own ({why_not_expected}), so none is stored as an "
        "expected answer. Write those in `ragaudit dashboard`. If the file does hold the right answers, "
        "remove these cases and import it again with `--column expected_answer=NAME`."
    ]


def import_cases(project: Project, file: Source | Path, with_documents: bool = False) -> ImportedCases:
    config = load_config(project)
    plan = config.dataset.targets
    source = source_of(file)
    _first_row(source)
    table = read_case_table(source, plan)
    why_not_expected = _why_not_expected(project, config, source, table)
    cases = table.cases if why_not_expected else table.answered()
    documents = squad_documents(Path(str(source)))
    if with_documents and not documents:
        raise RagauditError(f"{file} is not a SQuAD file, so it holds no documents. Leave out --documents.")
    written = add_documents(project, documents) if with_documents else 0
    merge = add_cases(project, cases)

    stored = f"Cases: {len(merge.added):,} added to data/cases.jsonl, {merge.already_there:,} already there."
    lines = _about_answers(table, why_not_expected) + source.notes()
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
    next_step = "Next: `dvc repro` checks and runs the cases, and `ragaudit dashboard` lets you review them."
    return ImportedCases(
        rows=len(cases),
        added=len(merge.added),
        file="data/cases.jsonl",
        already_there=merge.already_there,
        renamed=merge.renamed,
        differing=merge.differing,
        documents=written,
        unused_columns=list(source.unused),
        reading_notes=source.notes(),
        answers_left_out=bool(why_not_expected),
        message=ImportMessage([stored], lines, [next_step]),
    )


def import_traces(project: Project, file: Source | Path, private: bool = False) -> ImportedTraces:
    source = source_of(file)
    runs: list[str] = []
    if "promptfoo_run" in _first_row(source).values:
        runs = list(dict.fromkeys(row.values.get("promptfoo_run") or "" for row in read_rows(source)))
    stem = Path(str(source)).stem
    if len(runs) > 1:
        variants = [re.sub(r"\W+", "_", run.lower()).strip("_") for run in runs]
        stored = [store_traces(project, replace(source, sheet=run), f"{stem}-{run}", private) for run in runs]
    else:
        variants = ["imported"]
        stored = [store_traces(project, source, f"{stem}-{source.sheet}" if source.sheet else stem, private)]
    names = [each.path.relative_to(project.root).as_posix() for each in stored]
    from_here = quote(os.path.relpath(stored[0].path))
    lines = [
        *(
            f"Traces: {each.count:,} {'stored' if each.new else 'already'} in {name}."
            for each, name in zip(stored, names, strict=True)
        ),
        *["They look like real users', so they are masked, and git ignores them."] * private,
    ]
    next_steps = [
        f"Next: `ragaudit score {from_here} --out scores.jsonl` judges them as they are.",
        "To see them in the dashboard, add this under `variants` in params.yaml and run `dvc repro`:",
        *(
            f"  {variant}: {{kind: recorded, path: {name}}}"
            for variant, name in zip(variants, names, strict=True)
        ),
        "To make cases of their questions too, import the file again with `--as cases`. "
        "The system's answers do not become expected answers.",
    ]
    return ImportedTraces(
        rows=sum(each.count for each in stored),
        added=sum(each.count for each in stored if each.new),
        file=names[0],
        files=names,
        unused_columns=list(source.unused),
        reading_notes=source.notes(),
        message=ImportMessage(lines, source.notes(), next_steps),
    )


def import_labelled(project: Project, file: Source | Path, judge: str | None) -> ImportedLabels:
    from ragaudit.experiments.pool import load_pool
    from ragaudit.labels.exchange import import_labels

    source = source_of(file)
    _first_row(source)
    # All of them first, so that a bad row leaves nothing half imported.
    rows = list(read_labelled(source))
    forget_label_columns(source)
    blank = sum(row.passed is None for row in rows)
    added = import_labels(project, rows, judge, [item.trace for item in load_pool(project)])
    stored = f"Labels: {added:,} added from {counted(len(rows), 'row')}"
    stored += f", {blank:,} of them unlabelled." if blank else "."
    step = "Next: `ragaudit status` shows the rates that they correct, and `dvc repro` measures the judges."
    return ImportedLabels(
        rows=len(rows),
        added=added,
        unlabelled=blank,
        unused_columns=list(source.unused),
        reading_notes=source.notes(),
        message=ImportMessage([stored], source.notes(), [step]),
    )
