"""The one model client, for judges, drafting and the built-in system."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ragaudit.calls.engine import CallResult, Engine
from ragaudit.calls.faults import Failed, Unreadable
from ragaudit.calls.sharing import REPLIES
from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.secrets import HIDDEN, excerpt
from ragaudit.models.budget import Budget
from ragaudit.models.estimate import CostEstimate
from ragaudit.models.ollama import find_on_ollama
from ragaudit.models.pins import HostedVersion, identity
from ragaudit.models.prices import longest_reply, price_of
from ragaudit.models.replies import split_reasoning, split_structured
from ragaudit.models.request import Reply, Request, StoredReply
from ragaudit.models.spend import Spend, dollars
from ragaudit.models.window import surely_cut
from ragaudit.storage.store import Store

if TYPE_CHECKING:
    from ragaudit.models.exchange import Exchange

__all__ = ["ModelClient", "Reply", "Request"]

T = TypeVar("T")
_log = logging.getLogger(__name__)


class ModelClient:
    def __init__(
        self, settings: ModelSettings, local: Path, budget: Budget, key: str, spend: Spend | None = None
    ) -> None:
        """`key` is where the settings stand in params.yaml. Only the system's latency is of interest."""
        if settings.model is None:
            raise RagauditError(f"No model is named. Set {key}.model in params.yaml.")
        self.settings = settings
        self.spend = spend or Spend()
        self._model = settings.model
        self._budget = budget
        self._key = key
        self._ollama = find_on_ollama(settings, key)
        self.identity = identity(settings, self._ollama, key)
        # More room changes no reply that was whole, so raising either limit asks only for what is missing.
        self.cache_identity = self.identity | {"max_tokens": None, "context_window": None}
        store = Store(local, REPLIES)
        self._version = HostedVersion(store, self.identity, key)
        # The first call shows whether the key works, what the server accepts and what a call costs.
        self._engine = Engine(store, settings, key, timed=key.startswith("system"), first_alone=True)
        self._stem = digest(self.cache_identity | {"version": self._version.generation})
        self._announced = False

    @cached_property
    def _exchange(self) -> "Exchange":
        # Imported here, since a run that makes no call needs no HTTP library.
        from ragaudit.models.exchange import Exchange

        return Exchange(self.settings, self._key, self._ollama, self._budget, self.spend)

    def _key_of(self, request: Request[Any]) -> str:
        history = (turn.to_json() for turn in request.history)
        return digest([self._stem, request.system, request.user, request.schema, request.repeat, *history])

    def _reader(self, requests: dict[str, Request[T]]) -> "_Reader[T]":
        return _Reader(requests, self.settings, self._version)

    def estimate(
        self, batches: Iterable[Iterable[Request[Any]]], counted: set[str] | None = None
    ) -> CostEstimate:
        """What asking would cost, leaving out duplicates and what is stored. `counted` spans estimates."""
        estimate = self._no_cost()
        seen = set() if counted is None else counted
        for batch in batches:
            fresh = {key: request for request in batch if (key := self._key_of(request)) not in seen}
            seen.update(fresh)
            _add_calls(estimate, fresh, self._engine.stored(fresh, self._reader(fresh).usable))
        return estimate

    def _no_cost(self) -> CostEstimate:
        return CostEstimate(model=self._model, price=price_of(self.settings, self._ollama))

    def announce(self, estimate: CostEstimate) -> None:
        """Say what is about to be spent. `ask` does so itself unless this covered its calls."""
        self._announced = True
        self._say(estimate)

    def _say(self, estimate: CostEstimate) -> None:
        cap, cost = self._budget.caps.max_cost_usd, estimate.cost_usd
        over = cap is not None and cost and self._budget.cost_usd + cost > cap
        warning = f". It will stop at the cap of {dollars(cap)}" if over else ""
        if estimate.calls:
            _log.info("Estimate for %s: %s%s.", self._key, estimate, warning)

    def ask(self, requests: Sequence[Request[T]], *, stored_only: bool = False) -> list[Reply[T]]:
        """A reply to each request. What stops them all, such as the cap or a bad key, is raised."""
        keys = [self._key_of(request) for request in requests]
        distinct = dict(zip(keys, requests, strict=True))
        reader = self._reader(distinct)
        outcomes = self._engine.stored(distinct, reader.usable)
        if not stored_only:
            self.spend.reused += len(outcomes)
            if len(outcomes) < len(distinct):
                outcomes |= self._call(distinct, outcomes, reader)
        self.spend.version = self._version.expected
        return [reader.reply(key, outcomes.get(key)) for key in keys]

    def _call(
        self, requests: dict[str, Request[T]], stored: dict[str, CallResult], reader: "_Reader[T]"
    ) -> dict[str, CallResult]:
        if not self._announced:
            self._say(_add_calls(self._no_cost(), requests, stored))
        complaints: dict[str, str] = {}

        async def attempt(key: str) -> Json:
            request = requests[key]
            # At temperature 0 the same prompt would get the same reply.
            reply = await self._exchange.send(replace(request, user=request.user + complaints.get(key, "")))
            self._version.check(reply.model)
            if reply.cut and not request.keep_cut:
                raise Failed(f"The reply was cut off before its end. Raise {self._key}.max_tokens.")
            try:
                reader.read(key, reply)
            except ValueError as error:
                complaints[key] = (
                    f"\n\nYour last reply could not be used: {error}. Reply in the form asked for."
                )
                said = excerpt(reply.text) or "(empty)"
                raise Unreadable(f"The model's reply could not be used: {error}. It was: {said}") from error
            return reply.to_json()

        try:
            return self._engine.run(
                {key: partial(attempt, key) for key in requests if key not in stored},
                self._exchange.route,
                usable=reader.usable,
                note=lambda: dollars(self.spend.cost_usd),
                question=lambda key: requests[key].question,
            )
        finally:
            self._budget.save()


