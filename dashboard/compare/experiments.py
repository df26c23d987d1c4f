"""Every run with its verdict against the reference: the table to choose from, and the plot."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from dashboard.compare.chosen import Chosen
from dashboard.compare.plot import show_plot
from dashboard.parts import address
from dashboard.parts.frame import section
from dashboard.parts.runs import MOST_RUNS, run_address
from dashboard.parts.text import show
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.listing import ListedRun
from ragaudit.experiments.usage import usage_in_words
from ragaudit.views.against_reference import Summaries, Summary
from ragaudit.views.comparison import FINDING_TONES
from ragaudit.views.markup import Content, badge, block, prose, table
from ragaudit.views.runs import metric_cell, whereabouts

ROWS = 15
_USAGE = {"latency": "median_latency_s", "tokens": "mean_tokens", "cost": "mean_cost_usd"}
_RANKS = {"worse": 0, "cannot tell": 1, "better": 2}
# Verdicts that take longer than the first come in while the page is already in use.
_SECONDS_AT_ONCE = 0.06
_SECONDS_A_TURN = 0.45


def _sort_key(column: str, each: ListedRun, summary: Summary | None) -> Any:
    """None where it is not known."""
    if column == "run":
        return each.label.casefold()
    if column == "time":
        return each.started
    if summary is None:
        return None
    if column == "quality":
        return summary.middle
    if column == "verdict":
        return (_RANKS[summary.finding], summary.size) if summary.finding in _RANKS else None
    return getattr(summary.usage, _USAGE[column])


def _sorted(runs: Sequence[ListedRun], order: str, known: Mapping[str, Summary]) -> list[ListedRun]:
    keys = {each: _sort_key(order.lstrip("-"), each, known.get(each.id)) for each in runs}
    with_key = {each: key for each, key in keys.items() if key is not None}
    ordered = sorted(with_key, key=with_key.__getitem__, reverse=order.startswith("-"))
    return [*ordered, *(each for each in runs if each not in with_key)]


def _verdict(summary: Summary | None) -> Content:
    if summary is None:
        return block("comparing…", "muted")
    others = [
        f"{word}: {', '.join(map(title, names[:2]))}" + f" and {len(names) - 2} more" * (len(names) > 2)
        for word, names in (("Worse", summary.worse), ("Better", summary.better))
        if names
    ]
    if summary.unshared:
        others.append(f"Cases not shared: {summary.unshared:,}")
    finding = badge(summary.finding, FINDING_TONES[summary.finding])
    return [finding, " ", block(summary.change, "muted", tag="span"), block(". ".join(others), "muted")]


def _actions(chosen: Chosen, each: ListedRun) -> Content:
    own, also = run_address(each.run), [run_address(other.run) for other in chosen.also]
    links = [chosen.links.to("Make reference", reference=own)]
    if own in also:
        links.append(chosen.links.to("Take off the grid", runs=[other for other in also if other != own]))
    elif each is not chosen.run and len(also) < MOST_RUNS:
        links.append(chosen.links.to("Add to the grid", runs=[*also, own]))
    return [block(link, "muted", "unbroken") for link in links]


def _row(chosen: Chosen, each: ListedRun, summary: Summary | None) -> list[Content]:
    is_reference = each.id == chosen.reference.id
    styles = ["opens", *["current"] * (each is chosen.run)]
    name = each.label if is_reference else chosen.links.to(each.label, *styles, run=run_address(each.run))
    figures = [(getattr(summary.usage, key) if summary else None, key) for key in _USAGE.values()]
    return [
        [block(name, "text", tag="b"), block(whereabouts(each), "muted")],
        badge("reference", "info") if is_reference else _verdict(summary),
        metric_cell(summary.quality if summary else each.run.metrics.get(chosen.primary), "div"),
        *(block("–" if value is None else usage_in_words(key, value), "unbroken") for value, key in figures),
        "" if is_reference else _actions(chosen, each),
    ]


def _heading(chosen: Chosen, order: str, column: str, label: str) -> Content:
    first = f"-{column}" if column in ("time", "verdict", "quality") else column
    turned = order.removeprefix("-") if order.startswith("-") else f"-{order}"
    is_sorted = order.lstrip("-") == column
    arrow = (" ↓" if order.startswith("-") else " ↑") * is_sorted
    return chosen.links.to(label + arrow, "unbroken", sort=turned if is_sorted else first, page=None)


def _work_out(summaries: Summaries, waiting: list[ListedRun], seconds: float) -> dict[str, Summary]:
    """Takes those that it has done out of `waiting`."""
    done, deadline = {}, time.monotonic() + seconds
    while waiting and time.monotonic() < deadline:
        each = waiting.pop(0)
        done[each.id] = summaries.work_out(each.run)
    return done


@st.fragment(run_every=0.5)
def _catch_up(summaries: Summaries, waiting: list[ListedRun], on_screen: set[ListedRun], total: int) -> None:
    bar = st.progress(1 - len(waiting) / total, "Comparing the runs with the reference")
    if st.session_state.pop("table just drawn", False):
        return
    was_missing, deadline = on_screen.intersection(waiting), time.monotonic() + _SECONDS_A_TURN
    while waiting and time.monotonic() < deadline:
        summaries.work_out(waiting.pop(0).run)
        # Each call into Streamlit lets a click interrupt this.
        bar.progress(1 - len(waiting) / total, "Comparing the runs with the reference")
    if not waiting or (was_missing and was_missing.isdisjoint(waiting)):
        st.rerun()


def show_experiments(chosen: Chosen) -> None:
    runs = list(({chosen.reference.id: chosen.reference} | dict(chosen.listing.runs)).values())
    runs.sort(key=lambda each: -each.started)
    section("Every run")
    if len(variants := sorted({each.run.variant for each in runs})) > 1:
        options = {"*": "Every variant"} | {name: name for name in variants}
        bound = address.choice("variant", options, clears=["page"])
        wanted = st.selectbox(
            "Variant",
            options,
            format_func=options.__getitem__,
            label_visibility="collapsed",
            width=220,
            **bound,
        )
        runs = [each for each in runs if wanted in ("*", each.run.variant) or each.id == chosen.reference.id]
    headings = {
        "run": "Run",
        "time": "latest",
        "verdict": "Verdict",
        "quality": title(chosen.primary),
        **{name: name.capitalize() for name in _USAGE},
    }
    order = asked if (asked := address.read("sort")).removeprefix("-") in headings else "-time"
    summaries = chosen.summaries
    known = summaries.known(each.run for each in runs)
    if len(waiting := [each for each in runs if each.id not in known]) <= ROWS:
        known |= _work_out(summaries, waiting, _SECONDS_AT_ONCE)
    shown, pages = chosen.links.page_of(_sorted(runs, order, known), ROWS, "page")
    name, latest, *header = (_heading(chosen, order, *each) for each in headings.items())
    rows = (_row(chosen, each, known.get(each.id)) for each in shown)
    show(
        block(table([[name, " · ", latest], *header, ""], rows), "choices", "runs"),
        pages,
        [block(prose(f"Not listed: {line}"), "muted", "text") for line in chosen.listing.left_out],
        block(
            "Choose a row to set it against the reference. Latency is the median, and tokens and cost are of "
            "one answer. Each verdict is a test of its own: among many runs, "
            "some are better or worse by chance.",
            "muted",
        ),
    )
    with st.container():
        if waiting:
            st.session_state["table just drawn"] = True
            waiting.sort(key=lambda each: each not in shown)
            _catch_up(summaries, waiting, set(shown), len(runs))
    show_plot(chosen, {each: known[each.id] for each in runs if each.id in known})
