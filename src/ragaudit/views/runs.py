"""Runs and their metrics as HTML, for the dashboard and the report."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from ragaudit.core.errors import counted
from ragaudit.evaluators.metrics import Metric, title
from ragaudit.experiments.comparison import parameter_differences
from ragaudit.experiments.corrected import Corrected
from ragaudit.experiments.differences import SETTING
from ragaudit.experiments.listing import ListedRun
from ragaudit.experiments.results import Run
from ragaudit.models.spend import dollars
from ragaudit.views.differences import difference_row
from ragaudit.views.explanations import explain
from ragaudit.views.markup import Content, block, join, table, tiles
from ragaudit.views.settled import as_judged
from ragaudit.views.summary import headline_metrics


def whereabouts(listed: ListedRun) -> str:
    """Such as "workspace, eight, 04 Jan 16:40", in this machine's time."""
    more = len(listed.places) - 2
    places = [*listed.places[:2], *[f"{more} more"] * (more > 0)]
    return ", ".join([*places, f"{listed.time.astimezone():%d %b %H:%M}"])


def metric_basis(metric: Metric) -> str:
    errors = f" · {counted(metric.errors, 'error')}" if metric.errors else ""
    return (f"{metric.interval} · {metric.counts}" if metric.n else "not measurable") + errors


def metric_cell(metric: Metric | None, basis_tag: str = "span") -> Markup:
    metric = metric or Metric(None)
    figure = block(f"{metric.figure} ", tag="b") if metric.n else ""
    return join([figure, block(metric_basis(metric), "muted", tag=basis_tag)])


def metric_table(runs: Sequence[Run], names: Sequence[str], metrics: Sequence[str]) -> Markup:
    rows: list[list[Content]] = []
    for metric in metrics:
        standings = [run.measured_by(metric) if metric in run.judges else "" for run in runs]
        # Said once beside the name where the runs agree, and otherwise under each figure.
        shared = standings[0] if len(set(standings)) == 1 else ""
        cells = (
            [metric_cell(run.metrics.get(metric)), block("" if shared else basis, "muted")]
            for run, basis in zip(runs, standings, strict=True)
        )
        rows.append([[title(metric), block(shared, "muted")], *cells])
    return table(["Rate, 95% interval and count", *names], rows)


def headline_tiles(run: Run, by_people: Mapping[str, Corrected]) -> Markup:
    """Say the judges' standing beside these."""

    def tile(name: str) -> tuple[str, str, Content]:
        metric = run.metrics[name]
        if name in by_people and (rate := by_people[name].estimate):
            judged = f"The judge alone: {as_judged(run).metrics[name].figure}"
            basis = [
                block(f"{rate.low:.2f} to {rate.high:.2f} · corrected by people's labels"),
                block(judged),
                block(explain(name), "meaning"),
            ]
            return title(name), f"{rate.value:.2f}", basis
        basis = [block(metric_basis(metric)), block(explain(name), "meaning")]
        return title(name), metric.figure if metric.n else "–", basis

    return tiles(tile(name) for name in headline_metrics(run) if name in run.metrics)


def _spent(tokens: int | None, cost_usd: float | None) -> str:
    return f"{'unknown' if tokens is None else f'{tokens:,}'} tokens, {dollars(cost_usd)}"


def run_facts(runs: Sequence[Run], names: Sequence[str]) -> Markup:
    rows = []
    for run, name in zip(runs, names, strict=True):
        manifest, spend = run.manifest, run.scoring.spend
        lengths = run.scoring.median_answer_length, run.scoring.median_context_length
        unanswered = manifest.cases_without_trace
        rows.append(
            [
                name,
                manifest.config["kind"],
                f"{manifest.traces:,}"
                + (f" ({counted(unanswered, 'case has', 'cases have')} none)" if unanswered else ""),
                # A date and not an age, since the report is read later.
                manifest.answered_at.oldest[:10] if manifest.answered_at else "unknown",
                *("unknown" if each is None else f"{each:,}" for each in lengths),
                _spent(manifest.tokens, manifest.cost_usd),
                _spent(spend.tokens, spend.cost_usd),
                block(manifest.run_id, "muted"),
            ]
        )
    medians = ["Answer, median characters", "Passages, median characters"]
    return table(
        ["Run", "System", "Traces", "Answered", *medians, "System used", "Judges used", "Run id"], rows
    )


def parameter_table(runs: Sequence[Run], names: Sequence[str]) -> Markup:
    """The settings that differ from the first run's. Versions that may only follow from them are folded."""
    found = parameter_differences(runs)
    if not found:
        return block("Settings, components and data are the same.", "muted")
    has_settings = any(key.startswith(SETTING) for key in found)
    folded = {key: values for key, values in found.items() if has_settings and key.startswith("components.")}
    shown = table(["", *names], (difference_row(*each) for each in found.items() if each[0] not in folded))
    if not folded:
        return shown
    rest = table(["", *names], (difference_row(*each) for each in folded.items()))
    return join(
        [shown, block([block("Versions that differ too", "muted", tag="summary"), rest], tag="details")]
    )
