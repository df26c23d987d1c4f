"""`ragaudit check`: check a dataset against its corpus."""

from pathlib import Path
from typing import Annotated

import typer

from ragaudit.cli import _reading as reading
from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.errors import RagauditError, out_of
from ragaudit.core.terminal import plain
from ragaudit.corpus.documents import Corpus
from ragaudit.corpus.extract import project_corpus, read_corpus
from ragaudit.dataset.checks import Checked, check_cases, problem_reports
from ragaudit.dataset.counts import ProblemReport
from ragaudit.dataset.locating import Locator
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases

SHOWN_PER_CODE = 20

app = new_app()


def _read_corpus(folder: Path | None, project: Project | None) -> Corpus:
    if folder is None:
        return project_corpus(project) if project else {}
    if not folder.is_dir():
        raise RagauditError(f"--corpus {folder} is not a folder. Name the folder that holds the documents.")
    return read_corpus(folder, project.local if project else None)


def _check_project(project: Project, locator: Locator) -> list[Checked]:
    from ragaudit.config.params import load_config
    from ragaudit.dataset.assembly import load_dataset

    dataset = load_dataset(project, locator, load_config(project).dataset)
    return [entry.checked for entry in dataset.entries if entry.included or entry.left_out]


def _print(reports: list[ProblemReport]) -> None:
    by_code: dict[str, list[ProblemReport]] = {}
    for problem in reports:
        by_code.setdefault(problem.code, []).append(problem)
    for code, problems in by_code.items():
        print(f"{code} ({problems[0].severity}): {len(problems):,}")
        for problem in problems[:SHOWN_PER_CODE]:
            print(plain(f"  {problem.case_id}: {problem.message}"))
        if len(problems) > SHOWN_PER_CODE:
            print(f"  ... and {len(problems) - SHOWN_PER_CODE:,} more; --json lists them all.")


@app.command()
def check(
    cases: Annotated[
        Path | None, typer.Argument(help="A table of cases. By default, the project's dataset as reviewed.")
    ] = None,
    corpus: Annotated[
        Path | None, typer.Option(help="The folder of documents. By default, the project's.")
    ] = None,
    column: reading.Column = None,
    sheet: reading.Sheet = None,
    qrels: reading.Qrels = None,
    as_json: JsonFlag = False,
) -> None:
    """Check that quotes are verbatim, ids unique and questions distinct, and flag too easy ones.

    Exits 1 if a case fails, and 2 if quotes could not be checked. Warnings alone exit 0.
    """
    project = Project.nearest()
    source = reading.source(cases, column, sheet, qrels) if cases else None
    if source:
        given = read_cases(source)
        locator = Locator(_read_corpus(corpus, project))
        results = check_cases(given, locator)
    elif column or sheet or qrels:
        raise RagauditError("--column, --sheet and --qrels go with a table of cases. Name one.")
    elif project:
        locator = Locator(_read_corpus(corpus, project))
        results = _check_project(project, locator)
    else:
        raise RagauditError("Outside a project, name the cases: `ragaudit check CASES --corpus DIR`.")
    if not results:
        raise RagauditError(f"{cases or 'The dataset'} has no cases to check. Add some first.")

    failed = sum(not checked.passed for checked in results)
    problems = problem_reports(results, locator)
    if as_json:
        print_json(
            {
                "cases": len(results),
                "failed": failed,
                "quotes_checked": bool(locator.corpus),
                "problems": [problem.to_json() for problem in problems],
            }
            | reading.as_json(source)
        )
    else:
        reading.print_notes(source)
        _print(problems)
        print(f"{out_of(len(results) - failed, len(results), 'case', 'passes', 'pass')}.")
    if not locator.corpus and any(each.quote for checked in results for each in checked.case.evidence):
        raise RagauditError("Quotes were not checked, because there are no documents. Add --corpus DIR.")
    if failed:
        raise typer.Exit(1)
