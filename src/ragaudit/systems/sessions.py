"""Sessions of a system that remembers what was said. The turns of a conversation share one."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field

from ragaudit.core.files import Json
from ragaudit.systems.system import Question

# In a follow-up's stored reply: the replies to the turns before it in its session.
EARLIER = "earlier"


def new_session() -> str:
    return str(uuid.uuid4())


@dataclass(frozen=True)
class Session:
    id: str = field(default_factory=new_session)
    asked: tuple[str, ...] = ()
    replies: tuple[Json, ...] = ()

    def leads_to(self, turns: tuple[str, ...]) -> bool:
        """Whether it has had nothing but the start of these."""
        return turns[: len(self.asked)] == self.asked

    def after(self, question: str, reply: Json) -> "Session":
        return Session(self.id, (*self.asked, question), (*self.replies, reply))


def opening(question: Question) -> tuple[int, str]:
    """The same for all the questions that can share a session."""
    return question.repeat, (*question.asked_before, question.text)[0]


def in_playing_order(questions: Iterable[Question]) -> list[Question]:
    """Each turn right after the one before it, and conversations in the order in which they came."""
    conversations: dict[tuple[int, str], list[Question]] = {}
    for question in questions:
        conversations.setdefault(opening(question), []).append(question)
    return [
        turn
        for turns in conversations.values()
        for turn in sorted(turns, key=lambda each: (*each.asked_before, each.text))
    ]
