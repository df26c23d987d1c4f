"""How hard to press a server. None of this can change a result."""

from pydantic import Field

from ragaudit.config.parsing import Settings


class CallSettings(Settings):
    # None: start with one call and widen for as long as the server keeps up.
    concurrency: int | None = Field(None, gt=0, le=2048)
    requests_per_minute: float | None = Field(None, gt=0)
    retries: int = Field(5, ge=0, le=100)
    timeout_s: float = Field(600, gt=0)
