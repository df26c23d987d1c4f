"""The method's records: case, evidence, passage, trace, verdict and a trace's score."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from ragaudit.files import Json

Split = Literal["dev", "heldout"]
Result = Literal["pass", "fail", "error", "skip"]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_json(self) -> Json:
        return self.model_dump(mode="json")


class Evidence(Record):
    doc_id: str | None = None
    quote: str


class Expectation(Record):
    """A question and what is known about its right answer. A trace may carry this itself."""

    question: str
    answerable: bool = True
    expected_answer: str | list[str] | None = None
    evidence: list[Evidence] = []
    dimensions: dict[str, str] = {}

    @property
    def accepted_answers(self) -> list[str]:
        given = [self.expected_answer] if isinstance(self.expected_answer, str) else self.expected_answer
        return [answer for answer in given or [] if answer.strip()]


class Case(Expectation):
    id: str
    split: Split | None = None
    # The model that wrote the case, if one did.
    written_by: str | None = None


class Passage(Record):
    text: str
    doc_id: str | None = None
    score: Finite | None = None
    page: int | None = None


class Trace(Expectation):
    """One answer. `retrieved` is [] when nothing was retrieved and None when passages are not reported."""

    case_id: str | None = None
    run_id: str | None = None
    repeat: int = 0
    retrieved: list[Passage] | None = None
    answer: str
    reasoning: str | None = None
    model: str | None = None
    latency_s: Finite | None = None
    tokens: int | None = None
    cost_usd: Finite | None = None
    answered_at: str | None = None
    error: str | None = None
    # The system listed passages that cannot all have reached its model.
    context_cut: bool = False
    # False when the passages' order is not the search's ranking.
    ranked: bool = True

    def with_case(self, case: Case) -> Self:
        known = {name: getattr(case, name) for name in Expectation.model_fields}
        return self.model_copy(update={**known, "case_id": case.id})


class Verdict(Record):
    result: Result
    reason: str
    # exact: a rule that cannot be wrong; rule: word overlap or the user's function; model: an LLM.
    by: Literal["exact", "rule", "model"] = "exact"


class Retrieval(Record):
    """The document-level figures are None unless both the passages and the evidence name documents.

    The reciprocal ranks are None unless the passages are ranked.
    """

    hit: bool
    recall: float
    reciprocal_rank: float | None
    document_hit: bool | None = None
    document_recall: float | None = None
    document_reciprocal_rank: float | None = None


class Score(Record):
    """What the evaluators made of one trace: small enough for git, and enough to compare runs."""

    case_id: str
    repeat: int = 0
    question: str
    # Changes when the question, expected answer or evidence does, so that only like is paired with like.
    case_hash: str
    answerable: bool = True
    dimensions: dict[str, str] = {}
    verdicts: dict[str, Verdict]
    retrieval: Retrieval | None = None
    refused: bool = False
    # The fixed refusal, a refusal in the system's own words, or an empty answer.
    declined: bool = False
    failure: str | None = None
    error: str | None = None
    latency_s: float | None = None
    cost_usd: float | None = None
