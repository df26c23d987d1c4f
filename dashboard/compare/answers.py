"""One case: each run's answer side by side, under what was expected."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlencode

import streamlit as st
from markupsafe import Markup

from dashboard.compare.chosen import Chosen
from dashboard.parts import address
from dashboard.parts.runs import run_address
from dashboard.parts.text import show
from ragaudit.core.files import digest
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.metrics import NO_FAILURE, higher_is_better, is_lost, is_undecided, overall_result
from ragaudit.experiments.changes import goodness
from ragaudit.experiments.grid import CaseRow, Cell, telling_repeats
from ragaudit.experiments.listing import ListedRun
from ragaudit.views.markup import RESULT_TONES, Content, Tone, badge, block, field, prose
from ragaudit.views.passages import passages
from ragaudit.views.traces import answer, earlier_turns, outcome, question_and_expectation, verdicts

_MOVES = {"worse": "▼ worse", "better": "▲ better", "undecided": "changed"}
_SCROLL = """<div class="ra-unseen"></div><script>
setTimeout(() => document.querySelector(".ra-opened")?.scrollIntoView({{block: "nearest"}})); // for {}
</script>"""


def _outcome(score: Score, metric: str) -> tuple[str, Tone]:
    if metric == NO_FAILURE:
        return outcome(score), RESULT_TONES[overall_result(score)]
    if (good := goodness(score, metric)) is None:
        result = "undecided" if is_undecided(score, metric) else "error" if is_lost(score, metric) else "skip"
        return "does not apply" if result == "skip" else result, RESULT_TONES[result]
    if good not in (0, 1):
        return f"{good if higher_is_better(metric) else 1 - good:.2f}", "neutral"
    if metric in score.verdicts:
        return ("pass", "good") if good else ("fail", "bad")
    return f"{good if higher_is_better(metric) else 1 - good:.2f}", "good" if good else "bad"


def cell_outcomes(cell: Cell, metric: str) -> Content:
    """With repeats, each outcome and how many had it."""
    if not cell.scores:
        return block("not in this run", "muted")
    counts = Counter(_outcome(score, metric) for score in cell.scores)
    badges = [
        [badge(words + f" ×{count}" * (len(cell.scores) > 1), tone), " "]
        for (words, tone), count in counts.items()
    ]
    move = block(_MOVES[cell.move], "move", cell.move, tag="span") if cell.move else ""
    return [badges, move, block("edited, so not compared", "muted") if cell.edited else ""]


def _shown_repeats(row: CaseRow, metric: str) -> list[Score | None]:
    """Those that the address asks for, or else those that differ."""
    asked = dict(enumerate(address.read("repeats").split(",")))
    return [
        next((score for score in cell.scores if str(score.repeat + 1) == asked.get(place)), telling)
        for place, (cell, telling) in enumerate(zip(row.cells, telling_repeats(row, metric), strict=True))
    ]


def _repeat_links(
    chosen: Chosen, cell: Cell, place: int, shown: Sequence[Score | None], metric: str
) -> Content:
    def link(score: Score) -> Content:
        wanted = [*shown[:place], score, *shown[place + 1 :]]
        numbers = ",".join(str(each.repeat + 1) if each else "" for each in wanted)
        label = badge(f"Repeat {score.repeat + 1}", _outcome(score, metric)[1])
        return chosen.links.to(label, *["current"] * (score is shown[place]), repeats=numbers)

    return block(map(link, cell.scores), "bar") if len(cell.scores) > 1 else ""


def _answer(
    listed: ListedRun, score: Score | None, trace: Trace | None, first: Trace | None
) -> list[Content]:
    """Three parts, each of which lines up with the other runs'."""
    if score is None:
        return [field("Answer", "This run does not have the case.", "muted"), "", ""]
    if trace is None or first is None:
        missing = prose("This answer is not on this machine. `dvc pull` fetches it, if it was pushed.")
        return [field("Answer", missing, "muted"), verdicts(score, listed.run), ""]
    # What this run was given, where that is not what is shown above.
    own: Content = ""
    if trace.case_hash != first.case_hash:
        own = question_and_expectation(trace)
    elif trace.history_seen != first.history_seen:
        own = earlier_turns(trace.history_seen)
    query = urlencode({"run": run_address(listed.run), "case": score.case_id, "repeat": score.repeat})
    link = Markup('<a class="ra-muted" href="traces?{}">Open the trace</a>').format(query)
    return [
        [own, answer(trace)],
        [verdicts(score, listed.run), link],
        passages(trace.retrieved, trace.evidence),
    ]


def _steps(chosen: Chosen, case_id: str, listed: Sequence[str]) -> Content:
    def to(label: str, case: str | None) -> Content:
        return chosen.links.to(label, case=case, repeats=None, cases=None if case else address.read("cases"))

    parts: list[Content] = [block(case_id, "text", tag="b")]
    if case_id in listed:
        place = listed.index(case_id)
        parts.append(block(f"{place + 1:,} of {len(listed):,}", "muted", tag="span"))
        parts += [to("← Previous case", each) for each in listed[max(0, place - 1) : place]]
        parts += [to("Next case →", each) for each in listed[place + 1 : place + 2]]
    return block([*parts, to("Close", None)], "bar")


def show_answers(chosen: Chosen, row: CaseRow, metric: str, listed: Sequence[str]) -> None:
    shown = _shown_repeats(row, metric)
    traces = [
        each.run.trace(score.id) if score else None for each, score in zip(chosen.columns, shown, strict=True)
    ]
    first = next(filter(None, traces), None)
    sides = []
    for place, (each, cell) in enumerate(zip(chosen.columns, row.cells, strict=True)):
        heading = [
            block([block(each.label, "large", "text", tag="span"), " ", cell_outcomes(cell, metric)]),
            _repeat_links(chosen, cell, place, shown, metric),
        ]
        sides.append(block(map(block, [heading, *_answer(each, shown[place], traces[place], first)]), "side"))
    asked = (
        question_and_expectation(first) if first else field("Question", next(row.scores).question, "large")
    )
    show(block([_steps(chosen, row.case_id, listed), block(asked, "asked"), block(sides, "sides")], "opened"))
    st.html(_SCROLL.format(digest(row.case_id)), unsafe_allow_javascript=True)
