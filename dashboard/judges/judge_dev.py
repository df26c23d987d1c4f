"""A judge on its judge-dev labels: where it errs, and what an edit of its prompt would change."""

from collections import Counter
from collections.abc import Mapping, Sequence

import streamlit as st

from dashboard.judges.candidates import show_candidates
from dashboard.parts.frame import empty_state, section
from dashboard.parts.judge_view import judge_view
from dashboard.parts.text import notice, show
from ragaudit.config.params import Config
from ragaudit.core.conversations import is_among
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, write_bytes
from ragaudit.core.records import Verdict
from ragaudit.core.text import read_text
from ragaudit.evaluators.judges import Judge, judge_file, parse_judge
from ragaudit.labels.book import Label, LabelBook, entry, open_books
from ragaudit.labels.rates import JudgeRates, describe_rate, describe_undecided
from ragaudit.labels.validation import judge_labels, pair, rates_on, single_judge_panel
from ragaudit.storage.events import current_person
from ragaudit.storage.project import Project
from ragaudit.views.markup import RESULT_TONES, Content, badge, block, table, tiles

MAX_SHOWN = 200

Labels = Mapping[str, Label]
Verdicts = Mapping[str, Verdict]


def show_rates(rates: JudgeRates) -> None:
    figures = []
    for name, rate, meaning in (
        ("tpr", rates.tpr, "labelled passes that it passed"),
        ("tnr", rates.tnr, "labelled fails that it failed"),
    ):
        figure, _, basis = describe_rate(rate).partition(" ")
        figures.append((f"{name}: {meaning}", figure, basis) if rate else (name, "none", "No such labels."))
    show(tiles(figures))
    remarks = [
        "Weighted: the queue draws some kinds of trace more often, so a label counts for those it stands for."
        if any(rate and rate.weighted for rate in (rates.tpr, rates.tnr))
        else "",
        describe_undecided(rates),
        f"Errors, in neither rate: {rates.errors}." if rates.errors else "",
        f"Not put to the judge, or decided by an exact check: {rates.skipped}." if rates.skipped else "",
    ]
    if any(remarks):
        show(block(" ".join(filter(None, remarks)), "muted"))


def _agrees(label: Label, verdict: Verdict) -> bool:
    return verdict.result == ("pass" if label.passed else "fail")


def _confusion(labels: Labels, verdicts: Verdicts) -> Content:
    pairs = Counter(pair(labels[key], verdict)[:2] for key, verdict in verdicts.items())
    return table(
        ["", "Judge passed", "Judge failed"],
        [
            ["Labelled pass", str(pairs[True, "pass"]), f"{pairs[True, 'fail']} (false alarms)"],
            ["Labelled fail", f"{pairs[False, 'pass']} (missed failures)", str(pairs[False, "fail"])],
        ],
    )


def _show_traces(title: str, judge: Judge, keys: Sequence[str], labels: Labels, verdicts: Verdicts) -> None:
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


def _try_edit(project: Project, config: Config, edited: Judge, labels: Labels, before: Verdicts) -> None:
    # A label that has become one of the examples can no longer test the prompt.
    left_out = open_books(project, {edited.name: edited})[edited.name].left_out
    labels = {key: label for key, label in labels.items() if not is_among(label.first.trace, left_out)}
    with st.spinner("Judging"):
        after = judge_labels(single_judge_panel(project, config, edited), edited.name, labels)
    show_rates(rates_on(labels, after))
    for title, agrees in (("Fixed", True), ("Broke", False)):
        keys = [
            key
            for key, label in labels.items()
            if _agrees(label, after[key]) == agrees != _agrees(label, before[key])
        ]
        _show_traces(title, edited, keys, labels, after)


def _edit_prompt(project: Project, config: Config, judge: Judge, labels: Labels, before: Verdicts) -> None:
    section(
        "Prompt", "Try an edit on judge-dev before you save it. Saving makes an earlier measurement stale."
    )
    if not single_judge_panel(project, config, judge).asks_model:
        notice("A rule decides for this judge, and it reads no prompt. A model would: set `judge.model`.")
    path = judge_file(project, judge.name)
    saved = read_text(path)
    with st.form(digest([judge.name, saved]), border=False):
        text = st.text_area("Judge file", saved, height=380, label_visibility="collapsed")
        with st.container(horizontal=True):
            trying = st.form_submit_button(
                f"Try on {len(labels)} labels", type="primary", disabled=not before
            )
            saving = st.form_submit_button("Save")
    if not (trying or saving):
        return
    try:
        edited = parse_judge(text, judge.name, project)
        if trying:
            _try_edit(project, config, edited, labels, before)
        else:
            write_bytes(path, text.encode())
            st.rerun()
    except RagauditError as error:
        notice(str(error), "bad")


def _verdicts(project: Project, config: Config, judge: Judge, labels: Labels) -> Verdicts:
    """Empty until the user agrees to whatever is not stored yet."""
    panel = single_judge_panel(project, config, judge)
    calls = panel.calls_needed(label.first.trace for label in labels.values())
    if calls and not st.button(f"Ask the judge's model about {calls} labels", type="primary"):
        return {}
    with st.spinner("Judging"):
        return judge_labels(panel, judge.name, labels)


def _correct_label(project: Project, book: LabelBook, wrong: Sequence[str], labels: Labels) -> None:
    numbers = {key: number for number, key in enumerate(wrong[:MAX_SHOWN], 1)}
    with st.container(horizontal=True):
        key = st.selectbox(
            "Wrong label",
            list(numbers),
            index=None,
            format_func=lambda key: f"{numbers[key]}. {labels[key].first.trace.question}",
            placeholder="Was the judge right after all? Choose the label to reverse",
            label_visibility="collapsed",
        )
        if st.button("Turn it round", disabled=key is None) and key:
            turned = entry(labels[key].first.trace, "fail" if labels[key].passed else "pass", settles=True)
            book.add([turned], current_person(project))
            st.rerun()


def show_judge_dev(project: Project, config: Config, book: LabelBook, labels: Labels) -> None:
    judge = book.judge
    section("Judge-dev", "For improving the prompt. Open a disagreement to see what the judge saw.")
    if not labels:
        empty_state("No judge-dev labels yet", "Label some traces: about four in ten land here.")
    verdicts = _verdicts(project, config, judge, labels) if labels else {}
    if verdicts:
        left, right = st.columns([3, 2], gap="large")
        with left:
            show_rates(rates_on(labels, verdicts))
        with right:
            show(_confusion(labels, verdicts))
        wrong = [
            key
            for key, verdict in verdicts.items()
            if verdict.result not in ("skip", "undecided") and not _agrees(labels[key], verdict)
        ]
        _show_traces("Disagreements", judge, wrong, labels, verdicts)
        if wrong and book.answer_key()[0] == "person":
            _correct_label(project, book, wrong, labels)
    _edit_prompt(project, config, judge, labels, verdicts)
    if verdicts and single_judge_panel(project, config, judge).asks_model:
        show_candidates(project, config, judge.name)
