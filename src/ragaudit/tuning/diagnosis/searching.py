"""Experiments on the search: more passages, other chunks, another retriever."""

from collections.abc import Mapping

from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.core.retrieval import Retrieval
from ragaudit.evaluators.metrics import conversations_in
from ragaudit.stats import rate
from ragaudit.stats.clustered import effective_cases
from ragaudit.tuning.diagnosis.bench import SIZE, TOP_N, CannotTry, DiagnosedRun, Traces, Unpaid, retrievals
from ragaudit.tuning.diagnosis.examination import Examination
from ragaudit.tuning.diagnosis.records import Depth, MeasuredOn, Topic
from ragaudit.tuning.diagnosis.reference import OVERLAP, SEARCH, TITLES
from ragaudit.tuning.diagnosis.trials import ProposedChange, context_tokens, recall_changes

_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 20, 30, 50, 75, 100)
_SEARCHES = {
    "keyword": "Search by keywords (BM25)",
    "dense": "Search by embeddings",
    "hybrid": "Search by keywords and embeddings together",
}


def require_retrieval(bench: DiagnosedRun) -> None:
    if all(each.retrieved is None for each in bench.traces.values()):
        raise CannotTry("The system does not report its passages. Have it return them.")
    if not bench.recall:
        raise CannotTry("No case has evidence that the passages can be held against. Give the cases quotes.")


def deep_settings(bench: DiagnosedRun) -> Json:
    return bench.takes({TOP_N: max(20, min(100, 4 * bench.top_n), bench.top_n)})


def recalls(traces: Traces) -> dict[str, float]:
    return {case: each.recall for case, each in retrievals(traces).items()}


def _by_reference(
    exam: Examination, before: Mapping[str, float], after: Mapping[str, float]
) -> dict[str, float]:
    """The reference's own rise in recall, but no more than the system has room for."""
    recall = exam.bench.recall
    return {
        case: min(after[case] - before[case], 0 if case in exam.lost else 1 - recall[case])
        for case in after
        if case in before and case in recall
    }


def _trial(
    exam: Examination,
    name: str,
    topic: Topic,
    change: str,
    rises: Mapping[str, float],
    context: tuple[float, float],
    settings: Json,
    measured_on: MeasuredOn | None = None,
) -> ProposedChange:
    changes, removes = recall_changes(exam.bench, rises)
    return ProposedChange(
        name=name,
        topic=topic,
        change=change,
        measured_on=measured_on or ("system" if exam.reference.is_the_system else "reference"),
        changes=changes,
        removes=removes,
        context=context,
        tokens=context,
        settings=settings,
    )


def _recall_at(found: Mapping[str, Retrieval], k: int) -> dict[str, float]:
    figures = {case: each if k >= (each.passages or 0) else each.at(k) for case, each in found.items()}
    return {case: each.recall for case, each in figures.items() if each}


def ask_deep(exam: Examination) -> None:
    bench = exam.bench
    if not bench.recall:
        return
    with exam.trying("depth", "A large top_n on the system itself"):
        if not (settings := deep_settings(bench)):
            raise CannotTry(bench.how_to_pass(TOP_N))
        if exam.reference.is_the_system:
            exam.deep = exam.reference.search(settings)
        elif min(bench.recall.values()) < 1:
            try:
                deep = bench.ask(settings, (bench.cases[case] for case in bench.recall))
            except Unpaid:
                bench.expect(bench.cases.values(), "depth")
                raise
            if not any(len(each.retrieved or ()) > bench.top_n for each in deep.values()):
                exam.ignores_top_n = True
                raise CannotTry(
                    f"Asked for {max(settings.values())} passages, it never gave more than {bench.top_n}. "
                    "A threshold cuts them, or it takes no notice of the setting."
                )
            if len(retrievals(deep)) < len(deep) / 2:
                raise CannotTry("So many passages do not fit in its context window. Raise that.")
            exam.deep = deep
        else:
            exam.deep = {case: bench.traces[case] for case in bench.recall}


