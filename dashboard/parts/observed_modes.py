"""The failure modes that readers found, for the Failures page."""

import re
from collections.abc import Sequence
from typing import get_args

import streamlit as st

from dashboard.parts.frame import empty_state, link_to, section
from dashboard.parts.text import notice, show
from ragaudit.errors import RagauditError
from ragaudit.evaluators.judges import Input, load_judges, save_judge
from ragaudit.labels import modes
from ragaudit.labels.notes import Note, read_notes
from ragaudit.labels.taxonomy import Taxonomy, TaxonomyFile
from ragaudit.markup import Content, badge, block, table
from ragaudit.project import Project


def _counts(notes: Sequence[Note], taxonomy: Taxonomy, checks: dict[str, list[str]]) -> Content:
    counts = modes.count_modes(notes, taxonomy).values()
    rows: list[list[Content]] = [
        [
            [block(name, "text", tag="b"), block(taxonomy.modes[name]["definition"], "muted", "text")],
            *(f"{each.modes[name]} of {each.read}" for each in counts),
            ", ".join(checks[name]) or badge("no evaluator", "warn"),
        ]
        for name in sorted(taxonomy.modes, key=lambda name: -sum(each.modes[name] for each in counts))
    ]
    if any(each.ungrouped for each in counts):
        rows.append(["Not grouped yet", *(f"{each.ungrouped} of {each.read}" for each in counts), ""])
    rows.append(["Fine", *(f"{each.fine} of {each.read}" for each in counts), ""])
    return table(["Failure mode", *modes.count_modes(notes, taxonomy), "Checked by"], rows)


def _start_judge(project: Project, notes: Sequence[Note], taxonomy: Taxonomy, names: list[str]) -> None:
    mode = st.selectbox("Failure mode", names)
    name = st.text_input("Name of the judge", "_".join(re.findall(r"\w+", mode.lower()))[:60]).strip()
    inputs = st.multiselect("What the judge sees", get_args(Input), ["question", "passages", "answer"])
    if st.button("Write the judge file", type="primary"):
        try:
            if name.lower() in map(str.lower, load_judges(project)):
                raise RagauditError(f"There is a judge '{name}' already. Choose another name.")
            save_judge(project, modes.draft_judge(name, mode, inputs, notes, taxonomy))
        except RagauditError as error:
            notice(str(error), "bad")
        else:
            notice(f"Wrote `data/judges/{name}.yaml`. It needs `judge.model`; read it over first.", "good")
            link_to("judges", "Edit its prompt", judge=name)


def show_observed_modes(project: Project) -> None:
    section(
        "Found by reading",
        "From the notes of error analysis, for each variant as it was when its traces were read.",
    )
    notes = modes.one_per_trace(read_notes(project))
    if not notes:
        empty_state("No traces have been read yet", "Rules find only the failures that they were built for.")
        link_to("error_analysis", "Read traces")
        return
    taxonomy, judges = TaxonomyFile(project).load(), load_judges(project)
    checks = modes.evaluators_of(taxonomy, judges)
    show(_counts(notes, taxonomy, checks))
    findings = [modes.saturation(notes, taxonomy)]
    if idle := modes.idle_evaluators(notes, taxonomy, judges):
        findings.append(f"Evaluators with no observed mode: {', '.join(idle)}.")
    if by_model := sum(note.author["kind"] == "model" for note in notes):
        findings.append(f"A model, not a person, read {by_model} of these {len(notes)} traces.")
    notice("\n".join(findings))
    link_to("error_analysis", "Group the notes", step="group")
    if taxonomy.modes:
        with st.expander("Start a judge from a mode"):
            _start_judge(
                project, notes, taxonomy, sorted(taxonomy.modes, key=lambda name: bool(checks[name]))
            )