class _Reader(Generic[T]):
    """The replies to some requests, by key. Each is parsed once."""

    def __init__(
        self, requests: dict[str, Request[T]], settings: ModelSettings, version: HostedVersion
    ) -> None:
        self._requests = requests
        self._settings = settings
        self._version = version
        self._read: dict[str, tuple[T, str | None, StoredReply]] = {}

    def read(self, key: str, reply: StoredReply) -> None:
        request = self._requests[key]
        if request.schema:
            text, reasoning = split_structured(reply.text, reply.reasoning, request.schema, request.user)
        else:
            text, reasoning = split_reasoning(reply.text)
            reasoning = reasoning or reply.reasoning
        self._read[key] = request.parse(text), reasoning, reply

    def usable(self, key: str, stored: Json) -> bool:
        """Whether a stored reply is one that we would accept if it came now."""
        if key not in self._read:
            with suppress(ValueError):
                if self._admits(self._requests[key], reply := StoredReply.model_validate(stored)):
                    self.read(key, reply)
        return key in self._read

    def _admits(self, request: Request[T], reply: StoredReply) -> bool:
        tokens_read = (reply.tokens or 0) - reply.fits_in
        if (
            not self._version.admits(reply.model)
            or reply.text.count(HIDDEN) > reply.hidden
            or surely_cut(len(request.text), tokens_read)
        ):
            return False
        limit = self._settings.max_tokens
        if reply.cut:
            return request.keep_cut and reply.fits_in == (limit or longest_reply(self._settings))
        return limit is None or reply.fits_in <= limit

    def reply(self, key: str, outcome: CallResult | None) -> Reply[T]:
        if outcome is None:
            return Reply(error="The run stopped before the model was asked this.", temporary=True)
        if outcome.value is None:
            return Reply(error=outcome.error, temporary=outcome.temporary)
        value, reasoning, stored = self._read[key]
        return Reply(
            value=value,
            reasoning=reasoning,
            model=stored.model,
            latency_s=outcome.latency_s,
            tokens=stored.tokens,
            cost_usd=stored.cost_usd,
            answered_at=outcome.at,
        )


def _add_calls(
    estimate: CostEstimate, requests: dict[str, Request[Any]], stored: dict[str, CallResult]
) -> CostEstimate:
    estimate.stored += len(stored)
    for key, request in requests.items():
        if key not in stored:
            estimate.add(len(request.text.encode()), request.reply_tokens)
    return estimate
