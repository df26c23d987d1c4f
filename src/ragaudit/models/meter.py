"""What one model's calls cost: at most, before each is sent, and in fact, once it is answered."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ragaudit.calls.faults import NoRoom
from ragaudit.config.models import ModelSettings
from ragaudit.models.budget import Budget, CapReached
from ragaudit.models.completions import Completion
from ragaudit.models.ollama import OllamaModel
from ragaudit.models.prices import longest_reply, price_of
from ragaudit.models.spend import Spend, dollars
from ragaudit.models.window import OVERHEAD_TOKENS


@dataclass(slots=True)
class MeteredCall:
    prompt_bytes: int
    charge: float


class Meter:
    def __init__(
        self,
        settings: ModelSettings,
        key: str,
        ollama: OllamaModel | None,
        on_this_machine: bool,
        budget: Budget,
        spend: Spend,
    ) -> None:
        self._name, self._key = settings.model, key
        self._on_this_machine = on_this_machine
        self._budget, self._spend = budget, spend
        self._price = price_of(settings, ollama)
        self._longest_reply = longest_reply(settings)
        self._answered = False
        # Of the calls that the price does not account for: the dearest, and the dearest for its length.
        self._dearest: float | None = None
        self._per_byte_sent = self._per_token_written = 0.0
        self._longest_prompt = 1

    def _by_price(self, prompt_bytes: int) -> float:
        # No tokenizer makes more than a token of a byte.
        return self._price.of(prompt_bytes + OVERHEAD_TOKENS, self._longest_reply) if self._price else 0

    @contextmanager
    def call(self, prompt_bytes: int) -> Iterator[MeteredCall]:
        """Reserve the call's cost, and afterwards pay its `charge`."""
        if self._price is None and self._dearest is None:
            self._check_unknown_cost()
        times_as_long = max(1, prompt_bytes // self._longest_prompt)
        expected = max(self._by_price(prompt_bytes), (self._dearest or 0) * times_as_long)
        # However a cost divides between prompt and reply, it grows no faster than the faster of the two.
        most = max(
            expected, self._per_byte_sent * prompt_bytes, self._per_token_written * self._longest_reply
        )
        if not self._budget.reserve(most, expected):
            raise NoRoom
        self._spend.calls += 1
        # A call that was lost on the way back may have been billed in full.
        call = MeteredCall(prompt_bytes, expected)
        try:
            yield call
        finally:
            self._budget.settle(most, call.charge)

    def read(self, call: MeteredCall, reply: Completion) -> float | None:
        """What the reply cost, if that is known: as it reports, or else by the price."""
        self._answered = True
        self._longest_prompt = max(self._longest_prompt, call.prompt_bytes)
        cost = reply.cost_usd
        written_bytes = len((reply.text + (reply.reasoning or "")).encode())
        if cost is None and self._price:
            if reply.input_tokens or not self._by_price(0):
                cost = self._price.of(reply.input_tokens, reply.output_tokens, reply.cached_tokens)
            else:
                call.charge = min(call.charge, self._price.of(call.prompt_bytes, written_bytes))
        if cost is not None:
            call.charge = cost
            by_price = self._price.of(reply.input_tokens, reply.output_tokens) if self._price else None
            # Some providers also bill hidden reasoning beyond max_tokens.
            if by_price is None or cost > self._by_price(call.prompt_bytes):
                self._dearest = max(self._dearest or 0, cost)
            if by_price is None or cost > by_price * 1.001:
                written = reply.output_tokens or written_bytes // 4 + 1
                self._per_byte_sent = max(self._per_byte_sent, cost / (call.prompt_bytes or 1))
                self._per_token_written = max(self._per_token_written, cost / written)
        self._spend.add(reply.input_tokens, reply.output_tokens, cost)
        return cost

    def _check_unknown_cost(self) -> None:
        """One call may show that replies report their cost. No more are made blind against a cap."""
        caps = self._budget.caps
        cap, is_users = caps.max_cost_usd, "max_cost_usd" in caps.model_fields_set
        if cap is None or caps.max_calls is not None or (self._on_this_machine and not is_users):
            return
        if not self._answered and self._budget.cost_usd < cap:
            return
        if_free = (
            "If it is free, remove max_cost_usd from judge in params.yaml, or from the command. "
            "Otherwise give"
            if self._on_this_machine
            else "Give"
        )
        silent = " and its replies report no cost" if self._answered else ""
        raise CapReached(
            f"{self._key}.model '{self._name}' has no known price{silent}, so the cost cap of {dollars(cap)} "
            f"cannot be kept. {if_free} it a price under {self._key} in params.yaml, in dollars for a "
            "million tokens, as in `price: {input: 0.15, output: 0.6}`; or limit the calls with "
            "judge.max_calls (or --max-calls)."
        )
