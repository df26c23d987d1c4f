"""A judge's verdicts beside the labels."""

from collections.abc import Mapping, Sequence

from dashboard.parts.judge_view import judge_view
from dashboard.parts.text import show
from ragaudit.core.errors import counted
from ragaudit.core.records import Verdict
from ragaudit.evaluators.judges import Judge
from ragaudit.labels.book import Label
from ragaudit.labels.rates import JudgeRates, describe_rate, describe_undecided
from ragaudit.views.markup import RESULT_TONES, Content, badge, block, tiles

MAX_SHOWN = 200

Labels = Mapping[str, Label]
Verdicts = Mapping[str, Verdict]


def rate_tiles(rates: JudgeRates) -> Content:
    figures = []
    for name, rate, meaning in (
        ("TPR", rates.tpr, "labelled passes that it passed"),
        ("TNR", rates.tnr, "labelled fails that it failed"),
    ):
        figure, _, basis = describe_rate(rate).partition(" ")
        figures.append((f"{name}: {meaning}", figure, basis) if rate else (name, "none", "No such labels."))
    remarks = [
        "Weighted: the queue draws some kinds of trace more often, so a label counts for those it stands for."
        if any(rate and rate.weighted for rate in (rates.tpr, rates.tnr))
        else "",
        describe_undecided(rates),
        f"Errors, in neither rate: {rates.errors}." if rates.errors else "",
        f"Not put to the judge, or decided by an exact check: {rates.skipped}." if rates.skipped else "",
    ]
    return [tiles(figures), block(" ".join(filter(None, remarks)), "muted") if any(remarks) else ""]


def errors_in_words(verdicts: Verdicts) -> str:
    errors = [each.reason for each in verdicts.values() if each.result == "error"]
    if not errors:
        return ""
    return f"No verdict on {len(errors):,} of {counted(len(verdicts), 'label')}: {errors[0]}"


def show_traces(title: str, judge: Judge, keys: Sequence[str], labels: Labels, verdicts: Verdicts) -> None:
    rows = []
    for number, key in enumerate(keys[:MAX_SHOWN], 1):
        trace, verdict = labels[key].first.trace, verdicts[key]
        mark = "pass" if labels[key].passed else "fail"
        summary = [
            badge(f"label: {mark}", RESULT_TONES[mark]),
            " ",
            badge(f"judge: {verdict.result}", RESULT_TONES[verdict.result]),
            f" {number}. {trace.question}",
            block(verdict.reason, "muted", "text"),
        ]
        rows.append(block([block(summary, tag="summary"), judge_view(judge, trace)], "card", tag="details"))
    more = f", of which the first {MAX_SHOWN} are shown" if len(keys) > MAX_SHOWN else ""
    show(block(f"{title}: {len(keys)}{more}", "large"), rows)
