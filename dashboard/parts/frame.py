"""What every page starts with."""

from pathlib import Path
from typing import NoReturn

import streamlit as st

from dashboard.parts import address
from dashboard.parts.text import notice, show
from dashboard.parts.visitor import GUEST_PAGES, is_guest
from ragaudit.dataset.recovery import keep_cases
from ragaudit.storage.project import Project
from ragaudit.views.markup import STYLE, block, heading, nothing_here, prose

DASHBOARD = Path(__file__).parents[1]


def page_script(page: str) -> Path:
    return DASHBOARD / page / "page.py"


def load_style() -> None:
    st.html(STYLE)


def start_page(title: str, purpose: str) -> Project:
    address.forget_pins()
    # Streamlit's own headings go through its Markdown parser, which takes milliseconds for each.
    show(block(title, "title", tag="h1"), block(prose(purpose), "muted"))
    project = Project.find()
    for message in keep_cases(project):
        if not is_guest():
            notice(message)
    return project


def section(title: str, purpose: str = "") -> None:
    show(heading(title, purpose))


def link_to(page: str, label: str, **query: str | list[str]) -> None:
    if is_guest() and page not in GUEST_PAGES:
        return
    st.page_link(page_script(page), label=label, icon=":material/arrow_forward:", query_params=query)


def empty_state(title: str, advice: str) -> None:
    show(nothing_here(title, advice))


def stop_empty(title: str, advice: str) -> NoReturn:
    empty_state(title, advice)
    st.stop()
