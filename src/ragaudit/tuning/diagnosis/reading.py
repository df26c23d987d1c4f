"""Whether the model fails even with the right passages."""

from collections.abc import Iterable
from dataclasses import replace

from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Passage
from ragaudit.core.sentences import sentences
from ragaudit.dataset.locating import Locator
from ragaudit.evaluators.metrics import NO_FAILURE, measure_metric
from ragaudit.tuning.diagnosis.bench import TOP_N, CannotTry, DiagnosedRun, Given, Scores, Unpaid, retrievals
from ragaudit.tuning.diagnosis.examination import Examination
from ragaudit.tuning.diagnosis.records import MeasuredOn
from ragaudit.tuning.diagnosis.trials import ProposedChange, Span, changes_of, fine, judged_cases, net

_AROUND = 400
_SENTENCES, _MORE_SENTENCES = "generation.sentences", 8


def _in_context(locator: Locator, case: Case, score: float | None) -> list[Passage]:
    """Each quote with the sentence before it and the rest of its own, since "she" alone answers nothing."""
    passages = {}
    for each in case.evidence:
        text, doc_id = each.quote, each.doc_id
        for found in locator.find(each)[:1]:
            whole, (start, end), doc_id = locator.corpus[found.doc_id].text, found.span, found.doc_id
            before = whole[max(0, start - _AROUND) : start].rpartition("\n\n")[2]
            lead = before[before.rfind(said[-1]) :] if (said := sentences(before)) else ""
            after = whole[end : end + _AROUND].partition("\n")[0]
            tail = sentences(f"x{after}")[0][1:]
            text = lead + whole[start:end] + tail
        passages[text] = Passage(text=text, doc_id=doc_id, score=score)
    return list(passages.values())


def _among(bench: DiagnosedRun, case: str, evidence: list[Passage]) -> list[Passage]:
    """In place of the last passages, at a place that is as good as random."""
    others = bench.passages(case)[: max(0, bench.top_n - len(evidence))]
    at = int(digest(case), 16) % (len(others) + 1)
    return [*others[:at], *evidence, *others[at:]]


def _answers_from(bench: DiagnosedRun, cases: Iterable[Case], given: Given) -> Scores:
    traces, scores = bench.run({}, cases, given)
    held = [each.hit for each in retrievals(traces).values()]
    if sum(held) < 0.9 * len(held):
        raise CannotTry("The system was given passages, and answered from others. Have it use those given.")
    return scores


