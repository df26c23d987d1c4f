"""How much of a long quote a passage holds, in whatever order its extractor read the page.

The two texts are aligned in runs of equal letters. Text that has another figure, or another negation,
between two runs only looks like the quote. None of it counts, nor does what stands near it.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ragaudit.core.folding import JOINED, UNSPACED, plain_punctuation, skeleton
from ragaudit.corpus.negation import NEGATION, follows_negating_prefix
from ragaudit.corpus.search import Searchable, Span, occurrences

# Lengths are in letters and digits. About fifty words:
LONG_QUOTE = 240
_LONG_SENTENCE = 400
_SEED = 12
# Less than this, in one stretch of the quote, may be a stock phrase.
STRETCH = 60
# The most between two runs that is looked at as a change, and as words that were read in another order.
_CHANGE = 60
_REORDERED = 300
_PLACES_TRIED = 20

_UNSPACED = re.compile(f"[{UNSPACED}]")
_INSIDE_NUMBER = {JOINED, *".,:/"}
_SENTENCE_END = re.compile(r"[.!?][\"”’)]?(?:\s+(?=[A-Z])|\s*\Z)|[。！？]")
_DIGIT = re.compile(r"\d")
_IN_FIGURES = re.compile(r"\d|(?<=\d)[.,](?=\d)|(?<![\w-])[-.](?=\d)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


class SharedRun(NamedTuple):
    """Indexes `start` to `end` of the quote are in the passage, `shift` further on."""

    start: int
    end: int
    shift: int


def weight(quote: Searchable) -> int:
    """A character of Chinese or Japanese says about as much as three letters."""
    letters = quote.skeleton
    return 3 if not letters.isascii() and 2 * len(_UNSPACED.findall(letters)) > len(letters) else 1


def is_long(quote: Searchable) -> bool:
    """One sentence makes one statement, so it has to be found whole unless it is very long."""
    if (
        len(quote.skeleton) <= LONG_QUOTE // 3
        or (length := len(quote.skeleton) * weight(quote)) <= LONG_QUOTE
    ):
        return False
    stop = _SENTENCE_END.search(quote.text)
    return length > _LONG_SENTENCE or not stop or bool(skeleton(quote.text[stop.end() :]))


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, and disjoint."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def equal_length(wanted: str, start: int, held: str, at: int) -> int:
    """How many letters are the same from these two places on."""
    length, step, most = 0, 64, len(wanted) - start
    while step:
        if length + step <= most and held.startswith(
            wanted[start + length : start + length + step], at + length
        ):
            length += step
        else:
            step //= 2
    return length


def _candidates(wanted: str, held: str, seed: int) -> Iterator[SharedRun]:
    start = shift = 0
    while start + seed <= len(wanted):
        if wanted[start : start + seed] not in held:
            start += seed // 4
            continue
        places = islice(occurrences(wanted[start : start + seed], held), _PLACES_TRIED)
        found = [(equal_length(wanted, start, held, at), -abs(at - start - shift), at) for at in places]
        length, _, at = max(found)
        end, shift = start + length, at - start
        while start > max(0, -shift) and wanted[start - 1] == held[start + shift - 1]:
            start -= 1
        yield SharedRun(start, end, shift)
        start = end


def _equal_letters(wanted: str, held: str, seed: int) -> list[SharedRun]:
    """In the quote's order. Each letter of either text is used once, by the longest run that has it."""
    if (at := wanted.find(held)) >= 0:
        return [SharedRun(at, at + len(held), -at)]
    ours, theirs, runs = bytearray(len(wanted)), bytearray(len(held)), []
    for start, end, shift in sorted(_candidates(wanted, held, seed), key=lambda run: run.start - run.end):
        while start < end and (ours[start] or theirs[start + shift]):
            start += 1
        while start < end and (ours[end - 1] or theirs[end - 1 + shift]):
            end -= 1
        if end - start >= seed // 2:
            ours[start:end] = theirs[start + shift : end + shift] = b"\1" * (end - start)
            runs.append(SharedRun(start, end, shift))
    return sorted(runs)


