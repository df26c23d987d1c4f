"""The ways in which one call goes wrong. A RagauditError instead stops every call."""

import re
import time

from ragaudit.core.errors import RagauditError
from ragaudit.core.secrets import excerpt


class Failed(Exception):
    """This call cannot succeed. It ends as an error, and the others go on."""


class Unreadable(Exception):
    """The server answered, but uselessly. Ask again at once."""


class Adapted(Exception):
    """The server turned down a part of the request, which is now left out. Ask again, as the same try."""


class Unfinished(Exception):
    """One step of a call that has several went through. The next is paced and timed by itself."""


class Retry(Exception):
    """A temporary fault. Wait, make fewer calls at once, and try again."""

    def __init__(self, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class Busy(Retry):
    """A temporary fault that is the server's load, and nothing to do with this call."""


class Unreachable(Busy):
    """No connection. Before any call has got through, that means a wrong address."""


class NoRoom(Exception):
    """Nothing was sent. Try again when a call in flight has ended."""


def _seconds(retry_after: str | None) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    if retry_after is None:
        return None
    if re.fullmatch(r"\d+(\.\d+)?", retry_after.strip()):
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(0, mktime_tz(date) - time.time()) if date else None


def fault_of(status: int, retry_after: str | None, body: str, where: str) -> Retry | Failed | RagauditError:
    """What an HTTP error calls for. `where` names the server."""
    message = f"{where} answered {status}: {excerpt(body)}"
    if status in (429, 503, 529):
        return Busy(message, _seconds(retry_after))
    # OpenAI's own client retries a 409, and Bedrock answers 424 when the model itself failed.
    if status in (408, 409, 424) or (status >= 500 and status != 501):
        return Retry(message, _seconds(retry_after))
    if status in (400, 413, 422):
        return Failed(message)
    if status in (401, 402, 403):
        return RagauditError(f"{message}\nCheck the key and what it may use.")
    return RagauditError(f"{message}\nCheck the address and the name.")


def check_status(status: int, retry_after: str | None, body: str, where: str) -> None:
    if not 200 <= status < 300:
        raise fault_of(status, retry_after, body, where)
