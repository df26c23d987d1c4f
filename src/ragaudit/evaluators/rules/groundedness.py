"""Is every claim in the answer supported by the passages?"""

from functools import partial
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from ragaudit.core.errors import quoted
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.rules.declining import Stance
from ragaudit.evaluators.rules.edits import GENERAL_TERMS, falsifying_edit
from ragaudit.evaluators.rules.numbers import Loose
from ragaudit.evaluators.rules.source import MOST_PLACES, UNIT_TERMS, Source, figures, is_figure
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped
from ragaudit.evaluators.rules.words import NOT, Sentence, as_written, terms

# A claim is unsupported when the passages lack this many of its own words, and this share of them.
_CLAIM_WORDS = 3
_CLAIM_SHARE = 0.4
# So is a whole answer when they lack this many.
_ANSWER_WORDS = 8
# A claim is no copy of a sentence when the passages lack more of its terms than this.
_COPY_LACKS = 3
_NOT_LOOKED_UP = UNIT_TERMS | {NOT}


class _Lookup(NamedTuple):
    """A claim's words as the passages have or lack them. `missing` are the absent ones that need support."""

    claim: Sentence
    numbers: list[tuple[str, str | None]]
    held: set[str]
    absent: set[str]
    missing: list[str]
    share: float

    @property
    def complaint(self) -> str:
        return f"The passages lack {as_written(self.missing, self.claim.text)}, in {quoted(self.claim.text)}"


def groundedness(trace: Trace, stance: Stance) -> Verdict:
    if trace.retrieved is None:
        return skipped("The system does not report its passages.")
    claims = stance.statements
    if not claims:
        return passed("The answer claims nothing.")
    if not trace.retrieved:
        return failed(f"Nothing was retrieved, yet the answer says {quoted(claims[0].text)}")
    source = Source(passage.text for passage in trace.retrieved)
    if not any(claim.terms for claim in claims):
        return _bare_yes_or_no(trace.question, source)
    reworded = [claim for claim in claims if not source.copies(claim.text)]
    if not reworded:
        return passed("The passages hold the answer word for word.")
    # Words that repeat the question prove nothing either way, unless the answer has no others.
    asked = {*terms(trace.question), NOT}
    if all(asked.issuperset(claim.terms) for claim in claims):
        asked = {NOT}
    lookups = [_look_up(claim, asked, source) for claim in reworded]
    return _weigh(lookups, asked, source, copied=len(reworded) < len(claims))


def _bare_yes_or_no(question: str, source: Source) -> Verdict:
    """Words cannot show whether yes or no is right, only whether the passages are about the question."""
    words = [term for term in terms(question) if not is_figure(term) and term not in _NOT_LOOKED_UP]
    missing = source.lacks(words)
    if 2 * len(missing) > len(words):
        return failed(
            f"The answer adds nothing to the question, and the passages lack {as_written(missing, question)}."
        )
    return passed("The answer adds nothing to the question, whose words the passages hold.")


def _look_up(claim: Sentence, asked: set[str], source: Source) -> _Lookup:
    numbers = figures(claim.terms)
    words = set(claim.terms).difference(dict(numbers), _NOT_LOOKED_UP)
    absent = set(source.lacks(words))
    held = words - absent
    missing = sorted(absent - asked - GENERAL_TERMS, key=claim.terms.index)
    share = len(missing) / (len(missing) + len(held.union(dict(numbers)) - asked)) if missing else 0
    return _Lookup(claim, numbers, held, absent, missing, share)


def _weigh(lookups: list[_Lookup], asked: set[str], source: Source, copied: bool) -> Verdict:
    """Missing words come first, because finding the sentence that a claim copies is the slow part."""
    gaps = [each for each in lookups if each.missing]
    for gap in gaps:
        if len(gap.missing) >= _CLAIM_WORDS and gap.share >= _CLAIM_SHARE:
            return failed(gap.complaint)
    lacking = list(dict.fromkeys(term for gap in gaps for term in gap.missing))
    examples = partial(as_written, lacking, " ".join(gap.claim.text for gap in gaps))
    if len(lacking) >= _ANSWER_WORDS:
        return failed(f"The passages lack {len(lacking)} of the answer's words, such as {examples()}.")
    for claim, numbers, held, absent, *_ in lookups:
        originals = _originals(claim, held, source) if len(absent) <= _COPY_LACKS else []
        if fault := _false_copy(claim, originals, source) or _wrong_figure(claim, numbers, asked, source):
            return failed(fault)
        copied = copied or any(claim.terms == original.terms for original in originals)
    # Less is enough where all else keeps to the passages: a short answer, or an addition to a copy.
    if len(gaps) == 1 and (gaps[0].share >= 0.5 or (copied and len(gaps[0].missing) > 1)):
        return failed(gaps[0].complaint)
    if gaps:
        return passed(f"The passages hold most of each claim. They lack {examples()}.")
    return passed("The passages hold the answer's words and numbers.")


def _wrong_figure(
    claim: Sentence, numbers: list[tuple[str, str | None]], asked: set[str], source: Source
) -> str | None:
    for figure, unit in numbers:
        # "There are three reasons:" counts the answer's own list.
        incidental = isinstance(figure, Loose) or (len(figure) == 1 and claim.text.endswith(":"))
        if figure in asked or (incidental and unit is None):
            continue
        units = source.units_of(figure, unit)
        if not units:
            return f"The passages lack {as_written([figure], claim.text)}, in {quoted(claim.text)}"
        if unit and units.isdisjoint([unit, None]):
            return f"The passages give {figure} only with another unit than in {quoted(claim.text)}"
    return None


def _originals(claim: Sentence, held: set[str], source: Source) -> list[Sentence]:
    """The sentences that have most of the claim's terms in the same order, whether negated or not."""
    # Long words tend to be rare, and the rarest leads to the fewest sentences. It may be the swapped one.
    counted = sorted((source.count(term), term) for term in sorted(sorted(held), key=len)[-3:])
    anchors = [term for count, term in counted[:2] if count <= MOST_PLACES]
    affirmed = [term for term in claim.terms if term != NOT]
    most = 0
    closest: list[Sentence] = []
    for anchor in anchors:
        for sentence in source.sentences_with(anchor):
            shared = LCSseq.similarity(affirmed, sentence.terms)
            if shared == len(affirmed) and NOT not in claim.terms and NOT not in sentence.terms:
                return [sentence]
            if shared > most:
                most, closest = shared, []
            if shared == most and sentence not in closest:
                closest.append(sentence)
        if most >= len(held):
            break
    return closest


def _false_copy(claim: Sentence, originals: list[Sentence], source: Source) -> str | None:
    """One original that the claim does not contradict is enough to clear it."""
    edits = [falsifying_edit(claim, original, source) for original in originals]
    if edits and all(edits):
        return f"The answer {edits[0]}: it says {quoted(claim.text)} for {quoted(originals[0].text)}"
    return None
