"""The `gate` section of params.yaml."""

from typing import Annotated

from pydantic import Field

from ragaudit.config.parsing import Settings

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class MetricLimits(Settings):
    allowed_drop: Share | None = None
    floor: Share | None = None


class UsageLimits(Settings):
    """The most that the system's answers may take."""

    median_latency_s: Amount | None = None
    p95_latency_s: Amount | None = None
    mean_tokens: Amount | None = None
    mean_cost_usd: Amount | None = None


class GateSettings(Settings):
    # `compare` opens with it, and it gets a larger share of the joint test.
    primary_metric: str = "no_failure"
    allowed_drop: Share = 0
    max_error_rate: Share = 0
    # Pass even when nothing can tell whether the application changed since it was evaluated.
    accept_unchecked_version: bool = False
    metrics: dict[str, MetricLimits] = Field(default_factory=dict)
    limits: UsageLimits = UsageLimits()

    def own_allowance(self, metric: str) -> float | None:
        return self.metrics[metric].allowed_drop if metric in self.metrics else None

    @property
    def floors(self) -> dict[str, float]:
        return {metric: own.floor for metric, own in self.metrics.items() if own.floor is not None}
