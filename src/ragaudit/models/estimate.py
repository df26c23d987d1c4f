"""What calls would cost, before any is made."""

from dataclasses import asdict, dataclass

from ragaudit.config.models import Price
from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.models.spend import calls, dollars

# About right for English, and near enough for Chinese, at three bytes a character.
_BYTES_A_TOKEN = 4


@dataclass(kw_only=True)
class CostEstimate:
    model: str
    price: Price | None
    calls: int = 0
    stored: int = 0
    # Verdicts that a rule is certain of, and that need no call.
    certain: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def add(self, prompt_bytes: int, reply_tokens: int) -> None:
        self.calls += 1
        self.input_tokens += prompt_bytes // _BYTES_A_TOKEN
        self.output_tokens += reply_tokens

    @property
    def cost_usd(self) -> float | None:
        if not self.calls:
            return 0
        return self.price.of(self.input_tokens, self.output_tokens) if self.price else None

    def to_json(self) -> Json:
        return {name: value for name, value in asdict(self).items() if name != "price"} | {
            "cost_usd": self.cost_usd
        }

    def __str__(self) -> str:
        stored = f" ({counted(self.stored, 'reply is', 'replies are')} stored already)" if self.stored else ""
        tokens = self.input_tokens + self.output_tokens
        return (
            f"{calls(self.calls)} to {self.model}, about {tokens:,} tokens, {dollars(self.cost_usd)}{stored}"
        )
