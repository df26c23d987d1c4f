"""Who is at this session: the project's owner, or a guest who came by an invitation's link."""

import logging
from dataclasses import dataclass
from urllib.parse import unquote

import streamlit as st

from ragaudit.core.errors import RagauditError
from ragaudit.storage.events import Author, current_person
from ragaudit.storage.project import Project

# Where in `st.user` the server puts a guest's name, percent-encoded.
GUEST = "guest"
# The pages that an invitation opens, with the titles that they have there.
GUEST_PAGES = {"dataset": "Review", "error_analysis": "Error analysis", "labelling": "Labelling"}
PROBLEM = "Something in the project needs fixing. Tell the person who invited you: their terminal says what."


@dataclass(frozen=True)
class Visitor:
    """A guest gets Review, Error analysis and Labelling only, and never a held-out case."""

    author: Author
    guest: bool


def is_guest() -> bool:
    return bool(st.user.get(GUEST))


def visitor(project: Project) -> Visitor:
    if name := st.user.get(GUEST):
        return Visitor(Author(name=unquote(str(name)), kind="person"), guest=True)
    return Visitor(current_person(project), guest=False)


def error_text(error: RagauditError) -> str:
    """It may quote a held-out case, so a guest's goes to the owner's terminal."""
    if not is_guest():
        return str(error)
    logging.getLogger("ragaudit").error(f"A guest's page failed: {error}")
    return PROBLEM
