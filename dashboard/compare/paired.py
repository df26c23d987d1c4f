"""Two runs case by case: is the change real, and which cases flipped."""

from contextlib import suppress

import streamlit as st

from dashboard.parts.frame import link_to, section
from dashboard.parts.runs import run_address
from dashboard.parts.text import notice, show
from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import digest
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.comparison import Comparison, compare_stored, primary_metric
from ragaudit.experiments.listing import Listing
from ragaudit.experiments.pairing import labels_for
from ragaudit.experiments.results import Run
from ragaudit.views.comparison import (
    FINDING_TONES,
    comparison_table,
    comparison_words,
    gaps,
    metric_rows,
    not_shown,
    usage_rows,
)
from ragaudit.views.findings import left_out_in_words
from ragaudit.views.markup import block, field, prose, table
from ragaudit.views.runs import parameter_table
from ragaudit.views.traces import earlier_turns, outcome

FLIPS_LISTED = 100


def _show_flips(comparison: Comparison) -> None:
    firsts = (row[0] for row in metric_rows(comparison, everything=True))
    flipped = {each.metric: each for each in firsts if each.improved or each.worsened}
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
            show(
                earlier_turns(trace.history_seen if trace else []), field(f"{side}: {outcome(score)}", answer)
            )
            link_to("traces", "Open the trace", run=run_address(run), case=case_id)
    listed = list(moves)[:FLIPS_LISTED]
    if st.toggle(f"List {len(listed):,} of the {len(moves):,} cases"):
        rows = (
            [each, after[each].question, moves[each], outcome(before[each]), outcome(after[each])]
            for each in listed
        )
        show(table(["Case", "Question", "Change", "Before", "After"], rows))


def _show_usage_and_noise(comparison: Comparison) -> None:
    section("Latency, cost and noise")
    rows = list(usage_rows(comparison))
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
def _remembered(before: Run, after: Run, primary: str, labels: str) -> Comparison:
    """`labels` is a digest that only makes a new label count as a new comparison."""
    return compare_stored(before, after, primary)


def _compared(before: Run, after: Run, primary: str) -> Comparison:
    return _remembered(before, after, primary, digest(labels_for(before, after)))


def compare_ahead(listing: Listing) -> None:
    """Have ready the comparison that is shown first. Its runs have no scores while DVC writes them anew."""
    with suppress(RagauditError):
        if (latest := listing.latest()) and latest.origin:
            _compared(latest.origin.run, latest.run, primary_metric(latest.origin.run, latest.run))


def show_paired(before: Run, after: Run, primary: str, wanted: float) -> None:
    comparison = _compared(before, after, primary)
    findings = {each.finding for each in comparison.metrics.values()}
    tone = FINDING_TONES["worse" if "worse" in findings else comparison.finding]
    notice(comparison_words(comparison), "info" if tone == "neutral" else tone)
    show(parameter_table([before, after], ["Before", "After"]))
    if comparison.cases.shared:
        rows = st.container()
        hidden = not_shown(comparison)
        everything = bool(hidden) and st.toggle("Show every metric", key="every_metric")
        with rows:
            show(comparison_table(comparison, wanted, everything))
        left_out = [
            f"{side}. {line}"
            for side, run in (("Before", before), ("After", after))
            for line in left_out_in_words(run.scoring, run.cases_without_trace)
        ]
        show([block(line, "muted") for line in (*gaps(comparison), *left_out)])
        _show_flips(comparison)
        _show_usage_and_noise(comparison)
