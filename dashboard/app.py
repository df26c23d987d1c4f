"""The dashboard's navigation."""

import streamlit as st

from dashboard.parts.ahead import load_other_pages
from dashboard.parts.frame import DASHBOARD, load_style, page_script
from dashboard.parts.text import notice
from dashboard.parts.visitor import GUEST_PAGES, error_text, is_guest, visitor
from ragaudit.core.errors import RagauditError
from ragaudit.storage.project import Project

SECTIONS = {
    "Results": [
        ("overview", "Overview", "dashboard"),
        ("compare", "Compare", "compare_arrows"),
        ("failures", "Failures", "troubleshoot"),
        ("diagnose", "Diagnose", "stethoscope"),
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

# After a revocation Streamlit would leave the page on screen, and blame CORS. A reload gives our own reason.
LEAVE_WHEN_REVOKED = """<div class="ra-unseen"></div><script>
window.watchingLink ??= setInterval(async () => {
    if (document.querySelector('[data-test-connection-state="CONNECTED"]')) return;
    const reply = await fetch('/_stcore/health').catch(() => null);
    if (reply?.status == 403) location.reload();
}, 1000)</script>"""

st.set_page_config(
    page_title="ragaudit", page_icon=DASHBOARD / "icon.svg", layout="wide", initial_sidebar_state=210
)
st.logo(DASHBOARD / "logo.svg", size="large", icon_image=DASHBOARD / "icon.svg")
load_style()
sections = SECTIONS
if is_guest():
    # Streamlit runs no page that is not listed, whatever a browser asks for.
    icons = {name: icon for pages in SECTIONS.values() for name, _, icon in pages}
    sections = {"": [(name, title, icons[name]) for name, title in GUEST_PAGES.items()]}
    st.html(LEAVE_WHEN_REVOKED, unsafe_allow_javascript=True)
    with st.sidebar:
        notice(f"Your work is saved as {visitor(Project.find()).author.name}.")
page = st.navigation(
    {
        section: [
            st.Page(page_script(name), title=title, icon=f":material/{icon}:", url_path=name)
            for name, title, icon in pages
        ]
        for section, pages in sections.items()
    },
    expanded=True,
)
try:
    page.run()
except RagauditError as error:
    notice(error_text(error), "bad")
load_other_pages()
