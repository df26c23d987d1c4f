"""A comparison as HTML, for the dashboard and the report."""

from markupsafe import Markup

from ragaudit.evaluators.metrics import title
from ragaudit.experiments.comparison import Comparison, Finding
from ragaudit.experiments.pairing import ScoredRun
from ragaudit.views.markup import Content, Tone, badge, block, table

FINDING_TONES: dict[Finding, Tone] = {
    "worse": "bad",
    "better": "good",
    "cannot tell": "neutral",
    "not comparable": "warn",
}


def comparison_words(comparison: Comparison[ScoredRun]) -> str:
    groups = {
        finding: [title(name) for name, each in comparison.metrics.items() if each.finding == finding]
        for finding in ("worse", "better", "not comparable")
    }
    findings = [f"{finding.capitalize()}: {', '.join(names)}." for finding, names in groups.items() if names]
    findings = findings or ["Cannot tell: these cases show no change beyond chance."]
    if gated := [title(name) for name, each in comparison.metrics.items() if each.fails_gate]:
        findings.append(f"The gate's narrower test does show a drop: {', '.join(gated)}.")
    return " ".join([*findings, comparison.cases.sentence])


def comparison_table(comparison: Comparison[ScoredRun], wanted: float) -> Markup:
    rows: list[list[Content]] = []
    for name, each in comparison.metrics.items():
        footing = comparison.after.measured_by(name) if name in comparison.after.judges else ""
        more = each.more_cases(wanted)
        rows.append(
            [
                [title(name), block(footing, "muted")],
                badge(each.finding, FINDING_TONES[each.finding]),
                *(f"{rate.value:.2f} ({rate.counts})" if rate else "" for rate in (each.before, each.after)),
                each.sentence.partition(": ")[2],
                "" if more is None else f"{more:,}",
            ]
        )
    header = ["Metric", "Finding", "Before", "After", "Difference, with its 95% interval"]
    return table([*header, f"More cases to detect {wanted:g}"], rows)


def comparison_text(comparison: Comparison[ScoredRun], wanted: float = 0.05, everything: bool = False) -> str:
    lines = [f"{title(name)}. {each.sentence}" for name, each in comparison.metrics.items()]
    return "\n".join([comparison_words(comparison), *lines])
