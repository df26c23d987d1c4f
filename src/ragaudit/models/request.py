"""What a model is asked, and what comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ragaudit.core.files import Json
from ragaudit.core.records import Turn
from ragaudit.core.stored import Record

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, slots=True)
class Request(Generic[T]):
    """`parse` raises ValueError to have the model asked again. Each `repeat` is a call of its own."""

    system: str
    user: str
    parse: Callable[[str], T]
    # The turns that come between `system` and `user`.
    history: Sequence[Turn] = ()
    schema: Json | None = None
    repeat: int = 0
    # For a system under test, an answer that stops at max_tokens is its answer, and no error.
    keep_cut: bool = False
    # The usual length of a reply, for estimates.
    reply_tokens: int = 150
    # The user's question that it is about, so that the reply can be forgotten with it.
    question: str = ""

    @property
    def text(self) -> str:
        """All that the model has to read."""
        return "".join([self.system, *(turn.content for turn in self.history), self.user])


class StoredReply(Record):
    """The model's own words. They are parsed when they are read, so a better parser costs no call."""

    text: str
    reasoning: str | None
    model: str | None
    tokens: int | None
    # It stopped at max_tokens.
    cut: bool
    # The least max_tokens that would give the same reply.
    fits_in: int
    cost_usd: float | None
    # How often `text` rightly holds the mark of a hidden key. Version 0.1.0 hid more than keys.
    hidden: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class Reply(Generic[T]):
    """A value or an error. A reply from the store keeps its original latency, tokens, cost and time."""

    value: T | None = None
    error: str | None = None
    # The error is the server's, such as an outage, and says nothing about the model or the request.
    temporary: bool = False
    reasoning: str | None = None
    model: str | None = None
    latency_s: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    answered_at: str | None = None
