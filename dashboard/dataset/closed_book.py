"""What the system's model knows with no documents."""

from dashboard.dataset.state import State
from dashboard.parts.frame import empty_state, section
from dashboard.parts.text import show
from ragaudit.dataset.closed_book import JUDGE
from ragaudit.dataset.closed_book_report import ClosedBookReport
from ragaudit.evaluators.metrics import measure_metric
from ragaudit.experiments.results import Experiment, workspace
from ragaudit.storage.project import CLOSED_BOOK
from ragaudit.views.markup import Content, block, table, tiles
from ragaudit.views.runs import metric_basis, metric_cell

MAX_ROWS = 200


def _headline(experiment: Experiment, report: ClosedBookReport) -> None:
    measured_by = experiment.standing(JUDGE, report.judge) if report.judge else ""
    remembered = report.metric
    figure = remembered.figure if remembered.n else "–"
    source = "recorded answers" if report.recorded else "asked with no documents"
    unasked = f"{report.not_recorded:,} more with no recorded answer" if report.not_recorded else ""
    show(
        tiles(
            [
                ("Right from memory", figure, f"{metric_basis(remembered)} · {measured_by}"),
                ("Model", str(report.model), source),
                ("Answerable dev cases asked", f"{report.asked:,}", unasked),
            ]
        )
    )


def _correctness(experiment: Experiment, report: ClosedBookReport) -> None:
    unknown = report.cases_with("undecided") + report.cases_with("error")
    remembered = {*report.from_memory, *unknown}
    rows: list[list[Content]] = []
    for variant, run in experiment.runs.items():
        if JUDGE in run.judges:
            needing_documents = [score for score in run.scores if score.case_id not in remembered]
            cells = map(metric_cell, (run.metrics.get(JUDGE), measure_metric(needing_documents, JUDGE)))
            rows.append([[variant, block(run.measured_by(JUDGE), "muted")], *cells])
    if rows:
        section(
            "Correctness",
            f"For a variant that answers with {report.model}, the second figure is the one that shows "
            "retrieval at work."
            + " It also leaves out cases whose closed-book result is unknown."
            * bool(unknown),
        )
        show(table(["Variant", "All cases", "Without the remembered cases"], rows))


def closed_book_tab(state: State) -> None:
    experiment = workspace(state.project)
    report = ClosedBookReport.read(experiment.read(CLOSED_BOOK))
    if not report.model:
        empty_state(
            "No closed-book baseline yet",
            "A right answer proves retrieval only if the model does not know it from memory. Name your "
            "system's model under `dataset.closed_book.model` in params.yaml, and run `dvc repro`.",
        )
        return
    _headline(experiment, report)
    _correctness(experiment, report)
    if remembered := report.from_memory[:MAX_ROWS]:
        section("Remembered cases", "Read them: a lucky guess counts too, and a judge can be wrong.")
        answers = report.answers
        rows = ([each, answers[each].question, answers[each].answer] for each in remembered)
        show(table(["Case", "Question", "Answer with no documents"], rows))
