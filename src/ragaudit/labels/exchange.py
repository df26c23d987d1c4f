"""Labels to and from tables, with who made them and how they were sampled."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json
from ragaudit.evaluators.judges import Judge, load_judges
from ragaudit.labels.book import Entry, LabelBook, Mark, entry, open_books
from ragaudit.labels.content import blind
from ragaudit.storage.events import Author, current_person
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
    if reason := by_name[name].why_not(row.trace):
        raise RagauditError(
            f"{_place(row)} cannot take a label for {name}. {reason} Complete the row, or empty its label."
        )
    return by_name[name]


def reason_of(row: Labelled) -> str:
    return cell(row, "comment") or cell(row, "reason")


def _news(book: LabelBook, author: Author, rows: dict[str, Labelled]) -> list[Entry]:
    """The rows that say something which this author has not said already."""
    labels, news = book.all_labels("model" if author.kind == "model" else "person"), []
    said = {content: each.label for content, each, event in book.entries() if event.author == author}
    for content, row in rows.items():
        mark: Mark = "pass" if row.passed else "fail"
        known, reason = labels.get(content), reason_of(row)
        if said.get(content) != mark or (known and reason and reason != known.reasons.get(author.name)):
            settles = bool(known and known.settled)
            news.append(entry(row.trace, mark, reason=reason, weight=weight_of(row), settles=settles))
    return news


def import_labels(project: Project, rows: Iterable[Labelled], judge: str | None) -> int:
    """Store the labels that are new, and count them. If any row is bad, nothing is stored."""
    judges, me = load_judges(project), current_person(project)
    batches: defaultdict[tuple[str, str, bool], dict[str, Labelled]] = defaultdict(dict)
    for row in rows:
        if row.passed is None:
            continue
        asked = _judge_of(row, judges, judge)
        content, model = asked.content(row.trace), by_model(row)
        name = cell(row, "author") or ("a model" if model else me.name)
        if batches[asked.name, name, model].setdefault(content, row).passed != row.passed:
            # The same content with both labels is a disagreement, for someone to settle.
            batches[asked.name, f"{name} (another row)", model].setdefault(content, row)
    books = open_books(project, judges)
    news = []
    for (judge_name, name, model), batch in batches.items():
        author = Author(name=name, kind="model" if model else "person")
        if entries := _news(books[judge_name], author, batch):
            news.append((books[judge_name], entries, author))
    for book, entries, author in news:
        book.add(entries, author)
    return sum(len(entries) for _, entries, _ in news)


def export_labels(books: Iterable[LabelBook]) -> Iterator[Json]:
    """A row for each author's label, or one row where a disagreement was settled. No judge's verdicts."""
    for book in books:
        for by in ("person", "model"):
            for label in book.labels(by).values():
                last_word = label.settled
                marks = {last_word.author: last_word.mark} if last_word else label.marks
                for name, mark in marks.items():
                    if mark != "skip":
                        yield {
                            "judge": book.judge.name,
                            "label": mark,
                            "reason": label.reasons.get(name),
                            **blind(label.first.trace),
                            "side": f"judge-{label.first.side}",
                            "author": name,
                            "author_kind": by,
                            "sampling_weight": round(label.weight, 6),
                        }
