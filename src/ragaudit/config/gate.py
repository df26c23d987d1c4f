"""The `gate` section of params.yaml."""

from typing import Annotated

from pydantic import Field

from ragaudit.config.parsing import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class MetricLimits(Settings):
    allowed_drop: Share | None = None
    floor: Share | None = None


class GateSettings(Settings):
    allowed_drop: Share = 0
    max_error_rate: Share = 0
    # Pass even when nothing can tell whether the application changed since it was evaluated.
    accept_unchecked_version: bool = False
    metrics: dict[str, MetricLimits] = Field(default_factory=dict)

    def allowed(self, metric: str) -> float:
        own = self.metrics.get(metric, MetricLimits()).allowed_drop
        return self.allowed_drop if own is None else own

    def floor(self, metric: str) -> float | None:
        return self.metrics.get(metric, MetricLimits()).floor
