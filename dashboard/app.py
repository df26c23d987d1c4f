"""The dashboard's navigation."""

import streamlit as st

from dashboard.parts.frame import DASHBOARD, load_style, page_script
from dashboard.parts.text import notice
from ragaudit.core.errors import RagauditError

SECTIONS = {
    "Results": [
        ("overview", "Overview", "dashboard"),
        ("compare", "Compare", "compare_arrows"),
        ("failures", "Failures", "troubleshoot"),
        ("traces", "Traces", "receipt_long"),
        ("sweep", "Sweep", "tune"),
        ("production", "Production", "monitoring"),
    ],
    "Build the evals": [
        ("spike", "Spike", "science"),
        ("dataset", "Dataset", "dataset"),
        ("error_analysis", "Error analysis", "edit_note"),
        ("labelling", "Labelling", "rule"),
        ("judges", "Judges", "gavel"),
        ("sabotage", "Sabotage", "bomb"),
    ],
}

st.set_page_config(
    page_title="ragaudit", page_icon=DASHBOARD / "icon.svg", layout="wide", initial_sidebar_state=210
)
st.logo(DASHBOARD / "logo.svg", size="large", icon_image=DASHBOARD / "icon.svg")
load_style()
page = st.navigation(
    {
        section: [
            st.Page(page_script(name), title=title, icon=f":material/{icon}:", url_path=name)
            for name, title, icon in pages
        ]
        for section, pages in SECTIONS.items()
    },
    expanded=True,
)
try:
    page.run()
except RagauditError as error:
    notice(str(error), "bad")
