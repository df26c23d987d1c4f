import streamlit as st

from dashboard.parts.agreement import show_agreement
from dashboard.parts.frame import empty_state, start_page
from dashboard.parts.judge_view import judge_view, pick_judge
from dashboard.parts.pacing import session_pace
from dashboard.parts.pool import queue_for
from dashboard.parts.text import show
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import Mark, tally
from ragaudit.labels.queue import TARGET, Offer, Queue
from ragaudit.views.markup import badge, block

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
        Queue.undecided,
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
queue = queue_for(project, judge)
pace = session_pace()


def answer(offer: Offer, mark: Mark) -> None:
    if pace.accept():
        queue.answer(offer, mark)


def undo() -> None:
    if pace.accept():
        queue.book.undo(queue.author)


def progress(counts: dict[str, int]) -> list[str]:
    return [
        badge(f"{count} of {TARGET} {kind}", "good" if count >= TARGET else "neutral") + " "
        for kind, count in counts.items()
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
    # The trace goes out before its buttons do.
    if offer is None:
        unstarted = take is Queue.draw and not labels
        empty_state("No traces to label for this judge yet" if unstarted else nothing_left, advice)
    else:
        said = labels[offer.content].marks if offer.settles else {}
        show(
            block(", ".join(f"{name}: {mark}" for name, mark in said.items()), "text"),
            judge_view(judge, offer.trace),
        )
    with controls:
        for mark, shortcut in KEYS.items():
            st.button(
                mark.title(),
                key=pace.key(mark, offer.content if offer else ""),
                shortcut=shortcut,
                on_click=answer,
                args=(offer, mark),
                disabled=offer is None,
            )
        st.button("Undo", shortcut="U", on_click=undo)
        counts = dict(tally(labels))
        enough = "That is enough: see the Judges page." if min(counts.values()) >= TARGET else ""
        pace.show_status([progress(counts), enough or f"Labelling as {queue.author.name}."])
    show_agreement(labels)


label_one()
