"""What went to a system and came back. Reading it needs no HTTP library."""

from ragaudit.core.files import Json
from ragaudit.core.stored import Record


class RequestAndReply(Record):
    """A request and its reply, without keys. The call of a Python function has no status."""

    request: Json
    status: int | None = None
    reply: str | Json