def _same_figures(quote: Searchable, passage: Searchable, run: SharedRun) -> Iterator[SharedRun]:
    """The parts of a run in which every number is whole, and has the same sign and separators."""

    def marks(index: int) -> set[str]:
        return {quote.mark(index), passage.mark(index + run.shift)}

    def differs(index: int) -> bool:
        # Some extractors drop the space of "June 21, 2004".
        gaps = quote.gap(index), passage.gap(index + run.shift)
        return len(marks(index)) > 1 and {gap.strip() for gap in gaps} != {","}

    ours = quote.text[slice(*quote.span(run.start, run.end))]
    is_copy = ours == passage.text[slice(*passage.span(run.start + run.shift, run.end + run.shift))]
    digits = (
        [] if is_copy else [each.start() for each in _DIGIT.finditer(quote.skeleton, run.start + 1, run.end)]
    )
    for start, end in pairwise([run.start, *(at for at in digits if differs(at)), run.end]):
        while start < end and (len(found := marks(start)) > 1 or found & _INSIDE_NUMBER):
            start += 1
        while start < end and marks(end) & _INSIDE_NUMBER:
            end -= 1
        if start < end:
            yield SharedRun(start, end, run.shift)


def _between(text: Searchable, start: int, end: int) -> Span:
    """All the text between two runs, with the punctuation at either side."""
    return Span(text.span(0, start).end, text.offset(end))


def _negations(text: Searchable, gap: Span) -> int:
    """Those that reach into the gap, since a run may end with the "n" of "not"."""
    near = NEGATION.finditer(text.text, max(gap.start - 8, 0), gap.end + 8)
    words = sum(each.end() > gap.start and each.start() < gap.end for each in near)
    inside = range(gap.start + 1, gap.end + 1) if gap.end - gap.start <= 5 else ()
    return words + any(follows_negating_prefix(text.text, at) for at in inside)


def _says_otherwise(quote: Searchable, passage: Searchable, ours: Span, theirs: Span) -> bool:
    """Whether these indexes, which stand at the same place in both, differ just by a figure or a negation."""
    gaps = [(quote, _between(quote, *ours)), (passage, _between(passage, *theirs))]
    one, other = (plain_punctuation(text.text[slice(*gap)]) for text, gap in gaps)
    figures = ["".join(_IN_FIGURES.findall(each)) for each in (one, other)]
    letters = [_DIGIT.sub("", skeleton(each)) for each in (one, other)]
    if letters[0] == letters[1]:
        return all(figures) and figures[0] != figures[1]
    is_slight = abs(len(letters[0]) - len(letters[1])) <= _SEED // 2
    return is_slight and figures[0] == figures[1] and _negations(*gaps[0]) != _negations(*gaps[1])


def _changed_at_an_end(quote: Searchable, passage: Searchable, ours: Span, theirs: Span) -> bool:
    """As `_says_otherwise`, where the quote begins or ends, and nothing shows how far the passage matches."""
    if not 0 < ours.end - ours.start < 2 * _SEED:
        return False
    # A quote that was cut to a length may stop in the middle of a number.
    if (
        ours.start
        and quote.text[-1].isdecimal()
        and passage.text.startswith(quote.text[quote.offset(ours.start) :], passage.offset(theirs.start))
    ):
        return False
    for slack in range(-3, 6):
        start, end = (theirs.start, theirs.end + slack) if ours.start else (theirs.start - slack, theirs.end)
        if not 0 <= start <= end <= len(passage.skeleton):
            continue
        outer = slice(-2, None) if ours.start else slice(2)
        held, wanted = passage.skeleton[start:end], quote.skeleton[slice(*ours)]
        is_whole = not {passage.mark(start), passage.mark(end)} & _INSIDE_NUMBER
        lines_up = held[outer] == wanted[outer] or _DIGIT.sub("", held) == _DIGIT.sub("", wanted)
        # A chunk may end in the middle of a number.
        is_cut = (end == len(passage.skeleton) and wanted.startswith(held)) or (
            not start and wanted.endswith(held)
        )
        if is_whole and lines_up and not is_cut and _says_otherwise(quote, passage, ours, Span(start, end)):
            return True
    return False


def _gaps(first: SharedRun, second: SharedRun) -> tuple[Span, Span]:
    return Span(first.end, second.start), Span(first.end + first.shift, second.start + second.shift)


