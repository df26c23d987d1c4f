"""The method's records: case, evidence, passage, trace, verdict and a trace's score."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from ragaudit.core.files import digest
from ragaudit.core.folding import fold
from ragaudit.core.retrieval import Retrieval
from ragaudit.core.stored import Record, added

Split = Literal["dev", "heldout"]
Result = Literal["pass", "fail", "undecided", "error", "skip"]
Finite = Annotated[float, Field(allow_inf_nan=False)]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def question_key(question: str, history: Sequence["Turn"] = ()) -> str:
    """The same for two spellings of a question that differ only in case, spacing or Unicode form."""
    return "\n".join([*(_plain(turn.content) for turn in history), _plain(question)])


def id_for(question: str, history: Sequence["Turn"] = ()) -> str:
    """The id of a case or trace that brings none."""
    return f"q-{digest(question_key(question, history))[:10]}"


# Review checks the whole dataset again after each key press.
cluster_of = lru_cache(maxsize=1 << 17)(fold)


class TraceId(NamedTuple):
    """Which answer of a run: the same in a trace and in its score."""

    case_id: str
    repeat: int


class Evidence(Record):
    """A quote, or else a document, a page of one, or a passage's id. A higher `grade` matters more."""

    doc_id: str | None = None
    quote: str = ""
    page: int | None = added(None)
    passage_id: str | None = added(None)
    grade: Finite | None = added(None)


class Turn(Record):
    role: Literal["user", "assistant"]
    content: str


class Expectation(Record):
    """A question and what is known about its right answer. A trace may carry this itself."""

    question: str
    # The earlier turns of its conversation, and the question as one would ask it without them.
    history: list[Turn] = added([])
    conversation_id: str | None = added(None)
    standalone_question: str | None = added(None)
    answerable: bool = True
    expected_answer: str | list[str] | None = None
    evidence: list[Evidence] = Field(default_factory=list)
    dimensions: dict[str, str] = Field(default_factory=dict)

    @property
    def key(self) -> str:
        """What was asked. An answer belongs to the case that has its key."""
        return question_key(self.question, self.history)

    @property
    def cluster(self) -> str:
        """A conversation, or questions that are alike. It stays on one side of every split."""
        if self.conversation_id:
            return f"conversation {self.conversation_id}"
        return cluster_of(self.history[0].content if self.history else self.question)

    @property
    def case_hash(self) -> str:
        """Changes when the question, its history, the expected answer or the evidence does."""
        evidence = [
            (each.doc_id, each.quote, *(more if any(part is not None for part in more) else ()))
            for each in self.evidence
            for more in [(each.page, each.passage_id, each.grade)]
        ]
        history = [(turn.role, turn.content) for turn in self.history]
        return digest([self.question, self.answerable, self.accepted_answers, evidence, *history])[:16]

    @property
    def accepted_answers(self) -> list[str]:
        given = [self.expected_answer] if isinstance(self.expected_answer, str) else self.expected_answer
        return [answer for answer in given or [] if answer.strip()]


class Case(Expectation):
    id: str
    split: Split | None = None
    # The model that wrote the case, if one did.
    written_by: str | None = None

    def asked_alone(self) -> "Case | None":
        """A follow-up as a single question, if it has a wording for that."""
        if not (self.history and self.standalone_question):
            return None
        return self.model_copy(
            update={"question": self.standalone_question, "history": [], "standalone_question": None}
        )


class Passage(Record):
    text: str
    doc_id: str | None = None
    score: Finite | None = None
    page: int | None = None
    id: str | None = added(None)


class Trace(Expectation):
    """One answer. `retrieved` is [] when nothing was retrieved and None when passages are not reported."""

    case_id: str | None = None
    # The id that the log or the spans gave it.
    trace_id: str | None = added(None)
    run_id: str | None = None
    repeat: int = 0
    retrieved: list[Passage] | None = None
    answer: str
    reasoning: str | None = None
    model: str | None = None
    latency_s: Finite | None = None
    first_token_s: Finite | None = added(None)
    tokens: int | None = None
    cost_usd: Finite | None = None
    answered_at: str | None = None
    # What the user thought of the answer, in the log's own words. A signal, and never a label.
    feedback: str | None = added(None)
    error: str | None = None
    # The system listed passages that cannot all have reached its model.
    context_cut: bool = False
    # False when the passages' order is not the search's ranking.
    ranked: bool = True
    # From a retriever, which gives no answer.
    retrieval_only: bool = added(False)
    # A system that keeps a session gave its own answers to the earlier turns, and not the case's.
    session_history: list[Turn] | None = added(None)
    # What it said to `standalone_question`. That only explains a failure, and is in no rate.
    alone: "Trace | None" = added(None)

    @property
    def history_seen(self) -> list[Turn]:
        """The earlier turns as the system had them, which is what judges and people are shown."""
        return self.history if self.session_history is None else self.session_history

    @property
    def id(self) -> TraceId:
        return TraceId(self.case_id or self.case_hash, self.repeat)

    def with_case(self, case: Case) -> Self:
        known = {name: getattr(case, name) for name in Expectation.model_fields}
        if self.alone:
            single = case.asked_alone()
            known["alone"] = self.alone.with_case(single) if single and single.key == self.alone.key else None
        return self.model_copy(update={**known, "case_id": case.id})


class Verdict(Record):
    result: Result
    reason: str
    # exact: a rule that cannot be wrong; rule: word overlap or the user's function; model: an LLM;
    # person: a label that settles an undecided verdict.
    by: Literal["exact", "rule", "model", "person"]
    # How likely a rule thinks a pass, from 0 to 1. It orders and samples answers, and is in no rate.
    leaning: float | None = Field(None, ge=0, le=1, exclude_if=lambda leaning: leaning is None)


class Score(Record):
    """What the evaluators made of one trace: small enough for git, and enough to compare runs."""

    # Version 2 only adds: undecided verdicts, `contents`, `tokens` and `context_cut`.
    upgrades = (dict,)

    case_id: str
    repeat: int = 0
    trace_id: str | None = added(None)
    # Shared by the turns of one conversation. None for a single question.
    conversation: str | None = added(None)
    question: str
    # Changes when the question, expected answer or evidence does, so that only like is paired with like.
    case_hash: str
    answerable: bool = True
    dimensions: dict[str, str] = Field(default_factory=dict)
    verdicts: dict[str, Verdict]
    # By judge, a hash of all that it saw, which is what a label belongs to.
    contents: dict[str, str] = Field(default_factory=dict)
    retrieval: Retrieval | None = None
    refused: bool = False
    # The fixed refusal, a refusal in the system's own words, or an empty answer.
    declined: bool = False
    # Whether every citation marker points to a retrieved passage. None with no marker.
    valid_citations: bool | None = added(None)
    failure: str | None = None
    error: str | None = None
    latency_s: float | None = None
    first_token_s: float | None = added(None)
    tokens: int | None = None
    cost_usd: float | None = None
    # Its passages are left out of retrieval metrics, and of the judges that read them.
    context_cut: bool = False
    # In characters.
    answer_length: int | None = added(None)
    context_length: int | None = added(None)

    @property
    def id(self) -> TraceId:
        return TraceId(self.case_id, self.repeat)

    @property
    def undecided(self) -> bool:
        """Neither a failure nor fine."""
        return not self.failure and any(each.result == "undecided" for each in self.verdicts.values())
