"""The failure modes that readers found, for the Failures page."""

import re
from typing import get_args

import streamlit as st

from dashboard.parts.frame import empty_state, link_to, section
from dashboard.parts.text import notice, show
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.judges import Input, load_judges
from ragaudit.labels import modes
from ragaudit.labels.taxonomy import Taxonomy, TaxonomyFile
from ragaudit.storage.project import Project
from ragaudit.views.labels import observed_modes


def _start_judge(project: Project, taxonomy: Taxonomy) -> None:
    checks = modes.evaluators_of(taxonomy, load_judges(project))
    # The choice stays when its mode gets a judge, or a second click would write one for the next mode.
    st.session_state.setdefault("mode-to-judge", min(checks, key=lambda name: bool(checks[name])))
    mode = st.selectbox("Failure mode", list(checks), key="mode-to-judge")
    name = st.text_input("Name of the judge", "_".join(re.findall(r"\w+", mode.lower()))[:60]).strip()
    inputs = st.multiselect("What the judge sees", get_args(Input), ["question", "passages", "answer"])
    if st.button("Write the judge file", type="primary"):
        try:
            modes.start_judge(project, name, mode, inputs, taxonomy)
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
    if (found := observed_modes(project)) is None:
        empty_state("No traces have been read yet", "Rules find only the failures that they were built for.")
        link_to("error_analysis", "Read traces")
        return
    show(found)
    link_to("error_analysis", "Group the notes", step="group")
    if (taxonomy := TaxonomyFile(project).load()).modes:
        # It stays open when a new judge puts a notice above it.
        with st.expander("Start a judge from a mode", key="start-judge", on_change="rerun"):
            _start_judge(project, taxonomy)
