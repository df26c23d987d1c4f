"""What calls to a model used up."""

from dataclasses import asdict, dataclass

from ragaudit.files import Json


def calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "cost unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.2g}"


@dataclass(kw_only=True)
class Spend:
    """`calls` counts retries, `reused` the replies taken from the store. No known price gives no cost."""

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

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def to_json(self) -> Json:
        cost = None if self.cost_usd is None else round(self.cost_usd, 8)
        return {**asdict(self), "tokens": self.tokens, "cost_usd": cost}

    def __str__(self) -> str:
        reused = f", {self.reused:,} stored replies reused" if self.reused else ""
        return f"{calls(self.calls)}, {self.tokens:,} tokens, {dollars(self.cost_usd)}{reused}"
