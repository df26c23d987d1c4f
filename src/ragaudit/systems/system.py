"""What every kind of system does."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Generic, NamedTuple, TypeVar

from ragaudit.config.systems import SystemSettings
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.storage.project import Project

S = TypeVar("S", bound=SystemSettings, covariant=True)


class Question(NamedTuple):
    """All that a system learns of a case, so that no other edit to the case asks it again."""

    text: str
    repeat: int = 0


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def sample_cases(cases: Sequence[Case], limit: int | None) -> Sequence[Case]:
    """`limit` cases from all over the dataset. A larger limit keeps them, so their answers are reused."""
    if limit is None:
        return cases
    chosen = set(sorted((case.id for case in cases), key=digest)[:limit])
    return [case for case in cases if case.id in chosen]


class System(ABC, Generic[S]):
    """Making one is cheap, and contacts nothing."""

    def __init__(self, project: Project, settings: S) -> None:
        self.project = project
        self.settings = settings

    @abstractmethod
    def identify(self) -> Json:
        """The versions and digests of the components as they are now, with no timestamps or secrets.

        Runs in every `dvc repro`, so it is cheap. Raises RagauditError when a pin does not match.
        """

    @abstractmethod
    def run(self, cases: Sequence[Case], corpus: Corpus, identity: Json) -> list[Trace]:
        """A trace for each case and repeat, carrying the case's fields."""

    def production_traces(
        self, cases: Sequence[Case], corpus: Corpus, heldout: Collection[str]
    ) -> list[Trace]:
        """Traces that belong to none of `cases` and to no other case, such as those from production."""
        return []

    def unreached(self) -> dict[str, str]:
        """The settings that were given but cannot change an answer, each with how to fix that."""
        return {}


class AskedSystem(System[S]):
    """A system that can be asked any question."""

    @abstractmethod
    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[Trace]:
        """A trace for each question, in order, each from a fresh session. A failure is a trace's `error`."""

    def questions(self, cases: Sequence[Case]) -> list[Question]:
        repeats = range(self.settings.repeats)
        return list(dict.fromkeys(Question(case.question, n) for n in repeats for case in cases))

    def run(self, cases: Sequence[Case], corpus: Corpus, identity: Json) -> list[Trace]:
        questions = self.questions(cases)
        answers = dict(zip(questions, self.answer(questions, corpus, identity), strict=True)) if cases else {}
        return [
            answers[Question(case.question, n)].with_case(case).model_copy(update={"repeat": n})
            for case in cases
            for n in range(self.settings.repeats)
        ]
