"""The `judge` section of params.yaml."""

from ragaudit.models.settings import ModelSettings


class JudgeSettings(ModelSettings):
    max_cost_usd: float | None = 5
