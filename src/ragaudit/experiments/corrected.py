"""A run's estimated true pass rate, from its scores and the project's labels as they are now."""

from ragaudit.evaluators.judges import BUILT_IN, Judge, load_judges
from ragaudit.experiments.results import Run
from ragaudit.labels.book import open_books
from ragaudit.labels.true_rate import Corrected, answers_in, true_rate

__all__ = ["Corrected", "corrected", "shapeable"]


def shapeable(run: Run, judge: Judge) -> str | None:
    """The fingerprint of the run's judge. None for a rule that ships, which no label of the user's shaped."""
    pin = run.judges[judge.name]
    return None if pin.by == "rule" and judge.name in BUILT_IN and not judge.rule else pin.fingerprint


def corrected(run: Run, judge: str) -> Corrected | None:
    """None where there is nothing to correct: `judge` is an exact metric, or gave no verdict of its own."""
    # A measurement on the held-out cases keeps its totals, and no scores.
    if judge not in run.judges or run.scoring.traces_md5 is None:
        return None
    answers = answers_in(run.scores, judge)
    if all(each.exact for each in answers):
        return None
    project = run.experiment.project
    if (book := open_books(project, load_judges(project)).get(judge)) is None:
        return Corrected(None, f"data/judges/{judge}.yaml is gone, so its labels cannot be matched")
    return true_rate(answers, book.for_scores(), shapeable(run, book.judge), run.validation(judge))
