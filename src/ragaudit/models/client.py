"""The one model client, for judges, drafting and the built-in system."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from ragaudit.calls.engine import Engine, Outcome
from ragaudit.calls.faults import Failed, Unreadable
from ragaudit.calls.sharing import REPLIES
from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.secrets import excerpt
from ragaudit.models.budget import Budget
from ragaudit.models.estimate import CostEstimate
from ragaudit.models.exchange import Exchange
from ragaudit.models.ollama import find_on_ollama
from ragaudit.models.pins import HostedVersion, identity
from ragaudit.models.prices import longest_reply, price_of
from ragaudit.models.request import Reply, Request
from ragaudit.models.spend import Spend, dollars
from ragaudit.storage.store import Store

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
        self._engine = Engine(store, settings, key, timed=key.startswith("system"))
        self._stem = digest(self.cache_identity | {"version": self._version.generation})
        self._announced = False

    @cached_property
    def _exchange(self) -> Exchange:
        return Exchange(self.settings, self._key, self._ollama, self._budget, self.spend)

    def _key_of(self, request: Request[Any]) -> str:
        return digest([self._stem, request.system, request.user, request.schema, request.repeat])

    def _look_up(self, requests: dict[str, Request[Any]]) -> dict[str, Outcome]:
        return self._engine.stored(requests, partial(self._usable, requests))

    def _usable(self, requests: dict[str, Request[Any]], key: str, reply: Json) -> bool:
        """The store holds the model's words, so a better parser costs no call. Stricter limits are obeyed."""
        if not self._version.admits(reply["model"]):
            return False
        try:
            requests[key].parse(reply["text"])
        except ValueError:
            return False
        limit = self.settings.max_tokens
        if reply.get("cut"):
            return requests[key].keep_cut and reply["fits_in"] == (limit or longest_reply(self.settings))
        return limit is None or reply["fits_in"] <= limit

    def estimate(
        self, batches: Iterable[Iterable[Request[Any]]], counted: set[str] | None = None
    ) -> CostEstimate:
        """What asking would cost, leaving out duplicates and what is stored. `counted` spans estimates."""
        estimate = CostEstimate(model=self._model, price=price_of(self.settings))
        seen = set() if counted is None else counted
        for batch in batches:
            fresh = {key: request for request in batch if (key := self._key_of(request)) not in seen}
            seen.update(fresh)
            _tally(estimate, fresh, self._look_up(fresh))
        return estimate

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
        outcomes = self._look_up(distinct)
        if not stored_only:
            self.spend.reused += len(outcomes)
            if len(outcomes) < len(distinct):
                outcomes |= self._call(distinct, outcomes)
        self.spend.version = self._version.expected
        return [_reply(request, outcomes.get(key)) for key, request in zip(keys, requests, strict=True)]

    def _call(self, requests: dict[str, Request[T]], stored: dict[str, Outcome]) -> dict[str, Outcome]:
        if not self._announced:
            self._say(
                _tally(CostEstimate(model=self._model, price=price_of(self.settings)), requests, stored)
            )
        complaints: dict[str, str] = {}

        async def attempt(key: str) -> Json:
            request = requests[key]
            # At temperature 0 the same prompt would get the same reply.
            reply = await self._exchange.send(
                request.system, request.user + complaints.get(key, ""), request.schema
            )
            self._version.check(reply["model"])
            if reply["cut"] and not request.keep_cut:
                raise Failed(f"The reply was cut off before its end. Raise {self._key}.max_tokens.")
            try:
                request.parse(reply["text"])
            except ValueError as error:
                complaints[key] = (
                    f"\n\nYour last reply could not be used: {error}. Reply in the form asked for."
                )
                raise Unreadable(_unusable(error, reply["text"])) from error
            return reply

        try:
            return self._engine.run(
                {key: partial(attempt, key) for key in requests if key not in stored},
                self._exchange.route,
                usable=partial(self._usable, requests),
                note=lambda: dollars(self.spend.cost_usd),
            )
        finally:
            self._budget.save()


def _tally(
    estimate: CostEstimate, requests: dict[str, Request[Any]], stored: dict[str, Outcome]
) -> CostEstimate:
    estimate.stored += len(stored)
    for key, request in requests.items():
        if key not in stored:
            estimate.add(len(request.system.encode()) + len(request.user.encode()), request.reply_tokens)
    return estimate


def _unusable(error: ValueError, text: str) -> str:
    return f"The model's reply could not be used: {error}. It was: {excerpt(text) or '(empty)'}"


def _reply(request: Request[T], outcome: Outcome | None) -> Reply[T]:
    if outcome is None or outcome.value is None:
        return Reply(error=outcome.error if outcome else "The run stopped before the model was asked this.")
    reply = outcome.value
    try:
        value = request.parse(reply["text"])
    except ValueError as error:
        return Reply(error=_unusable(error, reply["text"]))
    return Reply(
        value=value,
        reasoning=reply["reasoning"],
        model=reply["model"],
        latency_s=outcome.latency_s,
        tokens=reply["tokens"],
        cost_usd=reply["cost_usd"],
        answered_at=outcome.at,
    )
