"""Which questions must stay out of sight, and how often they have been used."""

from functools import lru_cache

from ragaudit.dataset.split import Seen, Sides, SplitEvent
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project


@lru_cache(maxsize=4)
def _replayed(project: Project, _event_ids: tuple[str, ...]) -> frozenset[str]:
    """A page asks several times, and events never change."""
    return frozenset(Sides.load(project).questions("heldout"))


def heldout_questions(project: Project) -> set[str]:
    """Every wording that a held-out case has had, folded, and every held-out conversation. See `is_among`."""
    return set(_replayed(project, (*Events(project, SplitEvent).ids(), *Events(project, Seen).ids())))


def use_in_words(use: int) -> str:
    if use == 1:
        return "This is the first use of the held-out cases."
    return (
        f"This is use {use} of the held-out cases, on all branches. "
        "Each change that is guided by their results makes the next result look better than it is."
    )
