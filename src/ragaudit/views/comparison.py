"""A comparison as text and as HTML."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from ragaudit.core.errors import counted, some_of
from ragaudit.core.terminal import plain, table_text
from ragaudit.evaluators.metrics import NO_FAILURE, title
from ragaudit.experiments.comparison import Comparison, Finding, MetricComparison
from ragaudit.experiments.pairing import ScoredRun
from ragaudit.experiments.usage import USAGE_FIGURES, usage_in_words
from ragaudit.views.explanations import explain
from ragaudit.views.markup import Content, Tone, badge, block, table

FINDING_TONES: dict[Finding, Tone] = {
    "worse": "bad",
    "better": "good",
    "cannot tell": "neutral",
    "not comparable": "warn",
}
# A metric whose own p-value is this small is worth a look, finding or not.
_WORTH_SHOWING = 0.1
_FEWEST_FOR_A_FINDING = 5


def opening(comparison: Comparison[ScoredRun]) -> str:
    """The finding on the primary metric, in one sentence."""
    each = comparison.metrics[comparison.primary]
    name = "the share of traces with no failure" if each.metric == NO_FAILURE else title(each.metric)
    if not (each.before and each.after and each.difference):
        return f"Not comparable on {name}: {each.reason}"
    undecided = f", {len(each.undecided):,} of them changed and undecided" * bool(each.undecided)
    return (
        f"{each.finding.capitalize()}: {name} was {each.before.figure} and is {each.after.figure}, "
        f"a change of {each.difference} on {counted(each.difference.n, 'case')}{undecided}."
    )


def _other_findings(comparison: Comparison[ScoredRun]) -> Iterator[str]:
    others = [each for each in comparison.metrics.values() if each.metric != comparison.primary]
    for finding in ("worse", "better", "not comparable"):
        if names := [title(each.metric) for each in others if each.finding == finding]:
            yield f"{finding.capitalize()}: {', '.join(names)}."
    if gated := [title(name) for name, each in comparison.metrics.items() if each.fails_gate]:
        yield f"The gate, which looks only for drops, would fail on: {', '.join(gated)}."


def comparison_words(comparison: Comparison[ScoredRun]) -> str:
    return " ".join([opening(comparison), *_other_findings(comparison), comparison.cases.sentence])


def comparison_tone(comparison: Comparison[ScoredRun]) -> Tone:
    """The primary metric's, and a warning where another one is worse."""
    if comparison.finding != "worse" and comparison.has_regression:
        return "warn"
    return "info" if comparison.finding == "cannot tell" else FINDING_TONES[comparison.finding]


def _moved(each: MetricComparison) -> bool:
    unlikely = each.difference is not None and each.difference.p_value <= _WORTH_SHOWING
    could_move = len(each.undecided) + max(len(each.improved), len(each.worsened)) >= _FEWEST_FOR_A_FINDING
    return each.finding != "cannot tell" or unlikely or (bool(each.undecided) and could_move)


def metric_rows(comparison: Comparison[ScoredRun], everything: bool) -> list[list[MetricComparison]]:
    """The primary metric, then those that moved or else all. Metrics with the same figures share a row."""
    rows: dict[object, list[MetricComparison]] = {}
    for each in sorted(comparison.metrics.values(), key=lambda each: each.metric != comparison.primary):
        if everything or each.metric == comparison.primary or _moved(each):
            figures = (each.before, each.after, each.difference) if each.difference else each.reason
            rows.setdefault((each.finding, figures, *each.improved, None, *each.worsened), []).append(each)
    return list(rows.values())


def not_shown(comparison: Comparison[ScoredRun]) -> int:
    return len(comparison.metrics) - sum(map(len, metric_rows(comparison, everything=False)))


def _titles(row: list[MetricComparison]) -> str:
    return "; ".join(title(each.metric) for each in row)


