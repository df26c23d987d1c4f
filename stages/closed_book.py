"""Ask the system's model the dev questions with no documents, to see what it knows from memory."""

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import Config, load_config
from ragaudit.core.files import Json, write_json
from ragaudit.core.records import Case
from ragaudit.dataset.closed_book import NOT_ASKED, closed_book, identity
from ragaudit.pipeline.stages import last_output
from ragaudit.storage.project import CLOSED_BOOK, DEV, Project, replies_file


def pin(project: Project, config: Config) -> Json:
    return identity(project, config)


def ask_again(project: Project, config: Config) -> bool:
    report = last_output(project, CLOSED_BOOK)
    errors = [answer for answer in report.get("answers", {}).values() if answer["result"] == "error"]
    # A recorded failure cannot be asked again, but its judge can.
    return any(answer["by"] == "model" or not report["recorded"] for answer in errors)


def main(project: Project) -> None:
    cases = Case.load_lines(project.root / DEV)
    with sharing(project, replies_file("closed_book")):
        report = closed_book(project, load_config(project), cases)
    write_json(project.root / CLOSED_BOOK, report or NOT_ASKED)
    if report:
        print(
            f"Closed book: {len(report['from_memory']):,} of {report['judged']:,} answers come from memory."
        )
