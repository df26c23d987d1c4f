"""Importing what real users asked, so that none of it goes into git."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Trace
from ragaudit.pipeline.importing import Imported, ImportMessage, import_traces
from ragaudit.production.columns import log_columns, with_metadata
from ragaudit.production.masking import mask
from ragaudit.production.pieces import pieces, rows_of
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases
from ragaudit.tables.cells import is_nothing
from ragaudit.tables.rows import read_rows
from ragaudit.tables.source import Source
from ragaudit.tables.traces import traces_in

_ROWS_LOOKED_AT = 1000
# No test run is so large.
_LARGE = 50 * 2**20


@dataclass(frozen=True)
class Signs:
    # The questions seem to be real users'.
    private: bool = False
    timed: bool = False
    # It is a production log and nothing else.
    certain: bool = False


@dataclass(frozen=True, kw_only=True)
class ImportedLogs(Imported):
    folder: str
    already_there: int
    updated: int
    forgotten: int
    set_aside: int
    bad_rows: list[str]


def signs_of_a_log(project: Project, source: Source) -> Signs:
    """By its first rows. Answers to the project's cases, or with a reference or a label, come from a test."""
    path = Path(str(source))
    if path.is_dir() or path.suffix.lower() == ".gz":
        return Signs(True, True, True)
    bad: list[object] = []
    own = replace(source, bad_rows=bad.append)
    filled: set[str] = set()
    traces: list[Trace] = []
    # The reading that follows says what is wrong.
    with suppress(RagauditError, OSError), TemporaryDirectory() as scratch:
        for piece in islice(pieces(path, own, Path(scratch)), 1):
            bad += piece.bad_rows
            for row, trace in islice(
                traces_in(own, read_rows(own, Trace, rows_of(piece, own))), _ROWS_LOOKED_AT
            ):
                values = with_metadata(row).values
                named = {field: [key] for field, key in row.columns.fields.items()}
                named |= log_columns(tuple(values), own.chosen)
                filled.update(
                    field for field, keys in named.items() if not all(is_nothing(values[key]) for key in keys)
                )
                if "label" in filled or trace.accepted_answers or trace.evidence:
                    return Signs()
                traces.append(trace)
    if not traces:
        return Signs()
    of_users = bool(filled & {"feedback", "user_id"})
    with suppress(RagauditError):
        cases = {case.key for case in read_cases(project.cases)}
        if not of_users and sum(each.key in cases for each in traces) > 0.9 * len(traces):
            return Signs()
    timed = "answered_at" in filled
    logged = timed or of_users or filled & {"trace_id", "conversation_id"}
    private = bool(logged) or any(mask(each.question) != each.question for each in traces)
    return Signs(private, timed, timed and (of_users or bool(bad) or path.stat().st_size > _LARGE))


def import_logs(project: Project, source: Source) -> ImportedLogs:
    from ragaudit.production.opening import project_logs

    config = load_config(project)
    logs, path = project_logs(project, config), Path(str(source))
    columns = config.production.columns
    how = Source(Path(), {**columns, **source.columns}, source.sheet or config.production.sheet)
    how.found.update(columns.values())
    done = logs.add([path], how)
    if not (rows := done.added + done.already_there + done.forgotten + done.set_aside):
        raise RagauditError(f"There are no traces in {path}. Check that it is the log you meant.")
    folder = logs.folder.path.name
    has_stage = "ragaudit stage production" in (project.root / "dvc.yaml").read_text(encoding="utf-8")
    stored = (
        f"Logs: {done.added:,} added to {folder}/, which git ignores, {done.already_there:,} already there."
    )
    notes = [
        *[f"Updated, as with feedback that came later: {done.updated:,}."] * bool(done.updated),
        *[f"Left out, because `ragaudit forget` removed them: {done.forgotten:,}."] * bool(done.forgotten),
        *done.notes,
        *[f"The rows that were set aside are listed in {folder}/state.json."] * bool(done.set_aside),
    ]
    next_step = (
        f"Next: {'' if has_stage else '`ragaudit upgrade`, then '}`dvc repro` judges a sample of each day, "
        "and the Production page of `ragaudit dashboard` shows what fails."
    )
    return ImportedLogs(
        rows=rows,
        added=done.added,
        folder=folder,
        already_there=done.already_there,
        updated=done.updated,
        forgotten=done.forgotten,
        set_aside=done.set_aside,
        bad_rows=done.bad_rows,
        unused_columns=done.unused_columns,
        reading_notes=done.notes,
        message=ImportMessage([stored], notes, [next_step]),
    )


def import_users_traces(project: Project, source: Source, signs: Signs) -> Imported:
    """Traces that may be a log. They join the logs too, where `ragaudit forget` can find their users."""
    try:
        done = import_traces(project, source, signs.private)
    except RagauditError:
        if not signs.timed:
            raise
        return import_logs(project, source)
    if signs.timed:
        with suppress(RagauditError):
            as_logs = import_logs(project, source).message
            done.message.stored.extend([*as_logs.stored, "To store a log only there, add `--as logs`."])
    return done
