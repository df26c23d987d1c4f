"""Runs every time: mark the results as complete, and say what was found and what to do next."""

from ragaudit.experiments.summary import print_summary
from ragaudit.files import read_json, write_json
from ragaudit.project import INPUTS, Project, pin_file


def main(project: Project) -> None:
    write_json(project.root / INPUTS, read_json(project.root / pin_file("inputs")))
    print_summary(project, up_to_date=True)
