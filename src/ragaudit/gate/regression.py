"""The gate's checks, from two runs' scores.

It fails only on what the cases demonstrate. It passes only if it still would with every undecided verdict on
a changed answer, and every missing result, counted against the new run. Anything in between is undecided.
"""

from collections.abc import Iterator, Mapping, Sequence

from ragaudit.config.gate import GateSettings, UsageLimits
from ragaudit.core.errors import RagauditError, counted, out_of, some_of, suggest
from ragaudit.core.records import Score
from ragaudit.evaluators.metrics import EXACT, higher_is_better
from ragaudit.evaluators.retrieval_metrics import RETRIEVAL_METRICS
from ragaudit.experiments.pairing import Pairing, pair_scores
from ragaudit.experiments.unlike_retrieval import unlike_retrieval
from ragaudit.experiments.usage import USAGE_FIGURES, Usage
from ragaudit.gate.check import Check, Status, chance_of_passing, overall, undecided_answers
from ragaudit.gate.drops import Drops, allowed_drops
from ragaudit.gate.floors import floor_checks

MOST_DECLINED = 0.9
MOST_REMOVED = 0.1


def judges_of(scores: Sequence[Score]) -> list[str]:
    return list(dict.fromkeys(name for score in scores for name in score.verdicts))


def _with_correctness(scores: Sequence[Score], result: str) -> list[Score]:
    return [
        score for score in scores if (found := score.verdicts.get("correctness")) and found.result == result
    ]


def _answers_check(before: Sequence[Score], after: Sequence[Score]) -> Check:
    """A system that never helps has nothing left to lose, so no comparison would fail it."""
    answered = [score for score in after if score.answerable and not score.error]
    if not answered:
        return Check(name="Answers", status="undecided", sentence="No answerable question was answered.")
    declined = sum(score.declined or score.refused for score in answered)
    if declined >= MOST_DECLINED * len(answered):
        sentence = f"The system declined {declined:,} of {len(answered):,} answerable questions."
        return Check(name="Answers", status="fail", sentence=sentence)
    if not _with_correctness(answered, "pass"):
        wrong, undecided = (_with_correctness(answered, result) for result in ("fail", "undecided"))
        if wrong and not undecided:
            count = len({score.case_id for score in wrong})
            sentence = f"The system answered none of {count:,} answerable questions correctly."
            return Check(name="Answers", status="fail", sentence=sentence)
        unchanged = {score.contents.get("correctness", "") for score in before}
        if undecided and not any(score.contents.get("correctness") in unchanged for score in undecided):
            likeliest = max(undecided, key=lambda score: chance_of_passing(score, "correctness"))
            return Check(
                name="Answers",
                status="undecided",
                sentence="No answer is known to be correct, and "
                f"{counted(len(undecided), 'new one is', 'new ones are')} undecided.",
                to_label=undecided_answers(likeliest, "candidate", "correctness"),
            )
    sentence = f"The system answered {len(answered) - declined:,} of {len(answered):,} answerable questions."
    return Check(name="Answers", status="pass", sentence=sentence)


def _errors_check(after: Sequence[Score], without_trace: int, tolerated: float) -> Check:
    lost = without_trace + sum(
        bool(score.error) or any(verdict.result == "error" for verdict in score.verdicts.values())
        for score in after
    )
    total = len(after) + without_trace
    sentence = (
        f"{out_of(lost, total, 'question', 'has', 'have')} no trace, or an error of the system or a judge."
    )
    if lost > tolerated * total:
        sentence += f" They may be the hard ones. Fix them, or raise gate.max_error_rate from {tolerated:g}."
    return Check(name="Errors", status="undecided" if lost > tolerated * total else "pass", sentence=sentence)


def _cases_check(cases: Pairing) -> Check:
    gone = cases.removed + cases.edited
    if len(gone) > MOST_REMOVED * (len(gone) + len(cases.shared)):
        advice = f"Over {MOST_REMOVED:.0%} of the reference's cases are gone or edited: {some_of(gone)}."
        return Check(name="Cases", status="undecided", sentence=f"{cases.sentence} {advice}")
    return Check(name="Cases", status="pass", sentence=cases.sentence)


def _limit_checks(after: Sequence[Score], limits: UsageLimits) -> Iterator[Check]:
    given = limits.model_dump(exclude_none=True)
    usage = Usage.of(after if given else [])
    for name, limit in given.items():
        (title, form), figure = USAGE_FIGURES[name], getattr(usage, name)
        status: Status = "undecided" if figure is None else "fail" if figure > limit else "pass"
        if figure is None:
            sentence = f"{title} is not reported with every answer, so gate.limits.{name} cannot be checked."
        else:
            side = "over" if status == "fail" else "within"
            sentence = f"{title} is {form.format(figure)}, {side} the limit of {form.format(limit)}."
        yield Check(name=title, status=status, sentence=sentence)


def _require_known(settings: GateSettings, names: Sequence[str]) -> None:
    named = {f"gate.metrics.{name}": name for name in settings.metrics}
    for key, name in {"gate.primary_metric": settings.primary_metric, **named}.items():
        if name not in names:
            raise RagauditError(f"{key}: there is no metric '{name}'. {suggest(name, names)}")
    for name in settings.floors:
        if not higher_is_better(name):
            raise RagauditError(f"gate.metrics.{name} is better when lower. Remove its floor.")


def check_scores(
    before: Sequence[Score],
    after: Sequence[Score],
    settings: GateSettings,
    unlike: Mapping[str, str] | None = None,
    without_trace: int = 0,
) -> list[Check]:
    """`unlike` holds the reference's judges that changed or are gone, each with the reason."""
    unlike, judges = unlike or {}, judges_of(before)
    _require_known(settings, [*judges, *judges_of(after), *EXACT])
    cases = pair_scores(before, after)
    retrieval = unlike_retrieval(cases)
    drops = Drops(retrieval.taken_from(cases), [name for name in judges if name not in unlike], settings)
    checks = [*drops.checks(), *floor_checks(before, after, settings.floors)]
    checks += [
        Check(name=name, kind="drop", status="undecided", sentence=f"Not comparable: {reason}.")
        for name, reason in unlike.items()
        if name in allowed_drops(settings, unlike)
    ]
    if retrieval.cases and allowed_drops(settings, ()).keys() & RETRIEVAL_METRICS.keys():
        is_few = len(retrieval.cases) <= MOST_REMOVED * len(cases.shared)
        checks.append(
            Check(name="Retrieval", status="pass" if is_few else "undecided", sentence=retrieval.sentence)
        )
    if overall(checks) == "pass" and not (settings.floors or drops.has_enough_cases()):
        sentence = "No judge or retrieval metric has enough cases to show a drop of any size. Add cases."
        checks.append(Check(name="Sensitivity", status="undecided", sentence=sentence))
    # A run that was stored without lengths has no count of passages either.
    is_retriever = any(score.retrieval and score.retrieval.passages is not None for score in after) and all(
        score.answer_length is None for score in after
    )
    return [
        *checks,
        *_limit_checks(after, settings.limits),
        *([] if is_retriever else [_answers_check(before, after)]),
        _errors_check(after, without_trace, settings.max_error_rate),
        _cases_check(cases),
    ]
