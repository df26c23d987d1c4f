"""How to reach a model."""

from ragaudit.settings import Settings


class ModelSettings(Settings):
    model: str | None = None
    base_url: str | None = None
    temperature: float | None = 0
    context_window: int | None = None