def depth(exam: Examination) -> None:
    bench, top_n = exam.bench, exam.bench.top_n
    if not bench.recall and (settings := bench.takes({TOP_N: 3 * top_n})):
        exam.run_unscreened("top_n", "depth", f"Retrieve {3 * top_n} passages", settings)
    require_retrieval(bench)
    traces = exam.deep or exam.reference.search({TOP_N: max(20, 4 * top_n)})
    exam.recall_measured_on = "system" if exam.deep else "reference"
    found = retrievals(traces)
    most = max(len(each.retrieved or ()) for each in traces.values())
    before = _recall_at(found, top_n)
    now = (
        context_tokens(bench.traces[case] for case in traces)
        if exam.deep
        else context_tokens(traces.values(), top_n)
    )
    trials = []
    for k in sorted({each for each in (*_DEPTHS, top_n, most) if 0 < each <= most}):
        if len(recall := _recall_at(found, k)) < len(found):
            continue  # The passages are not ranked.
        tokens = context_tokens(traces.values(), k)
        effective = effective_cases(conversations_in(bench.scores.values()), recall, recall)
        if mean := rate(sum(recall.values()), len(recall), effective):
            exam.recall_by_k.append(Depth(k=k, recall=mean, tokens=round(tokens)))
        if k > top_n:
            rises = {case: each - bench.recall[case] for case, each in recall.items()}
            if not exam.deep:
                rises = _by_reference(exam, before, recall)
            change, settings = (
                f"Retrieve {counted(k, 'passage')}, not {top_n}",
                {} if exam.ignores_top_n else bench.takes({TOP_N: k}),
            )
            trials.append(
                _trial(
                    exam, "top_n", "depth", change, rises, (now, tokens), settings, exam.recall_measured_on
                )
            )
    if not exam.keep(trials):
        exam.note("depth", "More passages would find no more of the evidence.")


def _size_settings(exam: Examination, changes: Json) -> Json:
    """An application's size may be in tokens or words, so it changes in proportion."""
    bench, now = exam.bench, exam.reference.settings.chunking.size
    if exam.reference.is_the_system:
        return changes
    if not (own := bench.value(SIZE)):
        return {}
    size = max(1, int(float(f"{own * changes[SIZE] / now:.2g}")))
    overlap = {OVERLAP: size // 10} if (bench.value(OVERLAP) or 0) > size // 2 else {}
    return bench.takes(changes | {SIZE: size} | overlap) or bench.takes({SIZE: size} | overlap)


def _rechunked(exam: Examination, name: str, change: str, changes: Json, settings: Json) -> ProposedChange:
    before, after = exam.reference.search({}), exam.reference.search(changes)
    context = context_tokens(before.values()), context_tokens(after.values())
    rises = _by_reference(exam, recalls(before), recalls(after))
    return _trial(exam, name, "chunks", change, rises, context, settings)


def chunks(exam: Examination) -> None:
    require_retrieval(bench := exam.bench)
    exam.reference.search({})
    now = exam.reference.settings.chunking
    about = "" if exam.reference.is_the_system else "about "
    if now.titles:
        exam.note("chunks", "Each passage has its document's title already.")
    else:
        with exam.trying("chunks", "Titles"):
            change, titles = "Put the document's title before each chunk", {TITLES: True}
            exam.keep([_rechunked(exam, "titles", change, titles, bench.takes(titles))])
    trials = []
    for changes in exam.reference.other_sizes():
        with exam.trying("chunks", f"Chunks of {changes[SIZE]:,} characters"):
            change = f"Cut chunks of {about}{changes[SIZE]:,} characters, not {now.size:,}"
            change += f", and retrieve {changes[TOP_N]}" if TOP_N in changes else ""
            trials.append(_rechunked(exam, "chunk_size", change, changes, _size_settings(exam, changes)))
    if (best := exam.keep(trials)) and not best.settings and best.worth >= exam.least_gain:
        with exam.trying("chunks", "Another size on the system itself"):
            raise CannotTry(bench.how_to_pass(SIZE))


def _other_search(exam: Examination, search: str) -> ProposedChange:
    bench, traces = exam.bench, exam.reference.search({SEARCH: search})
    if not exam.reference.is_the_system:
        # As many passages as the system gave for that question, and of the same size.
        traces = {
            case: each.model_copy(update={"retrieved": (each.retrieved or [])[: len(bench.passages(case))]})
            for case, each in traces.items()
        }
    rises = {
        case: 0 if case in exam.lost else each - bench.recall[case] for case, each in recalls(traces).items()
    }
    context = context_tokens(bench.traces[case] for case in traces), context_tokens(traces.values())
    return _trial(
        exam, "search", "retriever", _SEARCHES[search], rises, context, bench.takes({SEARCH: search})
    )


def retriever(exam: Examination) -> None:
    require_retrieval(bench := exam.bench)
    reference, trials = exam.reference, []
    reference.search({})
    for search in _SEARCHES:
        if not (reference.is_the_system and search == reference.settings.retrieval.search):
            with exam.trying("retriever", f"{search.capitalize()} search"):
                trials.append(_other_search(exam, search))
    exam.keep(trials)
    settings = bench.settings
    can_rerank = isinstance(settings, AnythingLLMSettings) and settings.retrieval.search != "rerank"
    if can_rerank and sum(each < 1 for each in bench.recall.values()) >= exam.least_gain:
        exam.run_unscreened("reranker", "retriever", "Turn on AnythingLLM's reranker", {SEARCH: "rerank"})
    if exam.lost:
        exam.note("retriever", f"Left out: {counted(len(exam.lost), 'case')} whose evidence the index lacks.")
