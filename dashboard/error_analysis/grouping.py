"""The second step of error analysis: from notes to named failure modes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from dashboard.parts import address
from dashboard.parts.acting import Desk, Outcome, refused, with_desks
from dashboard.parts.frame import link_to, section, stop_empty
from dashboard.parts.text import show
from dashboard.parts.trace import show_trace
from dashboard.parts.undoing import Changes, quoted
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import digest
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.modes import RETRIEVAL, similar_together
from ragaudit.labels.notes import Note, notes_in_sight
from ragaudit.labels.taxonomy import Taxonomy, TaxonomyFile, one_line
from ragaudit.storage.events import Author
from ragaudit.storage.project import Project
from ragaudit.views.labels import defined
from ragaudit.views.markup import block, table


@dataclass(frozen=True)
class Grouping:
    """`taxonomy` is the one on screen."""

    project: Project
    author: Author
    desk: Desk
    taxonomy: Taxonomy

    def _replace(self, old: Taxonomy, new: Taxonomy) -> None:
        file = TaxonomyFile(self.project)
        now = file.load()
        ours, theirs = new.changes_from(old), now.changes_from(old)
        gone = {name for each in (ours, theirs) for name, mode in each.modes.items() if mode is None}
        if (
            ours.modes.keys() & theirs.modes.keys()
            or ours.placed.keys() & theirs.placed.keys()
            or gone & {*ours.placed.values(), *theirs.placed.values()}
        ):
            raise RagauditError(
                "Not saved: the same mode or notes were changed in the meantime. This is how they stand now."
            )
        file.save(old, new, self.author)
        if address.read("mode") not in new.modes:
            renamed = [name for name in new.modes if name not in old.modes and address.read("mode")]
            address.write(mode=next(iter(renamed), None))
        if address.read("notes").removeprefix("Mode: ") in gone:
            address.write(notes=None)

    def commit(self, words: str, changed: Taxonomy) -> None:
        if changed != self.taxonomy:
            self.desk.kept(Changes).make(words, self._replace, self.taxonomy, changed)


def _notes(grouping: Grouping, notes: Sequence[Note]) -> Note | None:
    """Returns the note that was ticked last."""
    from pandas import DataFrame

    taxonomy, desk = grouping.taxonomy, grouping.desk
    waiting = [note for note in notes if note.id not in taxonomy.placed]
    section("Notes", "Similar wording stands together. Tick notes and move them; moving some splits a mode.")
    piles = {"Not grouped": waiting, "All notes": list(notes)} | {
        f"Mode: {name}": [note for note in notes if taxonomy.placed.get(note.id) == name]
        for name in taxonomy.modes
    }
    pile = st.selectbox(
        "Show",
        list(piles),
        format_func=lambda name: f"{name} ({len(piles[name])})",
        label_visibility="collapsed",
        **address.choice("notes", piles, None if waiting else "All notes"),
    )
    shown = similar_together(piles[pile])
    # Ticks are row numbers, so they must not outlive the rows.
    ticks = digest([[note.id for note in shown], taxonomy.placed])
    controls = st.container(horizontal=True)
    st.dataframe(
        DataFrame(
            [(note.text, taxonomy.placed.get(note.id, "")) for note in shown], columns=["Note", "Mode"]
        ),
        column_config={
            "Note": st.column_config.Column(width=340),
            "Mode": st.column_config.Column(width=140),
        },
        row_height=62,
        height=min(560, 38 + 62 * max(len(shown), 1)),
        hide_index=True,
        on_select="rerun",
        selection_mode="multi-row",
        key=ticks,
    )

    def ticked() -> list[Note]:
        return [shown[row] for row in st.session_state[ticks]["selection"]["rows"]]

    def move(ungroup: bool) -> None:
        name = None if ungroup else one_line(st.session_state["move to"] or "")
        changed, some = taxonomy.copy(), counted(len(ticked()), "note")
        if name != "":
            changed.move((note.id for note in ticked()), name)
        grouping.commit(f"moved {some} to {quoted(name)}." if name else f"ungrouped {some}.", changed)

    chosen = ticked()
    with controls:
        target = st.selectbox(
            "Move to",
            list(taxonomy.modes),
            index=None,
            placeholder="Choose a mode, or type a new name",
            accept_new_options=True,
            label_visibility="collapsed",
            key="move to",
        )
        ready = chosen and one_line(target or "")
        desk.button(f"Move {len(chosen)}", partial(move, False), type="primary", disabled=not ready)
        desk.button("Ungroup", partial(move, True), disabled=not chosen)
    return chosen[-1] if chosen else None


def _edit_mode(grouping: Grouping) -> None:
    taxonomy, desk = grouping.taxonomy, grouping.desk
    names = ["", *taxonomy.modes]
    name = st.selectbox(
        "Edit a mode", names, format_func=lambda each: each or "None", **address.choice("mode", names)
    )
    if not name:
        return
    mode, fields = taxonomy.modes[name], desk.fields(name)

    def save() -> Outcome | None:
        new_name, changed = one_line(fields["name"]), taxonomy.copy()
        if not new_name or (new_name != name and new_name in taxonomy.modes):
            return refused("Not saved. Give it a name of its own, or merge it into the other mode.")
        changed.define(name, fields["definition"], fields["evaluator"] or None)
        changed.merge(name, new_name)
        did = "edited" if new_name == name else f"renamed {quoted(name)} to"
        grouping.commit(f"{did} {quoted(new_name)}.", changed)
        return None

    def merge(remove: bool) -> None:
        into, changed = None if remove else st.session_state["merge into"], taxonomy.copy()
        if into or remove:
            changed.merge(name, into)
        words = f"merged {quoted(name)} into {quoted(into)}." if into else f"removed {quoted(name)}."
        grouping.commit(words, changed)

    with desk.form(border=True):
        st.text_input("Name", name, key=fields.key("name", name))
        key = fields.key("definition", mode.definition)
        st.text_area("Definition, in one sentence", mode.definition, height=68, key=key)
        st.selectbox(
            "Checked by",
            dict.fromkeys([mode.evaluator or "", "", RETRIEVAL, *load_judges(grouping.project)]),
            format_func=lambda each: each or "no evaluator",
            key=fields.key("evaluator", mode.evaluator or ""),
        )
        desk.button("Save", save, fields, type="primary")
    with st.container(horizontal=True):
        into = st.selectbox(
            "Merge into",
            [other for other in taxonomy.modes if other != name],
            index=None,
            placeholder="Merge into",
            label_visibility="collapsed",
            key="merge into",
        )
        desk.button("Merge", partial(merge, False), disabled=into is None)
        desk.button("Remove", partial(merge, True), help="Its notes stay, ungrouped.")


@with_desks
def show_grouping(project: Project, author: Author) -> None:
    notes = [note for note in notes_in_sight(project) if note.text is not None]
    if not notes:
        stop_empty("No notes yet", "Read some traces first, and write down what went wrong in each.")
    desk, taxonomy = Desk(project, author, "grouping"), TaxonomyFile(project).load()
    desk.showing()
    grouping = Grouping(project, author, desk, taxonomy)
    with st.container(horizontal=True, vertical_alignment="center"):
        desk.show_outcome(desk.undo_buttons(desk.kept(Changes).steps))
    left, right = st.columns([3, 2], gap="large")
    with left:
        note = _notes(grouping, notes)
    with right:
        section("Failure modes", "Kept in `data/taxonomy.yaml`, which you may edit too.")
        rows = [
            [defined(name, taxonomy), str(sum(taxonomy.placed.get(each.id) == name for each in notes))]
            for name in taxonomy.modes
        ]
        if rows:
            _edit_mode(grouping)
            show(table(["Mode", "Notes"], rows))
        else:
            show(block("None yet. Tick notes that tell of the same failure, and type a name for it.", "text"))
        link_to("failures", "Counts per variant")
    if note:
        section("The trace behind the ticked note")
        show_trace(note.trace, blind=True)
