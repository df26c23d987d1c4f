"""Is every claim in the answer supported by the passages?"""

from ragaudit.evaluators.rules.declining import read_stance
from ragaudit.evaluators.rules.edits import GENERAL_TERMS, Sentence, falsifying_edit
from ragaudit.evaluators.rules.numbers import Loose
from ragaudit.evaluators.rules.source import UNIT_TERMS, Source, figures, is_figure
from ragaudit.evaluators.rules.verdicts import failed, passed, skipped
from ragaudit.evaluators.rules.words import NOT, as_written, quoted, terms
from ragaudit.records import Trace, Verdict

# A claim is unsupported when the passages lack this share of its own terms, and at least this many.
_CLAIM_SHARE = 0.5
_CLAIM_TERMS = 2
# So is a whole answer when they lack this many.
_ANSWER_TERMS = 8


def groundedness(trace: Trace) -> Verdict:
    if trace.retrieved is None:
        return skipped("The system does not report its passages.")
    statements = read_stance(trace.answer).statements
    if not statements:
        return passed("The answer claims nothing.")
    if not trace.retrieved:
        return failed(f"Nothing was retrieved, yet the answer says {quoted(statements[0])}")
    source = Source(passage.text for passage in trace.retrieved)
    claims = [Sentence(text, terms(text)) for text in statements]
    # Words that repeat the question prove nothing either way, unless the answer has no others.
    asked = {*terms(trace.question), NOT}
    if all(asked.issuperset(claim.terms) for claim in claims):
        asked = {NOT}
    return _check([claim for claim in claims if not source.copies(claim.text)], asked, source)


def _check(claims: list[Sentence], asked: set[str], source: Source) -> Verdict:
    lacking: dict[str, None] = {}
    doubtful = []
    for claim in claims:
        counts = {term: source.count(term) for term in claim.terms if term != NOT and not is_figure(term)}
        if fault := _wrong_figure(claim, asked, source) or _false_copy(claim, counts, source):
            return failed(fault)
        own = [term for term in counts if term not in asked and term not in UNIT_TERMS]
        missing = [term for term in own if not counts[term] and term not in GENERAL_TERMS]
        if missing and len(missing) >= _CLAIM_SHARE * (len(missing) + sum(counts[term] > 0 for term in own)):
            doubtful.append((claim, missing))
        lacking |= dict.fromkeys(missing)
    for claim, missing in doubtful:
        if len(missing) >= _CLAIM_TERMS or len(lacking) == 1:
            return failed(f"The passages lack {as_written(missing, claim.text)}, in {quoted(claim.text)}")
    if not lacking:
        return passed("The passages hold the answer's words and numbers.")
    words = as_written(list(lacking), " ".join(claim.text for claim in claims))
    if len(lacking) >= _ANSWER_TERMS:
        return failed(f"The passages lack {len(lacking)} of the answer's words, such as {words}.")
    return passed(f"The passages hold most of each claim. They lack {words}.")


def _wrong_figure(claim: Sentence, asked: set[str], source: Source) -> str | None:
    for figure, unit in figures(claim.terms):
        if figure in asked or (isinstance(figure, Loose) and unit is None):
            continue
        units = source.units_of(figure, unit)
        if not units:
            return f"The passages lack {as_written([figure], claim.text)}, in {quoted(claim.text)}"
        if unit and units.isdisjoint([unit, None]):
            return f"The passages give {figure} only with another unit than in {quoted(claim.text)}"
    return None


def _false_copy(claim: Sentence, counts: dict[str, int], source: Source) -> str | None:
    """Compare the claim with the sentences that share most of its terms, found through its rarest ones."""
    present = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__)
    if len(counts) - len(present) > 3:
        return None
    texts = dict.fromkeys(text for term in present[:3] for text in source.sentences_with(term))
    candidates = [Sentence(text, terms(text)) for text in texts]
    wanted = set(claim.terms) - {NOT}
    shared = [len(wanted.intersection(candidate.terms)) for candidate in candidates]
    most = max(shared, default=0)
    fault = None
    for original, count in zip(candidates, shared, strict=True):
        if count == most:
            edit = falsifying_edit(claim, original, source)
            if edit is None:
                return None
            fault = f"The answer {edit}: it says {quoted(claim.text)} for {quoted(original.text)}"
    return fault
