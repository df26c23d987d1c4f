"""Writing a case, and importing a file of them."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from dashboard.dataset.editor import CaseForm
from dashboard.dataset.state import State, load_state
from dashboard.parts.acting import Desk, Outcome, refused
from dashboard.parts.frame import section
from dashboard.parts.undoing import Changes, InHand, Steps, content_of, event_steps, quoted, replace_file
from ragaudit.core.errors import RagauditError, counted, some_of
from ragaudit.core.records import Case, Expectation
from ragaudit.dataset import reviews
from ragaudit.dataset.assembly import CaseEntry
from ragaudit.dataset.checks import problem_reports
from ragaudit.pipeline.importing import import_cases
from ragaudit.storage.project import Project
from ragaudit.views.markup import Content, block, prose

SHOWN_PROBLEMS = 5


def _save(project: Project, form: CaseForm) -> Outcome:
    state = load_state(project)
    checked = state.dataset.check_newcomer(reviews.new_case(form.typed()))
    if not checked.passed:
        problems = problem_reports([checked], state.dataset.locator)
        return refused("\n".join(f"Not added. {each.message}" for each in problems))
    case = checked.case
    reviews.write(state.log, case, state.person)
    kind = "" if case.answerable else ", an unanswerable case"
    lines = [f"Added as {case.id}{kind}: {quoted(case.question)}", *(p.message for p in checked.problems)]
    return Outcome("\n".join(lines), "warn" if checked.problems else "good")


def _written(state: State, hand: InHand[Case]) -> Steps:
    def about(event: reviews.Review) -> str | None:
        # Somebody else's review counts, so that a case cannot be taken from under it.
        return event.case.id if event.action == "write" or event.author != state.person else None

    return event_steps(
        state.log,
        state.log.history(state.person, about, shared=True),
        lambda event: f"added {event.case.id}, {quoted(event.case.question)}.",
        undone=lambda event: hand.hold(event.case.id, event.case),
        redone=lambda event: hand.drop(event.case.id),
    )


def _write(state: State) -> None:
    section("Write a case", "Ask it as a user would, and copy the evidence from the document.")
    desk = Desk(state.project, state.person, "reviews", "new")
    hand: InHand[Case] = desk.kept(InHand)
    taken_back = hand.top(lambda case: True)
    about = taken_back.id if taken_back else ""
    desk.showing(about)
    fields = desk.fields(about)

    def finish(save: bool) -> Outcome:
        outcome = _save(state.project, form) if save else Outcome()
        if outcome.done:
            hand.drop(about)
        return outcome

    with desk.form(border=True):
        form = CaseForm(state, taken_back or Expectation(question=""), fields)
        with st.container(horizontal=True):
            desk.button("Save", partial(finish, True), fields, type="primary", shortcut="Ctrl+Enter")
            last = desk.undo_buttons(partial(_written, state, hand), in_form=True)
            desk.button("Discard", partial(finish, False), fields, type="tertiary")
        desk.show_outcome(last)


def _from_file(project: Project) -> list[CaseEntry]:
    return [entry for entry in load_state(project).entries if entry.origin == "file"]


def _problem_lines(added: list[CaseEntry]) -> list[Content]:
    faulty = [entry for entry in added if entry.checked.problems]
    if not faulty:
        return []
    left_out = sum(entry.left_out for entry in faulty)
    heading = f"{counted(len(faulty), 'case')} with a problem, {left_out:,} of them left out until fixed:"
    return [
        block(heading, tag="b"),
        *(f"{each.case.id}: {each.checked.problems[0].message}" for each in faulty[:SHOWN_PROBLEMS]),
        "To see and fix them all, open Review and show the cases with a problem.",
    ]


def _import(project: Project, changes: Changes, name: str, content: bytes) -> Outcome:
    before, known = content_of(project.cases), len(_from_file(project))
    with TemporaryDirectory() as folder:
        path = Path(folder, Path(name).name)
        path.write_bytes(content)
        try:
            imported = import_cases(project, path)
        except RagauditError as error:
            return refused(prose(f"Nothing was imported. {error}".replace(str(path), path.name)))
    added = _from_file(project)[known:] if imported.added else []

    def replace(old: bytes | None, new: bytes | None) -> None:
        now = load_state(project).dataset.reviews
        if new == before and (reviewed := [each.case.id for each in added if now.was_reviewed(each.source)]):
            raise RagauditError(f"The import stays, because its cases have reviews: {some_of(reviewed)}.")
        replace_file(project.cases, old, new)

    if added:
        words = f"imported {counted(len(added), 'case')} from {path.name}."
        changes.record(words, replace, before, content_of(project.cases))
    stored, notes = (
        [prose(line.replace(str(path), path.name)) for line in part]
        for part in (imported.message.stored, imported.message.notes)
    )
    problems = _problem_lines(added)
    lines = [stored if added else ["Nothing was added. ", *stored], *problems, *notes]
    fine = added and not (problems or imported.differing)
    return Outcome([block(line) for line in lines], "good" if fine else "warn")


def _import_form(state: State) -> None:
    section(
        "Import cases",
        "CSV, xlsx, JSON or JSON Lines with a `question` column, or a SQuAD, Ragas or DeepEval dataset.",
    )
    desk = Desk(state.project, state.person, "import")
    changes = desk.kept(Changes)
    upload = st.file_uploader("File of cases", key="import")
    desk.showing(upload and upload.file_id)
    with st.container(horizontal=True):
        if upload:
            act = partial(_import, state.project, changes, upload.name, upload.getvalue())
            desk.button("Import", act, type="primary")
        last = desk.undo_buttons(changes.steps) if any(changes.steps()) else ""
    desk.show_outcome(last)


def add_tab(state: State) -> None:
    _write(state)
    _import_form(state)
