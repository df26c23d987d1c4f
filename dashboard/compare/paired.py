"""Two runs case by case: is the change real, and which cases flipped."""

from contextlib import suppress

import streamlit as st

from dashboard.parts.frame import link_to, section
from dashboard.parts.runs import likeliest_pair
from dashboard.parts.text import notice, show
from ragaudit.core.errors import RagauditError, some_of
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.comparison import Comparison, compare_runs
from ragaudit.experiments.results import Run
from ragaudit.views.comparison import FINDING_TONES, comparison_table, comparison_words
from ragaudit.views.markup import block, field, prose, table
from ragaudit.views.traces import outcome

FLIPS_LISTED = 100


def _show_flips(comparison: Comparison) -> None:
    flipped = {name: each for name, each in comparison.metrics.items() if each.improved or each.worsened}
    section("Cases that flipped")
    if not flipped:
        show(block("No case changed on any metric.", "muted"))
        return
    metric_column, case_column = st.columns([1, 2])
    metric = metric_column.selectbox(
        "Metric",
        list(flipped),
        format_func=lambda name: (
            f"{title(name)}: {len(flipped[name].worsened):,} worse, {len(flipped[name].improved):,} better"
        ),
    )
    moves = dict.fromkeys(flipped[metric].worsened, "worse") | dict.fromkeys(
        flipped[metric].improved, "better"
    )
    before, after = (
        {s.case_id: s for s in side} for side in (comparison.cases.before, comparison.cases.after)
    )
    case_id = case_column.selectbox(
        "Case", list(moves), format_func=lambda each: f"{moves[each]} · {each} · {after[each].question[:140]}"
    )
    sides = [("Before", comparison.before, before[case_id]), ("After", comparison.after, after[case_id])]
    for column, (side, run, score) in zip(st.columns(2), sides, strict=True):
        trace = run.trace(score.id)
        answer = trace.answer if trace else "(its trace is not on this machine)"
        with column:
            show(field(f"{side}: {outcome(score)}", answer))
            link_to("traces", "Open the trace", run=run.name, case=case_id)
    listed = list(moves)[:FLIPS_LISTED]
    if st.toggle(f"List {len(listed):,} of the {len(moves):,} cases"):
        rows = (
            [each, after[each].question, moves[each], outcome(before[each]), outcome(after[each])]
            for each in listed
        )
        show(table(["Case", "Question", "Change", "Before", "After"], rows))


def _show_usage_and_noise(comparison: Comparison) -> None:
    section("Latency, cost and noise")
    rows = list(comparison.usage_rows())
    for name in dict.fromkeys(name for side in comparison.noise for name in side):
        cells = (
            f"±{side[name].spread:.2f}; {len(side[name].flaky):,} flaky of {side[name].cases:,} "
            + some_of(side[name].flaky)
            if name in side
            else "no repeats"
            for side in comparison.noise
        )
        rows.append([f"Run-to-run noise: {title(name)}", *cells])
    show(table(["", "Before", "After"], rows))
    if not any(comparison.noise):
        show(block(prose("Run-to-run noise is not known. Set `system.repeats` to 3 to measure it."), "muted"))


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Run: Run.fingerprint})
def _compared(before: Run, after: Run) -> Comparison:
    return compare_runs(before, after)


def compare_ahead(runs: dict[str, Run]) -> None:
    """Have ready the comparison that is shown first. Its runs have no scores while DVC writes them anew."""
    with suppress(RagauditError):
        _compared(*likeliest_pair(runs))


def show_paired(before: Run, after: Run, wanted: float) -> None:
    comparison = _compared(before, after)
    findings = {each.finding for each in comparison.metrics.values()}
    tones = [tone for finding, tone in FINDING_TONES.items() if finding in findings - {"cannot tell"}]
    notice(comparison_words(comparison), tones[0] if tones else "info")
    if comparison.cases.shared:
        show(comparison_table(comparison, wanted))
        _show_flips(comparison)
        _show_usage_and_noise(comparison)
