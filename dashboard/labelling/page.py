import time
from functools import partial

import streamlit as st

from dashboard.labelling.narrowing import show_narrowing
from dashboard.parts import address
from dashboard.parts.acting import Desk, Outcome, refused, with_desks
from dashboard.parts.agreement import show_agreement
from dashboard.parts.button_row import ButtonRow
from dashboard.parts.fields import Fields
from dashboard.parts.frame import start_page
from dashboard.parts.judge_view import judge_view, label_in_words, pick_judge
from dashboard.parts.pool import queue_for
from dashboard.parts.text import show
from dashboard.parts.undoing import InHand, Steps, event_steps
from dashboard.parts.visitor import visitor
from ragaudit.core.conversations import is_among
from ragaudit.dataset.seen import SeenQuestions
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import Label, LabelEvent, Mark, tally
from ragaudit.labels.queue import Offer, Queue
from ragaudit.labels.standing import too_few
from ragaudit.views.markup import Content, badge, block, nothing_here, prose

PILES = {
    "new": (
        "New traces",
        Queue.draw,
        "Nothing left to label for this judge",
        "Run `dvc repro` with more cases or weaker variants, or bring in traces with `ragaudit import FILE`.",
    ),
    "second": (
        "Second opinion",
        Queue.second_opinion,
        "No labels by other people to check",
        "Merge their branch, then label the same traces here, blind, to see how far you agree.",
    ),
    "disputed": (
        "Disputed or skipped",
        Queue.unsettled,
        "Nothing to settle",
        "Traces on which people disagree, and those that were skipped, wait here.",
    ),
}
KEYS: dict[Mark, str] = {"pass": "P", "fail": "F", "skip": "S"}
# Long enough for the next trace to be sent and drawn, which more work would hold up.
DRAWING_S = 0.05

project = start_page(
    "Labelling", "Answer the judge's question yourself, blind to its verdict and the variant."
)
who = visitor(project)
with st.container(horizontal=True, horizontal_alignment="distribute"):
    judge = pick_judge(load_judges(project))
    pile = st.segmented_control(
        "Pile",
        list(PILES),
        required=True,
        format_func=lambda name: PILES[name][0],
        label_visibility="collapsed",
        wrap=True,
        **address.choice("pile", PILES),
    )
queue, progress = queue_for(project, judge, who.author)
book = queue.book
seen = SeenQuestions(project)
rubrics = (("Pass:", judge.pass_when), ("Fail:", judge.fail_when))
show(
    block(judge.question, "large", "text"),
    block(
        [block([block(name, tag="b"), f" {text}"], "muted", "text") for name, text in rubrics if text],
        "halves",
    ),
)


def answer(hand: InHand[Offer], offer: Offer | None, mark: Mark, fields: Fields) -> Outcome | None:
    if offer is None:
        return None
    now = queue.labels().get(offer.content)
    if offer.settles and now and now.settled:
        hand.drop(offer.content)
        return refused(f"Not stored: {now.settled.author} has settled that trace in the meantime.")
    queue.answer(offer, mark, fields["reason"])
    hand.drop(offer.content)
    earlier = now.marks.get(who.author.name) if now and pile != "disputed" else None
    if earlier in (None, mark):
        return None
    return Outcome(f"That replaces your “{earlier}” from another tab. Undo brings it back.", "warn")


def steps(hand: InHand[Offer]) -> Steps:
    def show_again(event: LabelEvent) -> None:
        offer = queue.again(event)
        hand.hold(offer.content, offer)

    def move_on(event: LabelEvent) -> None:
        hand.drop(book.contents(event)[0])

    return event_steps(book.log, book.history(who.author), label_in_words, show_again, move_on)


def standing(labels: dict[str, Label]) -> Content:
    given, counted, needs = tally(labels), progress.for_validation(labels), queue.needs
    badges = [
        [badge(f"{count} of {least} {kind}", "good" if count >= least else "neutral"), " "]
        for kind, count, least in (
            ("passes", counted.passes, needs.min_passes),
            ("fails", counted.fails, needs.min_fails),
        )
    ]
    advice = "." if who.guest else ": run `ragaudit final judges`."
    return [
        f"{who.author.name} · {given.passes} passed, {given.fails} failed · for validation: ",
        badges,
        "" if too_few(counted, needs) else prose(f"That is enough to validate{advice}"),
    ]


def offered(offer: Offer | None, labels: dict[str, Label]) -> Content:
    if offer is None:
        _, _, nothing_left, advice = PILES[pile]
        title = "No traces to label for this judge yet" if pile == "new" and not labels else nothing_left
        return nothing_here(title, "Try another judge or pile above." if who.guest else advice)
    seen.add([offer.trace])
    said = labels[offer.content].marks if offer.settles and offer.content in labels else {}
    marks = block(", ".join(f"{name}: {mark}" for name, mark in said.items()), "text")
    return [marks, judge_view(judge, offer.trace)]


@with_desks
def label_one() -> None:
    desk = Desk(project, who.author, "labels", judge.name, pile)
    hand: InHand[Offer] = desk.kept(InHand)
    labels = queue.labels()
    offer = hand.top(
        lambda each: judge.content(each.trace) == each.content and not is_among(each.trace, book.left_out)
    ) or PILES[pile][1](queue, labels)
    content = offer.content if offer else ""
    if offer:
        hand.hold(content, offer)
    answered = desk.has_just_acted
    desk.showing(content, judge.question)
    undone = (each for each in book.history(who.author).undone if book.contents(each) == [content])
    reason = next((each.labels[0].reason or "" for each in undone), "")
    fields = desk.fields(content)
    row = ButtonRow(fields)
    for mark, shortcut in KEYS.items():
        act = partial(answer, hand, offer, mark, fields)
        desk.button(mark.title(), act, fields, paced=True, row=row, shortcut=shortcut, disabled=not offer)
    row.text_input("reason", reason, "Why? Optional: type it before you answer", disabled=not offer)
    last = desk.undo_buttons(partial(steps, hand), ("U", "Y"), row=row)
    status = st.container(key="standing")
    # In one element, so that a trace and its buttons are never apart.
    show(block([row.html(), desk.outcome(last)], "answers"), offered(offer, labels))
    if answered:
        time.sleep(DRAWING_S)
    row.listen()
    with status:
        show(block(standing(labels)))
    if queue.candidates and not who.guest:
        show_narrowing(progress)
    show_agreement(labels)


label_one()
