"""What a note or a label belongs to: the content that was read, whichever run it came from."""

from typing import Annotated, Literal

from pydantic import PlainSerializer

from ragaudit.core.conversations import clusters_of
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Expectation, Trace, cluster_of

Side = Literal["dev", "test"]

# Over half, so that 50 labels of a kind usually leave judge-test its 25.
TEST_SHARE = 0.6

_READABLE: Json = {
    **dict.fromkeys(("question", "answerable", "expected_answer", "evidence", "dimensions", "answer"), True),
    **dict.fromkeys(("history", "conversation_id", "standalone_question"), True),
    "retrieved": {"__all__": {"text", "doc_id", "page"}},
}


def blind(trace: Trace) -> Json:
    """What a reader may see of a trace: nothing that names its run or model, and no similarity scores."""
    if trace.session_history is not None:
        trace = trace.model_copy(update={"history": trace.session_history})
    return trace.model_dump(mode="json", include=_READABLE)


def blind_with_id(trace: Trace) -> Json:
    """With the id by which a label or a note leads back to the log."""
    return blind(trace) | trace.model_dump(include={"trace_id"})


# In a record, a trace that is stored blind.
Blind = Annotated[Trace, PlainSerializer(blind_with_id)]


def side_of(asked: str | Expectation) -> Side:
    """Depends on the question or its conversation alone, so it is the same in every clone."""
    cluster = cluster_of(asked) if isinstance(asked, str) else clusters_of(asked)[0]
    return "test" if int(digest(cluster), 16) < TEST_SHARE * 2**256 else "dev"
