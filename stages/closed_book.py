"""Ask the system's model the dev questions with no documents, to see what it knows from memory."""

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import Config, load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Case
from ragaudit.core.terminal import plain
from ragaudit.dataset.closed_book import closed_book, identity
from ragaudit.dataset.closed_book_report import ClosedBookReport
from ragaudit.storage.project import CLOSED_BOOK, DEV, Project, replies_file


def pin(project: Project, config: Config) -> Json:
    return identity(project, config)


def ask_again(project: Project, config: Config) -> bool:
    try:
        report = ClosedBookReport.load(project.root / CLOSED_BOOK)
    except (FileNotFoundError, RagauditError):  # DVC makes a missing or damaged output anew
        return False
    # A recorded failure cannot be asked again, but its judge can.
    return any(
        report.answers[each].by == "model" or not report.recorded for each in report.cases_with("error")
    )


def main(project: Project) -> None:
    cases = Case.load_lines(project.root / DEV)
    with sharing(project, replies_file("closed_book")):
        report = closed_book(project, load_config(project), cases)
    report.save(project.root / CLOSED_BOOK)
    if report.model:
        print(plain(report.summary))
