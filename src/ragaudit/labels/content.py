"""What a note or a label belongs to: the content that was read, whichever run it came from."""

from typing import Annotated, Literal

from pydantic import PlainSerializer

from ragaudit.core.files import Json, digest
from ragaudit.core.records import Trace, cluster_of

Side = Literal["dev", "test"]

# Over half, so that 50 labels of a kind usually leave judge-test its 25.
TEST_SHARE = 0.6

_READABLE: Json = {
    **dict.fromkeys(("question", "answerable", "expected_answer", "evidence", "dimensions", "answer"), True),
    "retrieved": {"__all__": {"text", "doc_id", "page"}},
}


def blind(trace: Trace) -> Json:
    """What a reader may see of a trace: nothing that names its run or model, and no similarity scores."""
    return trace.model_dump(mode="json", include=_READABLE)


# In a record, a trace that is stored blind.
Blind = Annotated[Trace, PlainSerializer(blind)]


def side_of(question: str) -> Side:
    """Depends on the question alone, so it is the same in every clone and whatever else is labelled."""
    return "test" if int(digest(cluster_of(question)), 16) < TEST_SHARE * 2**256 else "dev"
