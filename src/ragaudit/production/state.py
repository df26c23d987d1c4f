"""The folder that holds a project's logs, and what is on record about it. Quick to import and to ask."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ConfigDict

from ragaudit.config.production import ProductionSettings
from ragaudit.core.files import digest
from ragaudit.core.stored import Record
from ragaudit.evaluators.protocol import JudgePin
from ragaudit.storage.project import Project

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa


class FileRead(Record):
    model_config = ConfigDict(frozen=False)

    stamp: str
    set_aside: int = 0
    bad_rows: list[str] = []


class Forgotten(Record):
    """Traces that no later export may bring back. `user` is a hash, and `until` is not included."""

    user: int | None = None
    since: datetime | None = None
    until: datetime

    def among(self, table: "pa.Table") -> "np.ndarray":
        import pyarrow.compute as pc

        found = pc.less(table["time"], self.until)
        if self.since:
            found = pc.and_(found, pc.greater_equal(table["time"], self.since))
        if self.user is not None:
            found = pc.and_(found, pc.equal(table["user"], self.user).fill_null(False))
        rows: np.ndarray = found.to_numpy()
        return rows


class LogsState(Record):
    model_config = ConfigDict(frozen=False)

    files: dict[str, FileRead] = {}
    forgotten: list[Forgotten] = []
    # Those that judged last, and the fixed refusal that they knew.
    judges: dict[str, JudgePin] = {}
    refusal: str = ""
    # Of all that the last complete update went by.
    updated: str | None = None

    @property
    def judged_by(self) -> str:
        return digest([self.refusal, {name: pin.fingerprint for name, pin in self.judges.items()}])[:16]

    def forgets(self, table: "pa.Table") -> "np.ndarray":
        import numpy as np

        found = np.zeros(len(table), bool)
        for each in self.forgotten:
            found |= each.among(table)
        return found


def file_stamp(file: Path, settings: ProductionSettings) -> str:
    stat = file.stat()
    return digest([stat.st_size, stat.st_mtime_ns, settings.columns, settings.sheet])[:16]


@dataclass(frozen=True)
class Folder:
    path: Path

    @classmethod
    def of(cls, project: Project) -> "Folder":
        return cls(project.home / "production")

    @property
    def traces(self) -> Path:
        return self.path / "traces"

    @property
    def scores(self) -> Path:
        return self.path / "scores"

    @property
    def replies(self) -> Path:
        """The judges' replies are kept apart from the project's, which go into git."""
        return self.path / "replies"

    @property
    def summary(self) -> Path:
        """Alerts, topics and the vectors of questions. All of it can be made anew."""
        return self.path / "summary"

    def name_of(self, file: Path) -> str:
        """From the project's root if it is inside, so that moving the project reads nothing again."""
        file, root = file.resolve(), self.path.parent
        return str(file.relative_to(root) if file.is_relative_to(root) else file)

    def make(self) -> None:
        """Git ignores it whatever the project's .gitignore says, and other users cannot read it."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.path / ".gitignore").write_text("*\n")
        for folder in (self.traces, self.scores):
            folder.mkdir(exist_ok=True)

    def parts(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.traces.glob("*.parquet"))

    def stamp(self) -> str:
        """Changes when the table does."""
        files = [*self.parts(), *sorted(self.scores.glob("*.parquet"))]
        return digest([(file.name, file.stat().st_mtime_ns) for file in files])[:16]

    def state(self) -> LogsState:
        return LogsState.load(path) if (path := self.path / "state.json").exists() else LogsState()

    def save(self, state: LogsState) -> None:
        state.save(self.path / "state.json")
