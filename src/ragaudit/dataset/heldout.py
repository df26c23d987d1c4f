"""Which questions must stay out of sight, and how often they have been used."""

from ragaudit.dataset.split import Sides
from ragaudit.storage.project import Project


def heldout_questions(project: Project) -> set[str]:
    """Every wording that a held-out case has had, folded, and every held-out conversation. See `is_among`."""
    return Sides.load(project).questions("heldout")


def use_in_words(use: int) -> str:
    if use == 1:
        return "This is the first use of the held-out cases."
    return (
        f"This is use {use} of the held-out cases, on all branches. "
        "Each change that is guided by their results makes the next result look better than it is."
    )
