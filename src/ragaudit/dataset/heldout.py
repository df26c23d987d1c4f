"""Which questions must stay out of sight."""

from ragaudit.dataset.split import Sides
from ragaudit.project import Project


def heldout_questions(project: Project) -> set[str]:
    """Every wording that a held-out case has had, folded."""
    return Sides.load(project).heldout_questions()
