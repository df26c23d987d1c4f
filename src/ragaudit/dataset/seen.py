"""Questions that a person or a run has seen, which can never be held out."""

from collections.abc import Iterable

from ragaudit.core.files import digest
from ragaudit.core.records import cluster_of
from ragaudit.storage.events import PROGRAM, Event, Events
from ragaudit.storage.project import Project


class Seen(Event):
    """Only hashes are stored, so that production questions need not be in git."""

    folder = "seen"

    questions: list[str]


def question_hash(question: str) -> str:
    return digest(cluster_of(question))[:16]


def record_seen(project: Project, questions: Iterable[str]) -> None:
    """Call this before asking or showing questions that the split has not put on dev."""
    log = Events(project, Seen)
    known = {each for event in log.read() for each in event.questions}
    if new := set(map(question_hash, questions)) - known:
        log.append(Seen(author=PROGRAM, questions=sorted(new)))
