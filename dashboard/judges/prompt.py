"""Editing a judge's file, and trying the edit on judge-dev first."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import streamlit as st

from dashboard.judges.candidates import show_candidates
from dashboard.judges.verdicts import Labels, Verdicts, errors_in_words, rate_tiles, show_traces
from dashboard.parts.acting import Desk, Outcome, refused
from dashboard.parts.fields import Fields
from dashboard.parts.frame import section
from dashboard.parts.text import notice, show
from dashboard.parts.undoing import Changes, content_of, replace_file
from ragaudit.config.params import Config
from ragaudit.core.conversations import is_among
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.text import decode_utf8
from ragaudit.evaluators.judges import Judge, judge_file, parse_judge
from ragaudit.labels.book import open_books
from ragaudit.labels.improving import fixed_and_broke
from ragaudit.labels.validation import judge_labels, rates_on, single_judge_panel
from ragaudit.storage.events import Author
from ragaudit.storage.project import Project


@dataclass(frozen=True)
class _Trial:
    judge: Judge
    labels: Labels
    after: Verdicts
    moved: Mapping[str, list[str]]


def _try(project: Project, config: Config, edited: Judge, labels: Labels, before: Verdicts) -> Outcome:
    # A label that has become one of the examples can no longer test the prompt.
    left_out = open_books(project, {edited.name: edited})[edited.name].left_out
    labels = {key: label for key, label in labels.items() if not is_among(label.first.trace, left_out)}
    after = judge_labels(single_judge_panel(project, config, edited), edited.name, labels)
    errors = errors_in_words(after)
    if after and all(each.result == "error" for each in after.values()):
        return refused(f"The edit could not be tried. {errors}")
    fixed, broke = fixed_and_broke(labels, before, after)
    moved = {"Fixed": fixed, "Broke": broke}
    st.session_state[f"trial {edited.name}"] = _Trial(edited, labels, after, moved)
    compared = sum(key in before and "error" not in (before[key].result, after[key].result) for key in labels)
    message = (
        f"Tried, and not saved: it fixed {len(fixed):,} and broke {len(broke):,} of the "
        f"{counted(compared, 'label')} with a verdict both before and after. {errors}"
    )
    return Outcome(message, "info" if compared == len(labels) else "warn", done=False)


def _show_trial(trial: _Trial) -> None:
    show(rate_tiles(rates_on(trial.labels, trial.after)))
    for title, keys in trial.moved.items():
        show_traces(title, trial.judge, keys, trial.labels, trial.after)


def edit_prompt(
    project: Project, config: Config, author: Author, judge: Judge, labels: Labels, before: Verdicts
) -> None:
    section(
        "Prompt", "Try an edit on judge-dev before you save it. Saving makes an earlier measurement stale."
    )
    asks_model = single_judge_panel(project, config, judge).asks_model
    if not asks_model:
        notice("A rule decides for this judge, and it reads no prompt. A model would: set `judge.model`.")
    desk = Desk(project, author, "prompt", judge.name)
    changes, path = desk.kept(Changes), judge_file(project, judge.name)
    stored = content_of(path)
    text = decode_utf8(stored or b"", path)
    desk.showing(text)
    fields, trial_key = desk.fields(), f"trial {judge.name}"

    def typed(fields: Fields) -> Judge:
        st.session_state.pop(trial_key, None)
        if content_of(path) != stored:
            raise RagauditError(
                f"Not saved: {path.name} changed on disk while you were editing. Your text is still in the "
                "field, and the file's is under it. Take over what you want, and press again."
            )
        return parse_judge(fields["file"], judge.name, project)

    def save() -> Outcome:
        typed(fields)
        if not fields.changed:
            return Outcome("Nothing was changed.", "info")
        changes.make(f"edited {path.name}.", partial(replace_file, path), stored, fields["file"].encode())
        return Outcome(f"Saved {path.name}.")

    def discard() -> None:
        st.session_state.pop(trial_key, None)

    with desk.form():
        key = fields.key("file", text)
        st.text_area("Judge file", text, height=380, key=key, label_visibility="collapsed")
        with st.container(horizontal=True):
            desk.button(
                f"Try on {counted(len(labels), 'label')}",
                lambda: _try(project, config, typed(fields), labels, before),
                fields,
                type="primary",
                disabled=not before,
            )
            desk.button("Save", save, fields)
            last = desk.undo_buttons(changes.steps, in_form=True)
            desk.button("Discard changes", discard, fields, type="tertiary")
        desk.show_outcome(last)
    if trial := st.session_state.get(trial_key):
        _show_trial(trial)
    if before and asks_model:
        show_candidates(project, config, judge.name, desk)
