"""What ties the turns of a conversation together, so that they stay on one side of every split."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from ragaudit.core.files import digest
from ragaudit.core.records import Expectation, cluster_of

TURN, FIRST, FOLLOW_UP = "turn", "first", "follow_up"

# Conversations that open with one of these have nothing in common for it.
_GREETING = re.compile(
    r"\W*(?:(?:hi|hello|hey|hallo|hola|bonjour|ciao|olá|你好|您好|good (?:morning|afternoon|evening|day))"
    r"(?: there)?\W*)?",
    re.IGNORECASE,
)


def in_conversation(asked: Expectation) -> bool:
    return bool(asked.history or asked.conversation_id)


def clusters_of(asked: Expectation) -> tuple[str, ...]:
    """A single question has one. A turn has its conversation's id, opening question and stand-alone wording.

    Cases that share any of them give each other away. The first names the conversation.
    """
    if not in_conversation(asked):
        return (cluster_of(asked.question),)
    said = [*(turn.content for turn in asked.history if turn.role == "user"), asked.question]
    opening = next((text for text in said if not _GREETING.fullmatch(text)), "")
    names = [
        asked.cluster if asked.conversation_id else "",
        cluster_of(opening),
        cluster_of(asked.standalone_question or ""),
    ]
    return tuple(dict.fromkeys(filter(None, names))) or (asked.cluster,)


def is_among(asked: Expectation, clusters: Collection[str]) -> bool:
    return any(each in clusters for each in clusters_of(asked))


def cluster_hash(cluster: str) -> str:
    return digest(cluster)[:16]


class Conversations:
    """Those among some traces. With no `conversation_id`, a first turn is only known by its follow-ups."""

    def __init__(self, traces: Sequence[Expectation]) -> None:
        turns = list(filter(in_conversation, traces))
        self._names = {clusters_of(each)[0] for each in turns}
        firsts = {(each.conversation_id, each.question) for each in turns if not each.history}
        self._first_turns = Counter(name for name, _ in firsts)

    def of(self, trace: Expectation) -> str | None:
        """As a score names it. None for a single question."""
        return cluster_hash(name) if self._names and (name := clusters_of(trace)[0]) in self._names else None

    def dimensions(self, trace: Expectation) -> dict[str, str]:
        """The trace's own, and which turn it is. A log that keeps no history does not show that."""
        if not self.of(trace) or (not trace.history and self._first_turns[trace.conversation_id] > 1):
            return trace.dimensions
        # A file may number its turns.
        own = trace.dimensions.get(TURN, FIRST)
        kept = {} if own in (FIRST, FOLLOW_UP) else {"turn_as_given": own}
        return trace.dimensions | kept | {TURN: FOLLOW_UP if trace.history else FIRST}
