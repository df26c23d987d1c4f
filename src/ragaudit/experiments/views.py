"""Traces and metrics as HTML, for the dashboard and the report."""

from collections.abc import Sequence

from markupsafe import Markup

from ragaudit.evaluators.failures import describe_mode
from ragaudit.evaluators.metrics import Metric, title
from ragaudit.experiments.results import Run
from ragaudit.markup import RESULT_TONES, Content, badge, block, field, join, table
from ragaudit.records import Score, Trace


def question_and_answer(trace: Trace) -> Markup:
    """Nothing here gives away the configuration or a verdict, so blind reading can use it."""
    parts = [field("Question", trace.question, "large")]
    if trace.accepted_answers or not trace.answerable:
        unanswerable = [] if trace.answerable else [badge("Unanswerable", "warn"), " "]
        parts.append(field("Expected answer", [unanswerable, "\nor: ".join(trace.accepted_answers)]))
    if trace.evidence:
        quotes = [block([each.quote, block(each.doc_id or "", "muted")]) for each in trace.evidence]
        parts.append(field("Evidence", quotes))
    parts.append(field("System error", trace.error) if trace.error else field("Answer", trace.answer))
    return join(parts)


def verdicts(score: Score, run: Run) -> Markup:
    rows: list[list[Content]] = [
        [
            [title(name), block(run.footing(name) if verdict.by != "exact" else "exact check", "muted")],
            badge(verdict.result, RESULT_TONES[verdict.result]),
            verdict.reason,
        ]
        for name, verdict in score.verdicts.items()
        if verdict.result != "skip"
    ]
    if found := score.retrieval:
        result = "pass" if found.recall == 1 else "fail"
        rank = f", first at rank {1 / found.reciprocal_rank:.0f}" if found.hit else ""
        reason = f"{found.recall:.0%} of the evidence was retrieved{rank}."
        rows.insert(0, ["Retrieval", badge(result, RESULT_TONES[result]), reason])
    return table(["Evaluator", "Result", "Reason"], rows)


def outcome(score: Score) -> str:
    if score.failure:
        return describe_mode(score.failure)[0]
    results = {verdict.result for verdict in score.verdicts.values()}
    return "Judge error" if "error" in results else "No failure found" if "pass" in results else "Not judged"


def metric_footing(metric: Metric) -> str:
    errors = f" · {metric.errors:,} errors" if metric.errors else ""
    return (f"{metric.rate.interval} · {metric.rate.counts}" if metric.rate else "not measurable") + errors


def metric_cell(metric: Metric | None) -> Markup:
    metric = metric or Metric(None)
    figure = block(f"{metric.rate.value:.2f} ", tag="b") if metric.rate else ""
    return join([figure, block(metric_footing(metric), "muted", tag="span")])


def metric_table(runs: Sequence[Run], names: Sequence[str], metrics: Sequence[str]) -> Markup:
    rows = []
    for metric in metrics:
        footings = [run.footing(metric) if metric in run.judges else "" for run in runs]
        # Said once beside the name where the runs agree, and otherwise under each figure.
        shared = footings[0] if len(set(footings)) == 1 else ""
        cells = (
            [metric_cell(run.metrics.get(metric)), block("" if shared else footing, "muted")]
            for run, footing in zip(runs, footings, strict=True)
        )
        rows.append([[title(metric), block(shared, "muted")], *cells])
    return table(["Rate, 95% interval and count", *names], rows)