def _fewer_passages(bench: DiagnosedRun) -> Json:
    return bench.takes({TOP_N: bench.top_n // 2}) if bench.recall and bench.top_n > 1 else {}


def _give_evidence(exam: Examination) -> Scores:
    """The scores with the evidence alone."""
    bench, locator = exam.bench, Locator(exam.bench.corpus)
    if advice := bench.system({}).why_no_passages():
        raise CannotTry(advice)
    # Passages are given by a question's words, which only a first turn has to itself.
    quoted = {
        case.question: case
        for case in bench.cases.values()
        if case.answerable
        and not case.history
        and case.evidence
        and all(each.quote for each in case.evidence)
    }
    if not quoted:
        raise CannotTry("No case has quotes to give the model. Give the cases quotes.")
    # With the best score ever seen, so that no threshold turns them away.
    scores = [each.score for case in bench.cases for each in bench.passages(case) if each.score is not None]
    evidence = {text: _in_context(locator, case, max(scores, default=1)) for text, case in quoted.items()}
    missed = [case for case in quoted.values() if bench.recall.get(case.id, 1) < 1]
    among: Scores | None = None
    with exam.trying("model", "The evidence among the retrieved passages"):
        mixed = {case.question: _among(bench, case.id, evidence[case.question]) for case in missed}
        among = _answers_from(bench, missed, mixed) if missed else {}
    try:
        alone = _answers_from(bench, quoted.values(), evidence)
    except Unpaid:
        if _fewer_passages(bench):
            bench.expect(bench.cases.values(), "fewer passages")
        raise
    shown = {"What it retrieved": [bench.scores[case] for case in alone]}
    if among is not None and bench.recall:
        shown["The evidence among what it retrieved"] = [
            among.get(case, bench.scores[case]) for case in alone
        ]
    shown["The evidence alone"] = list(alone.values())
    exam.by_passages = {name: measure_metric(each, NO_FAILURE) for name, each in shown.items()}
    return alone


def _ceiling(
    bench: DiagnosedRun, name: str, change: str, rises: dict[str, Span], on: MeasuredOn, note: str
) -> ProposedChange:
    changes = changes_of(bench, NO_FAILURE, judged_cases(bench), rises)
    return ProposedChange(
        name=name,
        topic="model",
        change=change,
        measured_on=on,
        changes=changes,
        removes=net(changes),
        at_most=True,
        note=note,
    )


def _distraction(exam: Examination, alone: Scores, had_evidence: dict[str, Span]) -> ProposedChange:
    bench, rises = exam.bench, dict[str, Span]()
    for case, before in had_evidence.items():
        # Only decided verdicts show that the other passages made the difference.
        if case in alone and (after := fine(alone[case])) and before[0] == before[1] and after[0] == after[1]:
            rises[case] = (after[0] - before[0],) * 2
    change = (
        "Give the model fewer passages, or rerank them" if bench.recall else "Give the model better passages"
    )
    note = "Recovered: right with the evidence alone, and wrong with what the system retrieved."
    return _ceiling(bench, "distraction", change, rises, "system", note)


def _with_fewer_passages(exam: Examination, trial: ProposedChange) -> None:
    """The ceiling, with a setting that goes some way towards it if a run shows that."""
    settings = _fewer_passages(exam.bench)
    if settings and trial.worth >= exam.least_gain:
        run = exam.run(replace(trial, settings=settings))
        if run.answers and net(run.answers) > 0:
            trial = run
        elif run.answers:
            trial = replace(trial, note=f"{trial.note} Half as many passages gained nothing.")
    exam.trials.append(trial)


def model(exam: Examination) -> None:
    bench, alone = exam.bench, Scores()
    if all(each.retrieval_only for each in bench.traces.values()):
        raise CannotTry("The system gives no answers.")
    with exam.trying("model", "The evidence alone"):
        alone = _give_evidence(exam)
    judged = {case: span for case, span in judged_cases(bench).items() if case not in exam.misjudged}
    had_evidence = {
        case: span
        for case, span in judged.items()
        if (found := bench.scores[case].retrieval) and found.recall == 1 and not found.by_place
    } or {case: span for case, span in judged.items() if case in alone and not bench.recall}
    wrong = [
        case
        for case in had_evidence
        if alone.get(case, bench.scores[case]).failure and bench.scores[case].failure
    ]
    is_reader = bench.settings.kind == "builtin" and not bench.settings.llm.model
    better = "Name a language model in system.llm.model" if is_reader else "Use a better model or prompt"
    if had_evidence:
        note = (
            "Recovered: wrong even with the evidence alone."
            if alone
            else "Recovered: wrong with all of the evidence retrieved."
        )
        exam.keep(
            [
                _ceiling(
                    bench,
                    "model",
                    better,
                    dict.fromkeys(wrong, (1, 1)),
                    "system" if alone else "traces",
                    note,
                )
            ]
        )
    if alone:
        _with_fewer_passages(exam, _distraction(exam, alone, had_evidence))
    if is_reader and (bench.value(_SENTENCES) or 0) < _MORE_SENTENCES:
        change = f"Have the reader copy {_MORE_SENTENCES} sentences"
        exam.run_unscreened("sentences", "model", change, {_SENTENCES: _MORE_SENTENCES})
    if guessed := [case for case in judged if bench.scores[case].failure == "did_not_abstain"]:
        change = "Name a language model that declines" if is_reader else "Tell the model to decline"
        change += " what its passages do not answer"
        note = "Recovered: unanswerable and answered."
        exam.keep([_ceiling(bench, "abstention", change, dict.fromkeys(guessed, (1, 1)), "traces", note)])
