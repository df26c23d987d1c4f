"""The pieces of the corpus that a model is shown to draft from.

An excerpt is a few numbered lines of one kind of text. The model cites lines and never copies them, so its
quotes are verbatim, and their location and chunk boundary are known before it is asked.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ragaudit.core.files import digest
from ragaudit.core.sentences import sentences
from ragaudit.corpus.evidence import Span
from ragaudit.dataset.keywords import KeywordIndex
from ragaudit.dataset.locating import Found, Locator
from ragaudit.dataset.plan import Cuts
from ragaudit.evaluators.rules.words import terms

MAX_CHARACTERS = 700
MIN_TERMS = 6
# Of its characters. Less, and it is a table of contents or a list of references.
MIN_LETTERS = {"table": 0.3, "narrative": 0.7, "conclusions": 0.7}


@dataclass(frozen=True)
class Excerpt:
    doc_id: str
    lines: tuple[Span, ...]
    text: str
    location: str
    boundary: str

    @cached_property
    def key(self) -> str:
        return digest([self.doc_id, self.text])[:12]


def _lines(text: str) -> Iterator[Span]:
    end = 0
    for sentence in sentences(text):
        start = text.index(sentence, end)
        end = start + len(sentence)
        if end - start <= MAX_CHARACTERS and not sentence.startswith("#") and terms(sentence):
            yield Span(start, end)


def _cut(doc_id: str, locator: Locator, cuts: Cuts) -> Iterator[Excerpt]:
    text = locator.corpus[doc_id].text

    def excerpt(*lines: Span) -> Excerpt:
        whole = Found(doc_id, Span(lines[0].start, lines[-1].end))
        boundary = "crosses" if cuts.crosses(whole) else "inside"
        return Excerpt(doc_id, lines, text[slice(*whole.span)], locator.location(whole), boundary)

    def adjoin(one: Excerpt, other: Excerpt) -> bool:
        gap = text[one.lines[-1].end : other.lines[0].start]
        return one.location == other.location and not gap.strip()

    singles = [excerpt(line) for line in _lines(text)]
    # An excerpt that crosses a boundary is one line, so that citing it cannot leave out either side.
    for one, other in pairwise(singles):
        pair = excerpt(Span(one.lines[0].start, other.lines[0].end))
        if adjoin(one, other) and pair.boundary == "crosses" and one.boundary == other.boundary == "inside":
            yield pair
    run: Excerpt | None = None
    for single in singles:
        longer = excerpt(*run.lines, *single.lines) if run and adjoin(run, single) else None
        if longer and longer.boundary == "inside" and len(longer.text) <= MAX_CHARACTERS:
            run = longer
        else:
            yield from filter(None, [run])
            run = single
    yield from filter(None, [run])


def _has_substance(excerpt: Excerpt) -> bool:
    visible = "".join(excerpt.text.split())
    letters = sum(map(str.isalpha, visible)) / len(visible)
    return letters >= MIN_LETTERS[excerpt.location] and len(terms(excerpt.text)) >= MIN_TERMS


class Excerpts:
    """Hands out excerpts so that drafts spread over the documents, and over the text of each."""

    def __init__(self, locator: Locator, cuts: Cuts) -> None:
        every = (each for doc_id in locator.corpus for each in _cut(doc_id, locator, cuts))
        # Text that repeats would only give the same question again.
        distinct = {each.text: each for each in every if _has_substance(each)}
        self._all = sorted(distinct.values(), key=lambda each: each.key)
        self._by_key = {each.key: each for each in self._all}
        self._kinds: dict[tuple[str, str], list[Excerpt]] = defaultdict(list)
        self._by_document: dict[str, list[Excerpt]] = defaultdict(list)
        for each in self._all:
            self._kinds[each.location, each.boundary].append(each)
            self._by_document[each.doc_id].append(each)
        self._uses: Counter[str] = Counter()
        self._document_uses: Counter[str] = Counter()

    @property
    def kinds(self) -> list[tuple[str, str]]:
        """The pairs of location and chunk boundary that the corpus has."""
        return sorted(self._kinds)

    @property
    def documents(self) -> int:
        return len(self._by_document)

    def note_tried(self, keys: Iterable[str]) -> None:
        for key in filter(self._by_key.__contains__, keys):
            self._uses[key] += 1
            self._document_uses[self._by_key[key].doc_id] += 1

    def note_quoted(self, found: Found) -> None:
        self.note_tried(
            each.key
            for each in self._by_document.get(found.doc_id, ())
            if each.lines[0].start <= found.span.start < each.lines[-1].end
        )

    def uses(self, excerpt: Excerpt) -> int:
        return self._uses[excerpt.key]

    def take(self, kinds: Iterable[tuple[str, str]]) -> Excerpt:
        """The least used excerpt of these kinds, from the least used document."""
        chosen = min(
            (each for kind in kinds for each in self._kinds[kind]),
            key=lambda each: (self._uses[each.key], self._document_uses[each.doc_id], each.key),
        )
        self.note_tried([chosen.key])
        return chosen

    @cached_property
    def _index(self) -> KeywordIndex:
        return KeywordIndex([each.text for each in self._all])

    def partner(self, first: Excerpt, *, other_document: bool) -> Excerpt | None:
        """A related excerpt that leaves the location and boundary of the evidence as `first` has them."""
        related = (self._all[index] for index in self._index.rank(first.text))
        for each in (*related, *self._all):
            same_document = each.doc_id == first.doc_id
            apart = each.lines[0].start >= first.lines[-1].end or each.lines[-1].end <= first.lines[0].start
            if (
                (not same_document if other_document else same_document and apart)
                and each.location in (first.location, "narrative")
                and each.boundary in (first.boundary, "inside")
            ):
                return each
        return None
