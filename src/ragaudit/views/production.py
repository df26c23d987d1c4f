"""Production traffic in words and tables, for a terminal, a scheduled job and the page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ragaudit.core.errors import counted
from ragaudit.core.terminal import plain, table_text
from ragaudit.evaluators.protocol import JudgePin, measured_by
from ragaudit.production.alerts import Alert, Shift
from ragaudit.production.comparing import TrafficComparison
from ragaudit.production.summary import LogSummary
from ragaudit.production.topics import RATES, Topic
from ragaudit.production.traffic import CHECKS, Period, Traffic, day_name
from ragaudit.stats.tallies import Share
from ragaudit.views import markdown
from ragaudit.views.explanations import explain

_LAST_PERIODS = 14


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def meaning(metric: str) -> str:
    return CHECKS[metric][1] if metric in CHECKS else explain(metric).replace("cases", "answers")


def basis(metric: str, pins: Mapping[str, JudgePin], standings: Mapping[str, str]) -> str:
    return "exact, on every trace" if metric in CHECKS else f"{measured_by(metric, pins, standings)}; sampled"


def _went(shift: Shift) -> str:
    return f"{shift.slice} went from {shift.before:.0%} to {shift.after:.0%}"


def alert_title(traffic: Traffic, alert: Alert) -> str:
    where = f"in {alert.slice}" if alert.slice else "in all traffic"
    when = f"from {alert.since} to {alert.last}" if alert.over else f"since {alert.since}"
    return f"{'Changed mix' if alert.mix else 'Worse'}: {traffic.title(alert.metric)}, {where}, {when}"


def alert_basis(alert: Alert) -> str:
    parts = [f"{alert.after}, against {alert.before} from {' to '.join(alert.reference)}."]
    if alert.mix:
        parts.append(f"{_went(alert.mix)} of the traffic. Like questions are not shown to fare worse.")
    elif alert.version:
        parts.append(f"{_went(alert.version)} of this traffic.")
    return " ".join([*parts, f"Shown on {alert.day}."])


def headline(summary: LogSummary) -> str:
    traffic, alerts = summary.traffic, summary.findings.alerts
    span = (
        f"{counted(len(traffic.day), 'trace')} from {day_name(traffic.day[0])} to {day_name(traffic.day[-1])}"
    )
    return f"{counted(len(alerts), 'alert') if alerts else 'No alert'} in {span}."


def limits(summary: LogSummary, rates: Mapping[str, Share]) -> list[str]:
    """What no alert can be expected of."""
    traffic, notes = summary.traffic, []
    if traffic.day[-1] - traffic.day[0] < 7:
        notes.append("With less than 8 days of logs, only a rate that more than doubles can raise an alert.")
    if unsure := [traffic.title(name) for name, each in rates.items() if each.most - each.least > 0.1]:
        notes.append(
            f"Undecided verdicts leave these too open for most changes to show: {', '.join(unsure)}. "
            "Name a model as the judge."
        )
    return [*notes, *filter(None, [summary.findings.no_topics])]


def gaps(topic: Topic) -> list[str]:
    return [
        *["Not covered by the corpus"] * topic.uncovered,
        *["Missing from the dataset"] * topic.missing_from_dataset,
    ]


def topics_table(topics: Iterable[Topic]) -> Table:
    rows = [
        [
            each.name,
            f"{each.traces:,} ({each.share:.0%})",
            *(str(each.metrics.get(name, "not measured")) for name in RATES),
            "" if each.cases is None else f"{each.cases:,}",
            "; ".join(gaps(each)),
        ]
        for each in topics
    ]
    return Table(["Topic", "Traces", "Flagged", "Failed by a judge", "Dev cases", "Gaps"], rows)


def comparison_table(traffic: Traffic, comparison: TrafficComparison) -> Table:
    rows = [
        [
            traffic.title(name),
            str(each.before),
            str(each.after),
            f"{each.low * 100:+.1f} to {each.high * 100:+.1f}",
            each.finding + (f", mostly through the mix of {each.mix}" if each.mix else ""),
        ]
        for name, each in comparison.metrics.items()
    ]
    return Table(["Metric", "Before", "After", "Change, in points", "Finding"], rows)


def comparison_basis(comparison: TrafficComparison) -> str:
    before, after = comparison.traces
    shared = (
        f" The {comparison.shared:,} on both sides count on the smaller only." if comparison.shared else ""
    )
    strict = "A finding allows for the number of metrics, so it needs more than an interval that excludes 0."
    return f"{counted(before, 'trace')} against {after:,}.{shared} {strict}"


def _periods_table(traffic: Traffic, periods: Sequence[Period], alerts: Sequence[Alert]) -> Table:
    """The metrics that raised an alert, and the likeliest others."""
    wanted = dict.fromkeys([*(each.metric for each in alerts), "refusal_rate", "error_rate", "thumbs_down"])
    names = [name for name in wanted if name in traffic.metrics][:3]
    rows = [
        [
            each.name,
            f"{each.traces:,}",
            ", ".join(each.versions),
            *(str(each.metrics.get(name, "")) for name in names),
        ]
        for each in periods[-_LAST_PERIODS:]
    ]
    return Table(["Period", "Traces", "Version", *map(traffic.title, names)], rows)


def report(
    summary: LogSummary,
    periods: Sequence[Period],
    rates: Mapping[str, Share],
    bases: Mapping[str, str],
    comparison: TrafficComparison | None,
    notes: Sequence[str],
) -> list[str | Table]:
    traffic, findings = summary.traffic, summary.findings
    whole = [[traffic.title(name), str(share), bases[name]] for name, share in rates.items()]
    parts: list[str | Table] = [
        *(
            f"{alert_title(traffic, each)}. {alert_basis(each)}"
            for each in (*findings.alerts, *findings.mix_changes)
        ),
        Table(["Metric", "All periods", "Measured by"], whole),
        _periods_table(traffic, periods, findings.alerts),
    ]
    if findings.topics:
        parts.append(topics_table(findings.topics))
    if comparison:
        parts += comparison_table(traffic, comparison), comparison_basis(comparison)
    return [*parts, *notes]


def as_text(title: str, parts: Iterable[str | Table]) -> str:
    """The alerts come last, where a terminal shows them."""
    parts = list(parts)
    alerts = next(at for at, each in enumerate(parts) if isinstance(each, Table))
    ordered = [*parts[alerts:], *parts[:alerts], title]
    return "\n\n".join(table_text(*each) if isinstance(each, Table) else plain(each) for each in ordered)


def as_markdown(title: str, parts: Iterable[str | Table]) -> str:
    blocks = (
        "\n".join(markdown.table(*each)) if isinstance(each, Table) else f"- {markdown.literal(each)}"
        for each in parts
    )
    return "\n\n".join([f"## ragaudit monitor. {markdown.literal(title)}", *blocks]) + "\n"
