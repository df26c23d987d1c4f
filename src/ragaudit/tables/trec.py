"""Relevance labels (qrels) of TREC and BEIR, and TREC runs."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import Json
from ragaudit.core.records import Case, Evidence, Trace
from ragaudit.core.text import read_text
from ragaudit.tables.cells import shown
from ragaudit.tables.source import Source

T = TypeVar("T", Case, Trace)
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


def read_qrels(path: Path) -> dict[str, dict[str, float]]:
    """The grade of each passage, by query."""
    if not path.is_file():
        raise RagauditError(f"{path}, named for the qrels, is not a file. Check the path.")
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    lines = [(number, line) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()]
    for number, line in lines:
        # BEIR's ids may hold spaces.
        splits = (line.split("\t"), line.split(), line.split(","))
        cells = next((cells for cells in splits if len(cells) in (3, 4)), [])
        try:
            query, passage, grade = cells[0].strip(' "'), cells[-2].strip(' "'), float(cells[-1].strip('"'))
            if not math.isfinite(grade):
                raise ValueError
        except (ValueError, IndexError):
            if cells and number == lines[0][0]:
                continue  # BEIR's header
            raise RagauditError(
                f"{path}, line {number}: {shown(line)} is not a relevance label. Write "
                "`QUERY_ID 0 PASSAGE_ID GRADE` as TREC does, or the same without the 0 as BEIR does."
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
