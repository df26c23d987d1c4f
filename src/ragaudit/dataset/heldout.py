"""Which questions must stay out of sight, and how often they have been used."""

from ragaudit.core.files import Json
from ragaudit.dataset.event_kinds import MEASUREMENT_EVENTS
from ragaudit.dataset.split import Sides
from ragaudit.storage.events import EventLog
from ragaudit.storage.project import Project


def heldout_questions(project: Project) -> set[str]:
    """Every wording that a held-out case has had, folded."""
    return Sides.load(project).questions("heldout")


def heldout_measurements(project: Project) -> list[Json]:
    """Oldest first, each with its `use`: 1 for the first time that the held-out cases were run."""
    return [event | {"use": use} for use, event in enumerate(EventLog(project, MEASUREMENT_EVENTS).read(), 1)]


def use_in_words(use: int) -> str:
    if use == 1:
        return "This is the first use of the held-out cases."
    return (
        f"This is use {use} of the held-out cases. Each look that guides a change makes the next less honest."
    )
