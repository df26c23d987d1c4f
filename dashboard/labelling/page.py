import streamlit as st

from dashboard.labelling.narrowing import show_narrowing
from dashboard.parts.agreement import show_agreement
from dashboard.parts.frame import empty_state, start_page
from dashboard.parts.judge_view import judge_view, pick_judge
from dashboard.parts.pacing import session_pace
from dashboard.parts.pool import queue_for
from dashboard.parts.text import show
from ragaudit.dataset.seen import SeenQuestions
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import Label, Mark, tally
from ragaudit.labels.queue import Offer, Queue
from ragaudit.labels.standing import too_few
from ragaudit.views.markup import Content, badge, block, prose

PILES = {
    "New traces": (
        Queue.draw,
        "Nothing left to label for this judge",
        "Run `dvc repro` with more cases or weaker variants, or bring in traces with `ragaudit import FILE`.",
    ),
    "Second opinion": (
        Queue.second_opinion,
        "No labels by other people to check",
        "Merge their branch, then label the same traces here, blind, to see how far you agree.",
    ),
    "Disputed or skipped": (
        Queue.unsettled,
        "Nothing to settle",
        "Traces on which people disagree, and those that were skipped, wait here.",
    ),
}
KEYS: dict[Mark, str] = {"pass": "P", "fail": "F", "skip": "S"}

project = start_page(
    "Labelling", "Answer the judge's question yourself, blind to its verdict and the variant."
)
judges = load_judges(project)
with st.container(horizontal=True, horizontal_alignment="distribute"):
    judge = pick_judge(judges)
    pile = st.segmented_control(
        "Pile", list(PILES), default="New traces", required=True, label_visibility="collapsed"
    )
queue, progress = queue_for(project, judge)
seen = SeenQuestions(project)
pace = session_pace()


def answer(offer: Offer, mark: Mark, reason_key: str) -> None:
    if pace.accept():
        queue.answer(offer, mark, st.session_state.get(reason_key))


def undo() -> None:
    if pace.accept():
        queue.book.undo(queue.author)


def status(labels: dict[str, Label]) -> Content:
    given, counted, needs = tally(labels), progress.for_validation(labels), queue.needs
    badges = [
        [badge(f"{count} of {least} {kind}", "good" if count >= least else "neutral"), " "]
        for kind, count, least in (
            ("passes", counted.passes, needs.min_passes),
            ("fails", counted.fails, needs.min_fails),
        )
    ]
    enough = (
        "" if too_few(counted, needs) else prose("That is enough to validate: run `ragaudit final judges`.")
    )
    return [
        f"{queue.author.name} · {given.passes} passed, {given.fails} failed · for validation: ",
        badges,
        enough,
    ]


@st.fragment
def label_one() -> None:
    labels = queue.labels()
    take, nothing_left, advice = PILES[pile]
    offer = take(queue, labels)
    show(
        block(judge.question, "large", "text"),
        block(
            [
                block([block(name, tag="b"), f" {rubric}"], "muted", "text")
                for name, rubric in (("Pass:", judge.pass_when), ("Fail:", judge.fail_when))
                if rubric
            ],
            "halves",
        ),
    )
    controls = st.container(horizontal=True, vertical_alignment="center")
    standing = st.container()
    # The trace goes out before its buttons do.
    if offer is None:
        unstarted = take is Queue.draw and not labels
        empty_state("No traces to label for this judge yet" if unstarted else nothing_left, advice)
    else:
        seen.add([offer.trace])
        said = labels[offer.content].marks if offer.settles else {}
        show(
            block(", ".join(f"{name}: {mark}" for name, mark in said.items()), "text"),
            judge_view(judge, offer.trace),
        )
    reason_key = pace.key("reason", offer.content if offer else "")
    with controls:
        for mark, shortcut in KEYS.items():
            st.button(
                mark.title(),
                key=pace.key(mark, offer.content if offer else ""),
                shortcut=shortcut,
                on_click=answer,
                args=(offer, mark, reason_key),
                disabled=offer is None,
            )
        st.button("Undo", shortcut="U", on_click=undo)
        st.text_input(
            "Reason",
            key=reason_key,
            placeholder="Why? Optional: type it, then click Pass or Fail",
            label_visibility="collapsed",
            disabled=offer is None,
        )
    with standing:
        pace.show_status(status(labels))
    if queue.candidates:
        show_narrowing(progress)
    show_agreement(labels)


label_one()