def _in_step(runs: list[SharedRun]) -> Iterator[list[SharedRun]]:
    """Runs that follow each other closely in both texts."""
    group = runs[:1]
    for first, second in pairwise(runs):
        if not all(0 <= gap.end - gap.start <= _CHANGE for gap in _gaps(first, second)):
            yield group
            group = []
        group.append(second)
    yield group


def _is_altered(quote: Searchable, passage: Searchable, runs: list[SharedRun]) -> bool:
    ends = (Span(0, runs[0].start), runs[0].shift), (Span(runs[-1].end, len(quote.skeleton)), runs[-1].shift)
    return any(_says_otherwise(quote, passage, *_gaps(*pair)) for pair in pairwise(runs)) or any(
        _changed_at_an_end(quote, passage, gap, Span(gap.start + shift, gap.end + shift))
        for gap, shift in ends
    )


def _has_words(quote: Searchable, passage: Searchable, gap: Span, numbers: set[str]) -> bool:
    text = quote.text[slice(*_between(quote, *gap))]
    if _is_unexplained(quote, gap) and not _DIGIT.search(text):
        return False
    return numbers.issuperset(_NUMBER.findall(text)) and all(
        skeleton(word) in passage.skeleton for word in text.split()
    )


def _is_unexplained(quote: Searchable, gap: Span) -> bool:
    """Whether the passage lacks just a figure or a negation, which may change all that stands near it."""
    between = _between(quote, *gap)
    return 0 < gap.end - gap.start < 2 * _SEED and bool(
        _DIGIT.search(quote.text, *between) or _negations(quote, between)
    )


def _without(spans: list[Span], holes: list[Span]) -> list[Span]:
    for hole in holes:
        sides = ((Span(start, min(end, hole.start)), Span(max(start, hole.end), end)) for start, end in spans)
        spans = [side for pair in sides for side in pair if side.start < side.end]
    return spans


def _within(span: Span, runs: list[SharedRun]) -> list[SharedRun]:
    cut = (SharedRun(max(run.start, span.start), min(run.end, span.end), run.shift) for run in runs)
    return [run for run in cut if run.start < run.end]


def held_parts(quote: Searchable, passage: Searchable) -> tuple[list[Span], list[SharedRun]]:
    """The stretches of the quote that the passage holds, as indexes, and the runs that they consist of."""
    wanted, held, scale = quote.skeleton, passage.skeleton, weight(quote)
    seed = _SEED // scale
    least = STRETCH // scale
    if seed <= len(held) < 2 * least and held in wanted:
        least = len(held) // 2
    elif sum([wanted[at : at + seed] in held for at in range(0, len(wanted) - seed + 1, 2 * seed)]) < 2:
        return [], []
    equal = _equal_letters(wanted, held, seed)
    if sum(run.end - run.start for run in equal) < least:
        return [], []
    runs = [part for run in equal for part in _same_figures(quote, passage, run)]
    groups = list(_in_step(runs)) if runs else []
    altered = [group for group in groups if _is_altered(quote, passage, group)]
    if not (runs := [run for group in groups if group not in altered for run in group]):
        return [], []
    near = LONG_QUOTE // scale
    doubts = [Span(group[0].start - near, group[-1].end + near) for group in altered]
    spans = [Span(run.start, run.end) for run in runs]
    numbers = set(_NUMBER.findall(passage.text))
    for first, second in pairwise([Span(0, 0), *spans, Span(len(wanted), len(wanted))]):
        gap = Span(first.end, second.start)
        is_inner = gap.start > 0 and gap.end < len(wanted)
        # The quote's end may lie beyond the passage's, and its words be there only by chance.
        run = runs[-1] if gap.start else runs[0]
        has_room = is_inner or (gap.start + run.shift >= 0 and gap.end + run.shift <= len(held))
        is_short = 0 < (gap.end - gap.start) * scale <= _REORDERED
        if is_short and has_room and _has_words(quote, passage, gap, numbers):
            spans.append(gap)
        elif is_inner and _is_unexplained(quote, gap):
            doubts.append(Span(gap.start - near, gap.end + near))
    stretches = [
        span
        for span in _without(merged(spans), doubts)
        if sum(run.end - run.start for run in _within(span, runs)) >= least
    ]
    return stretches, [run for span in stretches for run in _within(span, runs)]
