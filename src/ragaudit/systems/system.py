"""What every kind of system does."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Generic, NamedTuple, TypeVar

from ragaudit.config.systems import SystemSettings
from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Expectation, Passage, Trace, Turn
from ragaudit.corpus.documents import Corpus
from ragaudit.storage.files_read import FilesRead
from ragaudit.storage.project import Project

S = TypeVar("S", bound=SystemSettings, covariant=True)


class Question(NamedTuple):
    """All that a system learns of a case, so that no other edit to the case asks it again."""

    text: str
    repeat: int = 0
    history: tuple[Turn, ...] = ()

    @classmethod
    def of(cls, case: Case, repeat: int) -> "Question":
        return cls(case.question, repeat, tuple(case.history))

    @property
    def asked_before(self) -> tuple[str, ...]:
        return tuple(turn.content for turn in self.history if turn.role == "user")


class TimedAnswer(NamedTuple):
    """`content` holds only what the system said, or its error."""

    content: Trace
    latency_s: float | None = None
    answered_at: str | None = None


def build_trace(content: Trace, case: Case | None, **known: object) -> Trace:
    """The one place where what a system said becomes a trace of a run."""
    if case:
        known |= {name: getattr(case, name) for name in Expectation.model_fields} | {"case_id": case.id}
    return Trace.model_validate(vars(content) | known)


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
    def run(
        self, cases: Sequence[Case], corpus: Corpus, identity: Json, run_id: str | None = None
    ) -> list[Trace]:
        """A trace for each case and repeat, carrying the case's fields."""

    def production_traces(
        self, cases: Sequence[Case], corpus: Corpus, heldout: Collection[str], run_id: str | None = None
    ) -> list[Trace]:
        """Traces that belong to none of `cases` and to no other case, such as those from production."""
        return []

    def components(self, identity: Json) -> Json:
        """`identity`, with what was learnt while the system ran."""
        return identity

    def files_read(self) -> FilesRead | None:
        """The user's files that it has read so far, if it runs in our process."""
        return None

    def unreached(self) -> dict[str, str]:
        """The settings that were given but cannot change an answer, each with how to fix that."""
        return {}


class AskedSystem(System[S]):
    """A system that can be asked any question."""

    # By question, passages to answer from in place of those that its search would find.
    given: Mapping[str, list[Passage]] = {}

    @abstractmethod
    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[TimedAnswer]:
        """One for each question, in order, each from a fresh session."""

    def locate(
        self, contents: Sequence[Trace], cases: Sequence[Case], corpus: Corpus
    ) -> list[list[Passage] | None]:
        """Each answer's passages, with what our corpus adds to them, such as a document's name."""
        return [content.retrieved for content in contents]

    def questions(self, cases: Sequence[Case]) -> list[Question]:
        repeats = range(self.settings.repeats)
        asked = [*cases, *filter(None, map(Case.asked_alone, cases))]
        return list(dict.fromkeys(Question.of(case, n) for n in repeats for case in asked))

    def why_no_history(self) -> str | None:
        """For a system that cannot be given earlier turns, how to change that."""
        return None

    def why_no_passages(self) -> str | None:
        """For a system that takes no notice of `given`, how to change that."""
        return "The system cannot be given passages to answer from."

    def given_as_json(self, question: str) -> list[Json] | None:
        if question not in self.given:
            return None
        return [each.model_dump(include={"text", "doc_id", "score"}) for each in self.given[question]]

    def run(
        self, cases: Sequence[Case], corpus: Corpus, identity: Json, run_id: str | None = None
    ) -> list[Trace]:
        if not cases:
            return []
        if (follow_ups := [case.id for case in cases if case.history]) and (advice := self.why_no_history()):
            raise RagauditError(
                f"These cases have earlier turns, which the system cannot be given: {some_of(follow_ups)}. "
                f"Nothing was asked.\n{advice}"
            )
        questions = self.questions(cases)
        answers = self.answer(questions, corpus, identity)
        passages = self.locate([answer.content for answer in answers], cases, corpus)
        found = dict(zip(questions, zip(answers, passages, strict=True), strict=True))
        # A reply with no passages cannot show that they come unranked, and MRR must not rest on those alone.
        ranked = all(answer.content.ranked for answer in answers)

        def trace(case: Case, repeat: int) -> Trace:
            answer, retrieved = found[Question.of(case, repeat)]
            alone = case.asked_alone()
            timing = {"latency_s": answer.latency_s, "answered_at": answer.answered_at}
            return build_trace(
                answer.content,
                case,
                run_id=run_id,
                repeat=repeat,
                retrieved=retrieved,
                ranked=ranked,
                alone=alone and trace(alone, repeat),
                **timing,
            )

        return [trace(case, repeat) for case in cases for repeat in range(self.settings.repeats)]
