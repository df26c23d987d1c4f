"""A trace as HTML, for the dashboard and the report."""

from collections.abc import Sequence

from markupsafe import Markup

from ragaudit.core.records import Score, Trace, Turn
from ragaudit.corpus.labels import place_in_words
from ragaudit.evaluators.failures import describe_mode
from ragaudit.evaluators.metrics import overall_result, title
from ragaudit.experiments.results import Run, judge_standings
from ragaudit.views.markup import RESULT_TONES, Content, badge, block, field, join, prose, table

UNDECIDED = "Undecided"
_NOT_THE_JUDGE = {"exact": "exact check", "person": "a person"}
# The outcomes of a trace that has no failure mode.
_OUTCOMES = {"error": "Judge error", "undecided": UNDECIDED, "pass": "No failure found", "skip": "Not judged"}


def earlier_turns(history: Sequence[Turn]) -> Markup:
    """Nothing for a single question. A long history scrolls, and starts at its latest turn."""
    turns = [block([block(f"{turn.role.capitalize()}: ", tag="b"), turn.content], "turn") for turn in history]
    return field("Earlier turns", block(turns), "history") if history else Markup()


def question_and_expectation(trace: Trace) -> Markup:
    parts = [earlier_turns(trace.history_seen), field("Question", trace.question, "large")]
    if trace.accepted_answers or not trace.answerable:
        unanswerable = [] if trace.answerable else [badge("Unanswerable", "warn"), " "]
        parts.append(field("Expected answer", [unanswerable, "\nor: ".join(trace.accepted_answers)]))
    if trace.evidence:
        quotes = [block([each.quote, block(place_in_words(each), "muted")]) for each in trace.evidence]
        parts.append(field("Evidence", quotes))
    return join(parts)


def answer(trace: Trace) -> Markup:
    return field("System error", trace.error) if trace.error else field("Answer", trace.answer)


def question_and_answer(trace: Trace) -> Markup:
    """Nothing here gives away the configuration or a verdict, so blind reading can use it."""
    return join([question_and_expectation(trace), answer(trace)])


def verdicts(score: Score, run: Run) -> Markup:
    rows: list[list[Content]] = [
        [
            [title(name), block(_NOT_THE_JUDGE.get(verdict.by, ""), "muted")],
            badge(verdict.result, RESULT_TONES[verdict.result]),
            verdict.reason,
        ]
        for name, verdict in score.verdicts.items()
        if verdict.result != "skip"
    ]
    if found := score.retrieval:
        result = "pass" if found.recall == 1 else "fail"
        rank = f", first at rank {1 / found.reciprocal_rank:.0f}" if found.reciprocal_rank else ""
        reason = f"{found.recall:.0%} of the evidence was retrieved{rank}."
        rows.insert(0, ["Retrieval", badge(result, RESULT_TONES[result]), reason])
    standings = [block(prose(line), "muted") for line in judge_standings([run])]
    return join([table(["Evaluator", "Result", "Reason"], rows), standings])


def outcome_of(score: Score) -> str:
    """Its failure mode, or else its result over all judges."""
    return score.failure or overall_result(score)


def outcome_title(mode: str) -> str:
    return _OUTCOMES.get(mode) or describe_mode(mode)[0]


def outcome(score: Score) -> str:
    return outcome_title(outcome_of(score))


def outcome_badge(score: Score) -> Markup:
    return badge(outcome(score), RESULT_TONES[overall_result(score)])
