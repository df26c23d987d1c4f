"""Relevance labels (qrels) of TREC and BEIR, and TREC runs."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import Json
from ragaudit.core.records import Case, Evidence, Trace
from ragaudit.core.text import read_text
from ragaudit.tables.cells import shown
from ragaudit.tables.columns import squash
from ragaudit.tables.source import Source

T = TypeVar("T", Case, Trace)
_QRELS_HEADER = (
    r"(?:q|query|question|topic|case)(?:id)?$",
    r"(?:corpus|doc|document|passage|chunk|p|d)(?:id|no)?$",
    r"score|rel|grade|label|judg",
)
_RUN_LINE = re.compile(rb"\s*\S+[ \t]+(?:Q?0|q0)[ \t]+\S+[ \t]+\d+[ \t]+[-+.\deE]+[ \t]+\S+\s*")


def is_run(path: Path) -> bool:
    if path.suffix.lower() in (".trec", ".run"):
        return True
    with path.open("rb") as file:
        return bool(_RUN_LINE.fullmatch(file.readline(1000)))


def run_row(query: str, scores: dict[str, float]) -> Json:
    """A retriever's trace, which has only the query's id for a question."""
    # As trec_eval does: by score and then by id, whatever the ranks say.
    ranked = sorted(scores.items(), key=itemgetter(1, 0), reverse=True)
    passages = [{"text": "", "id": passage, "score": score} for passage, score in ranked]
    trace = {"case_id": query, "question": query, "answer": "", "history": [], "retrieved": passages}
    return trace | {"retrieval_only": True, "format_version": len(Trace.upgrades) + 1}


def run_rows(path: Path) -> Iterator[tuple[str, Json]]:
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            query, _, passage, _, score, _ = line.split()
            scores = found[query]
            if passage in scores:
                raise RagauditError(
                    f"{path}, line {number}: {passage} is listed twice for query {query}. Keep one, "
                    "and give each run its own file."
                )
            scores[passage] = value = float(score)
            if not math.isfinite(value):
                raise ValueError
        except ValueError:
            if line.strip():
                raise RagauditError(
                    f"{path}, line {number}: {shown(line)} is not a line of a TREC run. "
                    "Write `QUERY_ID Q0 PASSAGE_ID RANK SCORE NAME`."
                ) from None
    for query, scores in found.items():
        yield f"query {query}", run_row(query, scores)


def _named_places(cells: list[str]) -> list[int] | None:
    """Where a header has the query, the passage and the grade."""
    places = [[at for at, cell in enumerate(cells) if re.match(name, squash(cell))] for name in _QRELS_HEADER]
    return [found[0] for found in places] if all(places) else None


def read_qrels(path: Path) -> dict[str, dict[str, float]]:
    """The grade of each passage, by query."""
    if not path.is_file():
        raise RagauditError(f"{path}, named for the qrels, is not a file. Check the path.")
    lines = [(number, line) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()]
    first = lines[0][1].strip() if lines else ""
    # BEIR's ids may hold spaces.
    separator = next((each for each in ("\t", None, ",", ";") if len(first.split(each)) > 2), None)
    rows = [[cell.strip(' "') for cell in line.rstrip(" \t,;").split(separator)] for _, line in lines]
    width = len(rows[0]) if rows else 0
    named = _named_places(rows[0]) if rows and not rows[0][-1].lstrip("-").isdigit() else None
    places = named or ([0, -2, -1] if width in (3, 4) else [])
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for (number, line), cells in islice(zip(lines, rows, strict=True), bool(named), None):
        try:
            query, passage, written = (cells[at] for at in places)
            if not math.isfinite(grade := float(written)) or not (named or len(cells) == width):
                raise ValueError
        except (ValueError, IndexError):
            raise RagauditError(
                f"{path}, line {number}: {shown(line)} is not a relevance label. Write `QUERY_ID 0 "
                "PASSAGE_ID GRADE` as TREC does, or BEIR's columns query-id, corpus-id and score."
            ) from None
        if grades[query].setdefault(passage, grade) != grade:
            raise RagauditError(f"{path}, line {number}: {passage} has two grades for {query}. Keep one.")
    if not grades:
        raise RagauditError(f"{path} holds no relevance labels. Check that it is the file you meant.")
    return grades


def with_qrels(records: Iterable[T], source: Source) -> Iterator[T]:
    """The labels of a query replace the evidence of the case with its id."""
    if source.qrels is None:
        yield from records
        return
    grades = read_qrels(source.qrels)
    met, unlabelled = set(), []
    for record in records:
        name = record.id if isinstance(record, Case) else record.case_id
        if name not in grades:
            unlabelled += [name or "none"] * record.answerable
        else:
            met.add(name)
            labels = grades[name].items() if record.answerable else ()
            evidence = [Evidence(passage_id=passage, grade=grade) for passage, grade in labels if grade > 0]
            record = record.model_copy(update={"evidence": evidence})
        yield record
    if not met:
        raise RagauditError(
            f"No query of {source.qrels} ({some_of(grades)}) has the id of a row of {source} "
            f"({some_of(dict.fromkeys(unlabelled))}). Name the column of those ids: "
            f"`{source.naming({'id': 'NAME'})}`."
        )
    if unlabelled:
        source.remarks[f"Rows that {source.qrels.name} has no labels for: {len(unlabelled):,}."] = None
    if missing := len(grades) - len(met):
        source.remarks[
            f"Queries of {source.qrels.name} that have no row, and count nowhere: {missing:,}."
        ] = None
