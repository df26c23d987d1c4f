"""Whether the system's index has the evidence at all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from ragaudit.core.errors import counted, some_of
from ragaudit.core.files import digest
from ragaudit.core.records import Case, Evidence, Trace
from ragaudit.core.sentences import sentences
from ragaudit.corpus.evidence import highlights, searchable
from ragaudit.tuning.diagnosis.bench import CannotTry, DiagnosedRun, Unpaid
from ragaudit.tuning.diagnosis.examination import Examination
from ragaudit.tuning.diagnosis.records import MeasuredOn
from ragaudit.tuning.diagnosis.searching import deep_settings, require_retrieval
from ragaudit.tuning.diagnosis.trials import ProposedChange, recall_changes

_LONGEST_QUERY = 400
_CONTROLS = 20
_CONTROLS_FOUND = 0.9
_CHANCE = 0.01


def _query(text: str) -> Case:
    return Case(id=digest(text)[:16], question=" ".join(text.split())[:_LONGEST_QUERY])


def _holds_part(trace: Trace | None, evidence: Evidence) -> bool:
    """A part will do: that a chunk boundary cuts the evidence is another fault."""
    passages = (trace and trace.retrieved) or []
    return any(highlights([evidence.quote], each.text) for each in passages)


def _never_seen(
    quotes: Iterable[tuple[str, Evidence]], traces: Iterable[Trace]
) -> list[tuple[str, Evidence]]:
    texts = {each.text for trace in traces for each in trace.retrieved or ()}
    seen = "\n".join(searchable(text).skeleton for text in texts)
    return [(case, each) for case, each in quotes if searchable(each.quote).skeleton not in seen]


def _require_own_words_work(bench: DiagnosedRun, traces: Iterable[Trace]) -> None:
    """A search that misses even what it is known to have shows nothing about the rest."""
    texts = sorted({each.text for trace in traces for each in trace.retrieved or () if each.text}, key=digest)
    known = [max(sentences(text), key=len, default=text) for text in texts[:_CONTROLS]]
    queries = {text: _query(text) for text in known}
    found = bench.ask(deep_settings(bench), queries.values())
    hits = sum(_holds_part(found.get(query.id), Evidence(quote=text)) for text, query in queries.items())
    if not queries or hits < _CONTROLS_FOUND * len(queries):
        raise CannotTry(
            f"Of {counted(len(queries), 'passage')} that it is known to have, the system found {hits} by "
            "their own words, so a miss proves nothing. Fix its search first."
        )


def _by_own_words(exam: Examination) -> dict[str, list[Evidence]]:
    bench = exam.bench
    bench.system({})
    missed = [case for case, recall in bench.recall.items() if recall < 1]
    quotes = [(case, each) for case in missed for each in bench.cases[case].evidence if each.quote]
    if missed and not quotes:
        raise CannotTry("The evidence has no quotes to search for. Give the cases quotes.")
    known = [*bench.traces.values(), *exam.deep.values()]
    quotes = [
        (case, each)
        for case, each in _never_seen(quotes, known)
        if not _holds_part(exam.deep.get(case) or bench.traces[case], each)
    ]
    queries = {each.quote: _query(each.quote) for _, each in quotes}
    try:
        found = bench.ask(deep_settings(bench), queries.values()) if queries else {}
    except Unpaid:
        bench.bill.system_calls += _CONTROLS
        raise
    lost = defaultdict(list)
    for case, each in _never_seen(quotes, found.values()):
        if (trace := found.get(queries[each.quote].id)) and not _holds_part(trace, each):
            lost[case].append(each)
    if lost:
        _require_own_words_work(bench, known)
    return lost


def _by_absence(exam: Examination) -> dict[str, list[Evidence]]:
    """Documents that never came up, though they were asked about too often for that to be chance."""
    bench = exam.bench
    seen = {each.doc_id for case in bench.cases for each in bench.passages(case)}
    found = {
        case: retrieval.document_hit
        for case, score in bench.scores.items()
        if (retrieval := score.retrieval) and retrieval.document_hit is not None and bench.passages(case)
    }
    absent = {
        case: [each for each in bench.cases[case].evidence if each.doc_id not in seen] for case in found
    }
    others = [hit for case, hit in found.items() if not absent[case]]
    misses = 1 - sum(others) / (len(others) + 1)
    asked = Counter(name for each in absent.values() for name in {one.doc_id for one in each})
    documents = len({each.doc_id for case in found for each in bench.cases[case].evidence})
    gone = {name for name, count in asked.items() if documents * misses**count < _CHANCE}
    evidence = {
        case: [each for each in bench.cases[case].evidence if each.doc_id in gone] for case in bench.recall
    }
    return {case: each for case, each in evidence.items() if each and bench.recall[case] < 1}


def index(exam: Examination) -> None:
    if exam.reference.is_the_system:
        exam.note("index", "The built-in system indexes all of corpus/ at each run, so it can lose nothing.")
        return
    require_retrieval(bench := exam.bench)
    lost = None
    with exam.trying("index", "Searching for the evidence's own words"):
        lost = _by_own_words(exam)
    measured_on: MeasuredOn = "traces" if lost is None else "system"
    if lost == {}:
        exam.note("index", "The index has all of the evidence that was missed.")
    if not (lost := _by_absence(exam) if lost is None else lost):
        return
    exam.lost = set(lost)
    rises = {
        case: min(1 - recall, len(lost[case]) / len(bench.cases[case].evidence)) if case in lost else 0
        for case, recall in bench.recall.items()
    }
    changes, removes = recall_changes(bench, rises)
    counts = Counter(each.doc_id for evidence in lost.values() for each in evidence if each.doc_id)
    how = "never came up for any question" if measured_on == "traces" else "was not found by its own words"
    where = f", in {some_of(name for name, _ in counts.most_common())}" if counts else ""
    trial = ProposedChange(
        name="index",
        topic="index",
        change="Index the missing text",
        measured_on=measured_on,
        changes=changes,
        # Once it is there, it is taken to be found as often as the rest.
        removes=removes * fmean([1, *(each for case, each in bench.recall.items() if case not in lost)]),
        note=f"The evidence of {counted(len(lost), 'case')} {how}{where}.",
    )
    exam.keep([trial])
