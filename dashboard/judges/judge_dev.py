"""A judge on its judge-dev labels: where it errs."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import streamlit as st

from dashboard.judges.prompt import edit_prompt
from dashboard.judges.verdicts import MAX_SHOWN, Labels, Verdicts, errors_in_words, rate_tiles, show_traces
from dashboard.parts.acting import Desk, Outcome, refused
from dashboard.parts.frame import empty_state, section
from dashboard.parts.judge_view import label_in_words
from dashboard.parts.text import notice, show, show_text
from dashboard.parts.undoing import Steps, event_steps
from ragaudit.config.params import Config
from ragaudit.core.errors import counted
from ragaudit.core.records import Verdict
from ragaudit.evaluators.judges import Judge
from ragaudit.labels.book import LabelBook, entry
from ragaudit.labels.improving import agrees
from ragaudit.labels.validation import judge_labels, pair, rates_on, single_judge_panel
from ragaudit.storage.events import Author, History, current_person
from ragaudit.storage.project import Project
from ragaudit.views.markup import Content, block, table


def _confusion(labels: Labels, verdicts: Verdicts) -> Content:
    pairs = Counter(pair(labels[key], verdict)[:2] for key, verdict in verdicts.items())
    return table(
        ["", "Judge passed", "Judge failed"],
        [
            ["Labelled pass", str(pairs[True, "pass"]), f"{pairs[True, 'fail']} (false alarms)"],
            ["Labelled fail", f"{pairs[False, 'pass']} (missed failures)", str(pairs[False, "fail"])],
        ],
    )


def _verdicts(project: Project, config: Config, author: Author, judge: Judge, labels: Labels) -> Verdicts:
    """The stored ones. The model is asked for the others only when the user says so."""
    panel = single_judge_panel(project, config, judge)
    traces = [label.first.trace for label in labels.values()]
    # Errors are not stored, so this is the only record that a label was asked about.
    errors: dict[str, Verdict] = st.session_state.setdefault(
        f"errors {panel.pins()[judge.name].fingerprint}", {}
    )

    def ask() -> None:
        verdicts = judge_labels(panel, judge.name, labels)
        errors.update({key: each for key, each in verdicts.items() if each.result == "error"})

    desk = Desk(project, author, "asking", judge.name)
    desk.showing(list(labels))
    if calls := panel.calls_needed(traces):
        desk.button(f"Ask the judge's model about {counted(calls, 'label')}", ask, type="primary")
        desk.show_outcome()
    stored = judge_labels(panel, judge.name, labels, stored_only=True)
    known = {
        key: errors.get(key, each) if each.result == "error" else each
        for key, each in stored.items()
        if each.result != "error" or key in errors or not calls
    }
    if message := errors_in_words(known):
        show_text(message, "notice", "warn")
    answered = any(each.result != "error" and each.by != "exact" for each in known.values())
    if calls and answered and len(known) < len(labels):
        notice(f"The figures below leave out {counted(len(labels) - len(known), 'label')} with no verdict.")
    return known if answered or not calls else {}


def _reversals(book: LabelBook, author: Author) -> Steps:
    """Judge-test labels stay out of sight here."""
    history = book.history(author)
    done, undone = (
        [event for event in events if event.labels[0].settles and event.labels[0].side == "dev"]
        for events in (history.done, history.undone)
    )
    return event_steps(book.log, History(done, undone), label_in_words)


def _correct_label(
    project: Project, author: Author, book: LabelBook, wrong: Sequence[str], labels: Labels
) -> None:
    if not (wrong or any(_reversals(book, author))):
        return
    desk = Desk(project, author, "labels", book.judge.name, "reversing")
    desk.showing(wrong)
    numbers = {key: number for number, key in enumerate(wrong[:MAX_SHOWN], 1)}
    fields = desk.fields(wrong)

    def reverse() -> Outcome | None:
        if (key := fields["label"]) is None:
            return Outcome("Choose a label first.", "info", done=False)
        if not (now := book.labels("person").get(key)) or now.last_event != labels[key].last_event:
            return refused("Not changed: that trace was labelled again in the meantime. Look at it afresh.")
        book.add([entry(now.first.trace, "fail" if now.passed else "pass", settles=True)], author)
        return None

    with desk.form():
        with st.container(horizontal=True):
            st.selectbox(
                "Wrong label",
                list(numbers),
                index=None,
                format_func=lambda key: f"{numbers[key]}. {labels[key].first.trace.question}",
                placeholder="Was the judge right after all? Choose the label to reverse",
                label_visibility="collapsed",
                key=fields.key("label", None),
            )
            desk.button("Turn it round", reverse, fields, disabled=not wrong)
            last = desk.undo_buttons(partial(_reversals, book, author), in_form=True)
        desk.show_outcome(last)


def show_judge_dev(project: Project, config: Config, book: LabelBook, labels: Labels) -> None:
    judge, author = book.judge, current_person(project)
    section("Judge-dev", "For improving the prompt. Open a disagreement to see what the judge saw.")
    if not labels:
        empty_state("No judge-dev labels yet", "Label some traces: about four in ten land here.")
    verdicts = _verdicts(project, config, author, judge, labels) if labels else {}
    if verdicts:
        show(block([block(rate_tiles(rates_on(labels, verdicts))), _confusion(labels, verdicts)], "beside"))
        wrong = [
            key
            for key, verdict in verdicts.items()
            if verdict.result not in ("skip", "undecided", "error") and not agrees(labels[key], verdict)
        ]
        show_traces("Disagreements", judge, wrong, labels, verdicts)
        if book.answer_key()[0] == "person":
            _correct_label(project, author, book, wrong, labels)
    edit_prompt(project, config, author, judge, labels, verdicts)
