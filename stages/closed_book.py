"""Ask the system's model the dev questions with no documents."""

from ragaudit.config import Config
from ragaudit.files import Json, write_json
from ragaudit.project import CLOSED_BOOK, Project


def pin(project: Project, config: Config) -> Json:
    return {}


def main(project: Project) -> None:
    write_json(project.root / CLOSED_BOOK, {"model": None, "asked": 0, "from_memory": []})
