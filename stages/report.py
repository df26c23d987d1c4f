"""Runs every time: mark the results as complete, and say what was found and what to do next."""

from ragaudit.core.files import read_json, write_json
from ragaudit.storage.project import INPUTS, Project, pin_file
from ragaudit.views.summary import print_summary


def main(project: Project) -> None:
    write_json(project.root / INPUTS, read_json(project.root / pin_file("inputs")))
    print_summary(project, up_to_date=True)
