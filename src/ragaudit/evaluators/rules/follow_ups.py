"""The rules read a question's words, and some of a follow-up's words stand in earlier turns."""

from collections.abc import Iterator

from ragaudit.core.records import Passage, Trace

# In characters. The latest turns are kept.
_MOST_HISTORY = 4000


def with_earlier_words(trace: Trace) -> Iterator[Trace]:
    """The trace as if its question held what the user said before, and then all that was said."""
    turns = trace.history_seen
    for roles in (("user",), ("user", "assistant")) if turns else ():
        earlier = "\n".join(turn.content for turn in turns if turn.role in roles)[-_MOST_HISTORY:]
        yield trace.model_copy(update={"question": f"{trace.question}\n{earlier}"})


def with_history_as_passages(trace: Trace) -> Trace:
    """An answer may rest on what was said before, and nothing shows whether that had support."""
    earlier = [Passage(text=turn.content) for turn in trace.history_seen]
    return trace.model_copy(update={"retrieved": [*(trace.retrieved or ()), *earlier]})
