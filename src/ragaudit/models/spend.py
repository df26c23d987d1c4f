"""What calls to a model used up."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, ConfigDict, computed_field, field_serializer

from ragaudit.core.errors import counted
from ragaudit.core.files import Json


def calls(count: int) -> str:
    return counted(count, "call")


def dollars(amount: float | None) -> str:
    if amount is None:
        return "cost unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.2g}"


class Spend(BaseModel):
    """`calls` counts retries, `reused` the replies taken from the store. No known price gives no cost."""

    model_config = ConfigDict(defer_build=True)

    calls: int = 0
    reused: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0
    # The version of the model that answered.
    version: str | None = None

    def add(self, input_tokens: int, output_tokens: int, cost_usd: float | None) -> None:
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.cost_usd = None if self.cost_usd is None or cost_usd is None else self.cost_usd + cost_usd

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        total, versions = cls(), set()
        for part in parts:
            total.calls += part.calls
            total.reused += part.reused
            total.add(part.input_tokens, part.output_tokens, part.cost_usd)
            versions.add(part.version)
        total.version = versions.pop() if len(versions) == 1 else None
        return total

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @field_serializer("cost_usd")
    def _rounded(self, cost_usd: float | None) -> float | None:
        return None if cost_usd is None else round(cost_usd, 8)

    def to_json(self) -> Json:
        return self.model_dump()

    def __str__(self) -> str:
        reused = f", {counted(self.reused, 'stored reply', 'stored replies')} reused" if self.reused else ""
        return f"{calls(self.calls)}, {self.tokens:,} tokens, {dollars(self.cost_usd)}{reused}"
