"""The second step of error analysis: from notes to named failure modes."""

from collections.abc import Callable, Sequence

import streamlit as st

from dashboard.parts.frame import link_to, section, stop_empty
from dashboard.parts.text import notice, show
from dashboard.parts.trace import show_trace
from ragaudit.core.files import digest
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.modes import RETRIEVAL, similar_together
from ragaudit.labels.notes import Note, notes_in_sight
from ragaudit.labels.taxonomy import Taxonomy, TaxonomyFile, one_line
from ragaudit.storage.events import current_person
from ragaudit.storage.project import Project
from ragaudit.views.labels import defined
from ragaudit.views.markup import block, table

Commit = Callable[[Taxonomy], None]


def _notes(notes: Sequence[Note], taxonomy: Taxonomy, commit: Commit) -> Note | None:
    """Returns the note that was ticked last."""
    from pandas import DataFrame

    waiting = [note for note in notes if note.id not in taxonomy.placed]
    section("Notes", "Similar wording stands together. Tick notes and move them; moving some splits a mode.")
    piles = {f"Not grouped ({len(waiting)})": waiting, f"All notes ({len(notes)})": list(notes)} | {
        f"Mode: {name}": [note for note in notes if taxonomy.placed.get(note.id) == name]
        for name in taxonomy.modes
    }
    pile = st.selectbox("Show", list(piles), index=0 if waiting else 1, label_visibility="collapsed")
    shown = similar_together(piles[pile])
    ticked = st.dataframe(
        DataFrame(
            [(note.text, taxonomy.placed.get(note.id, "")) for note in shown], columns=["Note", "Mode"]
        ),
        column_config={
            "Note": st.column_config.Column(width=420),
            "Mode": st.column_config.Column(width=140),
        },
        row_height=62,
        height=min(560, 38 + 62 * max(len(shown), 1)),
        hide_index=True,
        on_select="rerun",
        selection_mode="multi-row",
        # Ticks are row numbers, so they must not outlive the rows.
        key=digest([[note.id for note in shown], taxonomy.placed]),
    )
    chosen = [shown[row] for row in ticked["selection"]["rows"]]
    with st.container(horizontal=True):
        target = st.selectbox(
            "Move to",
            list(taxonomy.modes),
            index=None,
            placeholder="Choose a mode, or type a new name",
            accept_new_options=True,
            label_visibility="collapsed",
        )
        target = one_line(target or "") or None
        move = st.button(f"Move {len(chosen)}", type="primary", disabled=not (chosen and target))
        if st.button("Ungroup", disabled=not chosen) or move:
            changed = taxonomy.copy()
            changed.move((note.id for note in chosen), target if move else None)
            commit(changed)
    return chosen[-1] if chosen else None


def _edit_mode(project: Project, taxonomy: Taxonomy, commit: Commit) -> None:
    name = st.selectbox("Edit a mode", list(taxonomy.modes), index=None, placeholder="Choose a mode")
    if name is None:
        return
    mode, changed = taxonomy.modes[name], taxonomy.copy()
    evaluators = list(dict.fromkeys([None, RETRIEVAL, *load_judges(project), mode.evaluator]))
    with st.form(digest([name, mode.to_json()])):
        new_name = one_line(st.text_input("Name", name))
        definition = st.text_area("Definition, in one sentence", mode.definition, height=68)
        evaluator = st.selectbox(
            "Checked by",
            evaluators,
            evaluators.index(mode.evaluator),
            format_func=lambda each: each or "no evaluator",
        )
        if st.form_submit_button("Save", type="primary"):
            if not new_name or (new_name != name and new_name in taxonomy.modes):
                notice("Give it a name of its own, or merge it into the other mode below.", "bad")
            else:
                changed.define(name, definition, evaluator)
                changed.merge(name, new_name)
                commit(changed)
    with st.container(horizontal=True):
        others = [other for other in taxonomy.modes if other != name]
        into = st.selectbox(
            "Merge into", others, index=None, placeholder="Merge into", label_visibility="collapsed"
        )
        merge = st.button("Merge", disabled=into is None)
        if st.button("Remove", help="Its notes stay, ungrouped.") or merge:
            changed.merge(name, into if merge else None)
            commit(changed)


def show_grouping(project: Project) -> None:
    notes = [note for note in notes_in_sight(project) if note.text is not None]
    if not notes:
        stop_empty("No notes yet", "Read some traces first, and write down what went wrong in each.")
    file = TaxonomyFile(project)
    taxonomy = file.load()
    history: list[tuple[Taxonomy, Taxonomy]] = st.session_state.setdefault("groupings", [])

    def commit(changed: Taxonomy) -> None:
        file.save(taxonomy, changed, current_person(project))
        history.append((changed, taxonomy))
        st.rerun()

    left, right = st.columns([3, 2], gap="large")
    with left:
        note = _notes(notes, taxonomy, commit)
    with right:
        section("Failure modes", "Kept in `data/taxonomy.yaml`, which you may edit too.")
        rows = [
            [
                defined(name, taxonomy),
                str(sum(taxonomy.placed.get(each.id) == name for each in notes)),
            ]
            for name in taxonomy.modes
        ]
        if rows:
            show(table(["Mode", "Notes"], rows))
            _edit_mode(project, taxonomy, commit)
        else:
            show(block("None yet. Tick notes that tell of the same failure, and type a name for it.", "text"))
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Undo", disabled=not history):
                file.save(*history.pop(), current_person(project))
                st.rerun()
            link_to("failures", "Counts per variant")
    if note:
        section("The trace behind the ticked note")
        show_trace(note.trace, blind=True)
