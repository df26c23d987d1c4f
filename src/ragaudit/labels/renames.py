"""Labels and judge-test uses name their judge. A rename carries them over to its new name."""

from collections.abc import Iterable

from ragaudit.storage.events import Event, Events
from ragaudit.storage.project import Project


class JudgeRename(Event):
    """What was filed under `old` before this event belongs to `new`."""

    folder = "judge_renames"

    old: str
    new: str


class Renames:
    def __init__(self, renames: Iterable[JudgeRename] = ()) -> None:
        self._renames = list(renames)

    @classmethod
    def load(cls, project: Project) -> "Renames":
        return cls(Events(project, JudgeRename).read())

    def name_now(self, judge: str, event_id: str) -> str:
        """Today's name of the judge that an event names. A later judge may reuse an old name."""
        for rename in self._renames:
            if rename.old == judge and event_id < rename.id:
                judge = rename.new
        return judge
