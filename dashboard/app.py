"""The dashboard's navigation."""

import streamlit as st

from dashboard.parts.frame import VIEWS, load_style
from dashboard.parts.text import notice
from ragaudit.errors import RagauditError

SECTIONS = {
    "Results": [
        ("overview", "Overview", "dashboard"),
        ("compare", "Compare", "compare_arrows"),
        ("failures", "Failures", "troubleshoot"),
        ("traces", "Traces", "receipt_long"),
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

st.set_page_config(page_title="ragaudit", page_icon=VIEWS.parent / "icon.svg", layout="wide")
st.logo(VIEWS.parent / "logo.svg", size="large", icon_image=VIEWS.parent / "icon.svg")
load_style()
page = st.navigation(
    {
        section: [
            st.Page(VIEWS / f"{name}.py", title=title, icon=f":material/{icon}:")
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
