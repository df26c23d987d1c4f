"""A person's label settles an undecided verdict on the same content, in whichever run."""

from collections.abc import Iterable, Mapping

from ragaudit.core.records import Score, Verdict
from ragaudit.evaluators.failures import with_verdicts
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import LabelEvent, open_books
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project

# By judge and then by content, as `Score.contents` has it: whether people passed it.
PeopleLabels = Mapping[str, Mapping[str, bool]]


def people_labels(project: Project) -> PeopleLabels:
    if not Events(project, LabelEvent).ids():
        return {}
    return {
        name: {key: bool(label.passed) for key, label in book.for_scores("person").labels.items()}
        for name, book in open_books(project, load_judges(project)).items()
    }


def _settled(score: Score, labels: PeopleLabels) -> Score:
    found = {
        name: Verdict(result="pass" if passed else "fail", reason="A person's label.", by="person")
        for name, verdict in score.verdicts.items()
        if verdict.result == "undecided"
        and (passed := labels.get(name, {}).get(score.contents.get(name, ""))) is not None
    }
    if not found:
        return score
    return with_verdicts(score, score.verdicts | found, score.retrieval)


def settle(scores: Iterable[Score], labels: PeopleLabels) -> list[Score]:
    """Decided verdicts stay, since changing them would show where a judge errs on judge-test."""
    return [_settled(score, labels) for score in scores]
