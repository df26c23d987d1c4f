"""Have the named model draft cases that fill the plan's gaps."""

from ragaudit.config import Config
from ragaudit.files import Json, write_json
from ragaudit.project import DRAFT, Project


def pin(project: Project, config: Config) -> Json:
    return {}


def main(project: Project) -> None:
    write_json(project.root / DRAFT, {"model": None})