def gaps(comparison: Comparison[ScoredRun]) -> Iterator[str]:
    """What the comparison could not see."""
    left_out: dict[int, list[str]] = {}
    for name, each in comparison.metrics.items():
        if each.left_out:
            left_out.setdefault(each.left_out, []).append(title(name))
    for count, names in left_out.items():
        yield f"Left out of {', '.join(names)}: {counted(count, 'case')} that only one run measured."
    if cases := {case for each in comparison.metrics.values() for case in each.undecided}:
        yield (
            f"In {counted(len(cases), 'case')} the answer changed and a verdict is undecided. A finding must "
            "hold however those go. To settle them, name a model as the judge, or label them."
        )


def usage_rows(comparison: Comparison[ScoredRun]) -> Iterator[list[str]]:
    """Each figure's title, and its value before and after."""
    for name, (figure, _) in USAGE_FIGURES.items():
        old, new = (getattr(side, name) for side in comparison.usage)
        before, after = ("unknown" if each is None else usage_in_words(name, each) for each in (old, new))
        yield [
            figure,
            before,
            after + (f" ({new / old:.2f} times)" if old and new and before != after else ""),
        ]


def comparison_table(
    comparison: Comparison[ScoredRun],
    wanted: float,
    everything: bool = True,
    names: Sequence[str] = ("Before", "After"),
) -> Markup:
    rows: list[list[Content]] = []
    for row in metric_rows(comparison, everything):
        each, run = row[0], comparison.after
        judged_by = dict.fromkeys(run.measured_by(one.metric) for one in row if one.metric in run.judges)
        more = each.more_cases(wanted)
        rows.append(
            [
                [
                    _titles(row),
                    [block(words, "muted") for words in (*(explain(one.metric) for one in row), *judged_by)],
                ],
                badge(each.finding, FINDING_TONES[each.finding]),
                *(f"{rate.figure} ({rate.counts})" if rate else "" for rate in (each.before, each.after)),
                each.reason,
                "" if more is None else f"{more:,}",
            ]
        )
    header = ["Metric", "Finding", *names, "Change, with its 95% interval"]
    return table([*header, f"More cases to detect {wanted:g}"], rows)


def _text_cells(row: list[MetricComparison], wanted: float) -> list[object]:
    each = row[0]
    if not (each.before and each.after and each.difference):
        return [_titles(row), each.finding]
    return [
        _titles(row),
        each.finding,
        each.before.figure,
        each.after.figure,
        each.difference,
        f"{each.difference.n:,}",
        f"{each.detectable:.2g}" if each.detectable else "nothing",
        f"{each.more_cases(wanted):,}",
    ]


def _cases_that_moved(row: list[MetricComparison]) -> Iterator[str]:
    each = row[0]
    if not each.difference:
        yield f"{_titles(row)}. {each.sentence}"
    moves = {"worsened": each.worsened, "improved": each.improved, "undecided": each.undecided}
    if listed := [f"{len(ids):,} {how} ({some_of(ids)})" for how, ids in moves.items() if ids]:
        yield f"{_titles(row)}: {'; '.join(listed)}."


def comparison_text(
    comparison: Comparison[ScoredRun],
    wanted: float = 0.05,
    everything: bool = False,
    names: Sequence[str] = (),
) -> str:
    a, b = names or (comparison.before.name, comparison.after.name)
    lines = [opening(comparison), *_other_findings(comparison)]
    lines.append(f"A is {a} and B is {b}. {comparison.cases.sentence}")
    if comparison.cases.shared:
        rows = metric_rows(comparison, everything)
        header = [
            "",
            "Finding",
            "A",
            "B",
            "B - A (95% interval)",
            "Cases",
            "Detects",
            f"More cases\nfor {wanted:g}",
        ]
        lines += ["", table_text(header, (_text_cells(row, wanted) for row in rows)), ""]
        lines += [line for row in rows for line in _cases_that_moved(row)]
        lines += [*gaps(comparison), "Detects: the change that these cases would show 80% of the time."]
    return plain("\n".join(lines))
