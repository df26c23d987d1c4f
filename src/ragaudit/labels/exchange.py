"""Labels to and from tables, with who made them and how they were sampled."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json
from ragaudit.core.records import Trace
from ragaudit.evaluators.judges import Judge, load_judges
from ragaudit.labels.book import Entry, LabelBook, Mark, entry, open_books
from ragaudit.labels.content import blind_with_id
from ragaudit.labels.matching import KnownTraces, LabelledRow
from ragaudit.labels.sheets import ID_COLUMN, SheetEvent, row_id
from ragaudit.storage.events import Author, Events, current_person
from ragaudit.storage.project import Project
from ragaudit.tables.cells import as_number
from ragaudit.tables.labelled import Labelled


def _place(row: Labelled) -> str:
    return f"The row with the question {row.trace.question[:80]!r}"


def cell(row: Labelled, column: str) -> str:
    value = row.fields.get(column)
    return "" if value is None else str(value).strip()


def weight_of(row: Labelled) -> float:
    try:
        weight = as_number(row.fields["sampling_weight"]) if cell(row, "sampling_weight") else 1.0
    except ValueError:
        weight = None
    if weight is None or weight <= 0:
        raise RagauditError(
            f"{_place(row)} has the sampling_weight {cell(row, 'sampling_weight')!r}. "
            "Give a number above 0, or leave it empty."
        )
    return weight


def by_model(row: Labelled) -> bool:
    kind = cell(row, "author_kind").lower()
    if kind not in ("", "person", "model"):
        raise RagauditError(f"{_place(row)} has the author_kind {kind!r}. Write person or model.")
    return kind == "model"


def judge_named(row: Labelled) -> str:
    """As the row's `judge` column has it, in the form in which judges' names are compared."""
    return "_".join(cell(row, "judge").lower().split())


def _judge_of(row: Labelled, judges: dict[str, Judge], given: str | None) -> Judge:
    by_name = {name.lower(): judge for name, judge in judges.items()}
    name = judge_named(row) or (given or "").lower()
    if not name:
        raise RagauditError(
            f"{_place(row)} has a label but names no judge. Add `--judge NAME`, or a column `judge`. "
            f"{suggest('', judges)}"
        )
    if name not in by_name:
        raise RagauditError(f"{_place(row)}: there is no judge '{name}'. {suggest(name, judges)}")
    return by_name[name]


def _entry(judge: Judge, row: Labelled, match: LabelledRow) -> Entry | None:
    """A comment with no label is kept as a skip, if it was made on a sheet."""
    reason = cell(row, "comment") or cell(row, "reason")
    if row.passed is None and not (reason and match.from_sheet):
        return None
    if why_not := judge.why_not(match.trace):
        raise RagauditError(
            f"{_place(row)} cannot take a label for {judge.name}. {why_not} "
            "Complete the row, or empty its label."
        )
    mark: Mark = "skip" if row.passed is None else "pass" if row.passed else "fail"
    return entry(match.trace, mark, reason=reason, draw=match.draw, weight=weight_of(row))


def _news(book: LabelBook, author: Author, entries: dict[str, Entry]) -> list[Entry]:
    """Those that say something which this author has not said already."""
    labels, news = book.all_labels("model" if author.kind == "model" else "person"), []
    said = {content: each.label for content, each, event in book.entries() if event.author == author}
    for content, each in entries.items():
        known = labels.get(content)
        if each.label == "skip" and said.get(content, "skip") != "skip":
            continue
        new_reason = known and each.reason and each.reason != known.reasons.get(author.name)
        if said.get(content) != each.label or new_reason:
            news.append(each.model_copy(update={"settles": bool(known and known.settled)}))
    return news


def _by_author(
    judge: Judge, rows: Sequence[Labelled], matches: Sequence[LabelledRow], me: Author
) -> dict[Author, dict[str, Entry]]:
    batches: defaultdict[Author, dict[str, Entry]] = defaultdict(dict)
    for row, match in zip(rows, matches, strict=True):
        if given := _entry(judge, row, match):
            content, model = judge.content(match.trace), by_model(row)
            name = cell(row, "author") or ("a model" if model else me.name)
            author = Author(name=name, kind="model" if model else "person")
            if batches[author].setdefault(content, given).label != given.label:
                # The same content with both labels is a disagreement, for someone to settle.
                batches[Author(name=f"{name} (another row)", kind=author.kind)].setdefault(content, given)
    return batches


def import_labels(
    project: Project, rows: Iterable[Labelled], judge: str | None, traces: Sequence[Trace] = ()
) -> int:
    """Store the labels that are new, and count them. If any row is bad, nothing is stored.

    A row that differs from one of `traces` only as a spreadsheet makes text differ is a label of that trace.
    """
    judges, me = load_judges(project), current_person(project)
    by_judge: defaultdict[str, list[Labelled]] = defaultdict(list)
    for row in rows:
        if row.passed is not None or (cell(row, ID_COLUMN) and cell(row, "comment")):
            by_judge[_judge_of(row, judges, judge).name].append(row)
    books, sheets, news = open_books(project, judges), Events(project, SheetEvent).everywhere(), []
    for name, own in by_judge.items():
        matches = KnownTraces(books[name], sheets, traces).match(own)
        pools = {pool.id: pool for match in matches for pool in match.pools}
        for author, entries in _by_author(judges[name], own, matches, me).items():
            if new := _news(books[name], author, entries):
                used = {each.draw.pool for each in new if each.draw}
                news.append((books[name], new, author, [pools[key] for key in pools if key in used]))
    for book, new, author, drawn_from in news:
        book.add(new, author, drawn_from)
    return sum(each.label != "skip" for _, new, _, _ in news for each in new)


def export_labels(books: Iterable[LabelBook]) -> Iterator[Json]:
    """A row for each author's label, or one row where a disagreement was settled. No judge's verdicts."""
    for book in books:
        for by in ("person", "model"):
            for content, label in book.labels(by).items():
                last_word = label.settled
                marks = {last_word.author: last_word.mark} if last_word else label.marks
                for name, mark in marks.items():
                    if mark != "skip":
                        yield {
                            "judge": book.judge.name,
                            "label": mark,
                            "reason": label.reasons.get(name),
                            **blind_with_id(label.first.trace),
                            "side": f"judge-{label.first.side}",
                            "author": name,
                            "author_kind": by,
                            "sampling_weight": round(label.weight, 6),
                            ID_COLUMN: row_id(content),
                        }
