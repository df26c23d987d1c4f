"""Choosing a judge, and seeing a trace as that judge does."""

import streamlit as st
from markupsafe import Markup

from dashboard.parts import address
from dashboard.parts.undoing import quoted
from ragaudit.core.records import Passage, Trace
from ragaudit.evaluators.judges import Judge
from ragaudit.labels.book import LabelEvent
from ragaudit.views.markup import Content, block, field
from ragaudit.views.passages import passages
from ragaudit.views.traces import earlier_turns


def pick_judge(judges: dict[str, Judge]) -> Judge:
    """Buttons, since a drop-down list would keep the focus and swallow the labelling keys."""
    name = st.segmented_control(
        "Judge",
        list(judges),
        required=True,
        format_func=lambda name: name.replace("_", " "),
        label_visibility="collapsed",
        wrap=True,
        **address.choice("judge", judges),
    )
    address.pin(judge=name)
    return judges[name]


def label_in_words(event: LabelEvent) -> str:
    said = event.labels[0]
    did = {"pass": "passed", "fail": "failed", "skip": "skipped"}[said.label]
    return f"{did} the answer to {quoted(said.trace.question)}."


def side_by_side(answer: Content, retrieved: Content) -> Markup:
    """The passages scroll by themselves, so that the answer and the keys stay on screen."""
    return block([block(answer), block(retrieved, "pane")], "trace", "halves")


def judge_view(judge: Judge, trace: Trace) -> Markup:
    """No document names, and no evidence marks: the judge has neither."""
    view = judge.view(trace)
    texts = view.pop("passages", None)
    history = earlier_turns(trace.history_seen if view.pop("history", None) else [])
    cards = [history] + [
        field(name.replace("_", " "), value if isinstance(value, str) else "\n".join(value))
        for name, value in view.items()
    ]
    if texts is None:
        return block(cards, "trace")
    return side_by_side(cards, passages([Passage(text=text) for text in texts], []))
