"""One request to a model, by either route: paid from the budget, and checked for being cut short."""

import asyncio
import logging
import re
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ragaudit.calls.faults import Adapted, Busy, Failed, NoRoom, Retry, Unreachable, Unreadable, check_status
from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.secrets import redact, secrets
from ragaudit.models.budget import Budget
from ragaudit.models.headers import from_environment
from ragaudit.models.ollama import OllamaModel
from ragaudit.models.prices import longest_reply, price_of
from ragaudit.models.replies import Completion, read_completion, real_status
from ragaudit.models.spend import Spend

_log = logging.getLogger(__name__)

_ABOUT_THE_SCHEMA = re.compile(
    r"(response|output).?format|output.config|json.?schema|structured.output|json.mode|grammar", re.I
)
_NO_TEMPERATURE = re.compile(
    r"(unsupported (value|parameter)|not support)\W+temperature|temperature\W+is (deprecated|not supported)",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.?(length|window|size|limit)|too (long|many tokens)|exceeds? the max"
    r"|input (length|tokens exceed)",
    re.I,
)
_THIS_TEXT_ONLY = re.compile(
    r"content.?(filter|policy|management)|flagged|invalid.prompt|json_validate_failed", re.I
)
# A 429 that no wait can fix: this request alone is more than a minute's allowance.
_OVER_THE_RATE_LIMIT = re.compile(r"request too large for", re.I)
_OUT_OF_CREDIT = re.compile(
    r"insufficient.quota|credit.balance|billing_not_active|spend_limit|usage_limit_exceeded|API usage limits",
    re.I,
)
# OpenAI answers 400, not with a cut reply, when reasoning uses up the limit. It may bill those tokens.
_OUT_OF_TOKENS = b"model output limit was reached"
_BROKE_OFF = ("error", "network_error", "malformed_response", "malformed_model_output")
# The chat template and the schema are billed as input too.
_OVERHEAD_TOKENS = 500
# Real text stays well below this, in any language.
_MOST_BYTES_A_TOKEN = 6


class Route(AbstractAsyncContextManager[None], Protocol):
    async def post(self, body: Json) -> tuple[int, str | None, bytes]:
        """Send a body in OpenAI's format. Gives the status, Retry-After and the reply."""


def _api_key(settings: ModelSettings, key: str, direct: bool) -> str | None:
    name = settings.api_key_env or ("OPENAI_API_KEY" if direct else None)
    api_key = from_environment(name) if name else None
    if settings.api_key_env and not api_key:
        raise RagauditError(
            f"{key}.api_key_env names {name}, which is not set. Export the key under that name."
        )
    return api_key


class Exchange:
    def __init__(
        self, settings: ModelSettings, key: str, ollama: OllamaModel | None, budget: Budget, spend: Spend
    ) -> None:
        self._settings = settings
        self._key = key
        self._ollama = ollama
        self._budget = budget
        self._spend = spend
        self._price = price_of(settings)
        self._longest_reply = longest_reply(settings)
        self._takes_schema = True
        # Some providers bill hidden reasoning beyond max_tokens.
        self._overrun = 0.0
        self._live_window: int | None = None
        # Imported here, since a run that makes no call needs no HTTP library.
        from ragaudit.models.anthropic import Anthropic, is_plain_anthropic
        from ragaudit.models.direct import Direct
        from ragaudit.models.openai import OpenAI, is_plain_openai

        direct = bool(settings.base_url) or is_plain_openai(settings)
        api_key = _api_key(settings, key, direct)
        self._secrets = secrets(api_key)
        body: Json = {
            "model": settings.model,
            "temperature": settings.temperature,
            # OpenAI and Azure reject a request that has both.
            "max_tokens": None if settings.params.get("max_completion_tokens") else settings.max_tokens,
        }
        self.route: Route
        if settings.base_url:
            self.route = Direct(f"{ollama.server}/v1" if ollama else settings.base_url, api_key)
            body["model"] = ollama.name if ollama else settings.model
        elif direct:
            self.route = OpenAI(settings, key, api_key)
        elif is_plain_anthropic(settings):
            self.route = Anthropic(settings)
        else:
            from ragaudit.models.providers import Providers

            self.route = Providers(api_key, settings.timeout_s)
            if ollama:
                body |= {"num_ctx": settings.context_window, "extra_body": {"truncate": False}}
        self._body = {name: value for name, value in (body | settings.params).items() if value is not None}

    async def send(self, system: str, user: str, schema: Json | None) -> Json:
        """The reply as it is stored. `fits_in` is the least max_tokens that would give the same reply."""
        turns = (("system", system), ("user", user))
        body: Json = {
            **self._body,
            "messages": [{"role": role, "content": text} for role, text in turns if text],
        }
        if schema and self._takes_schema:
            shape = {"name": "reply", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        size = len(system.encode()) + len(user.encode())
        overrun = self._overrun
        # No tokenizer makes more than a token of a byte.
        most = self._price.of(size + _OVERHEAD_TOKENS, self._longest_reply) + overrun if self._price else 0
        if not self._budget.reserve(most):
            raise NoRoom
        self._spend.calls += 1
        # A call that was lost on the way back may have been billed in full.
        charge = most
        try:
            status, retry_after, content = await self.route.post(body)
            status = real_status(status, content)
            if not 200 <= status < 300:
                charge = most if _OUT_OF_TOKENS in content else 0
                self._refuse(status, retry_after, content, body)
            completion = read_completion(content)
            tokens, cost = self._account(completion)
            if cost is not None:
                charge = cost
                self._overrun = max(self._overrun, overrun + cost - most)
            elif self._price:
                written = len((completion.text + (completion.reasoning or "")).encode())
                charge = min(most, self._price.of(size, written))
        except Unreachable:
            charge = 0
            raise
        finally:
            self._budget.settle(most, charge)
        await self._check_whole(completion, size)
        reasoning = completion.reasoning and redact(completion.reasoning, self._secrets)
        longest = self._settings.max_tokens or self._longest_reply
        cut = completion.finish_reason == "length"
        text = redact(completion.text, self._secrets)
        return {
            "text": text,
            "reasoning": reasoning,
            "model": completion.model,
            "tokens": tokens,
            "cut": cut,
            "fits_in": longest if cut else min(completion.output_tokens or longest, longest),
            "cost_usd": cost,
        }

    def _account(self, completion: Completion) -> tuple[int | None, float | None]:
        read, written = completion.input_tokens, completion.output_tokens
        cost = self._price.of(read, written, completion.cached_tokens) if self._price and read else None
        self._spend.add(read, written, cost)
        return read + written or None, cost

    def _refuse(self, status: int, retry_after: str | None, content: bytes, body: Json) -> None:
        said = redact(content.decode(errors="replace"), self._secrets)
        # OpenRouter's moderation answers 403, which otherwise means the key.
        status = 400 if status == 403 and "input was flagged" in said else status
        try:
            check_status(status, retry_after, said, f"{self._key}.model '{self._settings.model}'")
        except (Failed, Retry) as fault:
            if _OUT_OF_CREDIT.search(said):
                raise RagauditError(
                    f"{fault}\nAdd credit or raise the spending limit, and run it again. "
                    "Replies so far are stored."
                ) from fault
            if _OVER_THE_RATE_LIMIT.search(said):
                advice = f"Lower {self._key}.max_tokens, or ask the provider for a higher rate limit."
                raise Failed(f"{fault} {advice}") from fault
            if _OUT_OF_TOKENS in content:
                raise Failed(f"{fault} Raise {self._key}.max_tokens.") from fault
            if isinstance(fault, Busy):
                raise
            if status == 413 or _TOO_LONG.search(said):
                raise Failed(f"{fault} {self._window_advice()}") from fault
            if _THIS_TEXT_ONLY.search(said):
                raise
            if self._adapt(said, body):
                raise Adapted from fault
            if isinstance(fault, Retry):
                raise
            raise RagauditError(
                f"{fault}\nMend that under {self._key} in params.yaml. "
                "A parameter that is set to null, such as `temperature: null`, is left out."
            ) from fault

    def _adapt(self, said: str, body: Json) -> bool:
        """From now on do without what the server turned down, unless that goes against the settings."""
        if "response_format" in body and _ABOUT_THE_SCHEMA.search(said):
            self._takes_schema = False
            return True
        if "max_tokens" in body and "use 'max_completion_tokens'" in said.lower():
            self._body["max_completion_tokens"] = body["max_tokens"]
            self._body.pop("max_tokens", None)
            return True
        # A system's manifest records its temperature, which must be the one that it had.
        wanted = "temperature" in self._settings.model_fields_set or self._key.startswith("system")
        if "temperature" in body and _NO_TEMPERATURE.search(said) and not wanted:
            if self._body.pop("temperature", None) is not None:
                _log.info("%s takes no temperature, so none is sent.", self._settings.model)
            return True
        return False

    def _window_advice(self) -> str:
        if not self._ollama:
            return f"Use a model with a larger context window, or lower {self._key}.max_tokens."
        if self._settings.base_url:
            return "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
        return f"Raise {self._key}.context_window."

    async def _check_whole(self, completion: Completion, size: int) -> None:
        """Some servers drop what does not fit of a prompt, and answer as if nothing had happened."""
        if self._ollama and not self._live_window:
            self._live_window = await asyncio.to_thread(self._ollama.live_window)
        read, written = completion.input_tokens, completion.output_tokens
        window = self._live_window or self._settings.context_window
        # Only Ollama's window is known for a fact. A count beyond a declared one shows that there was room.
        overflows = window and read + written > window and (self._live_window or read <= window)
        # An Ollama that unloads the model at once no longer says what its window was.
        suspect = size > read * _MOST_BYTES_A_TOKEN or (self._ollama and not self._live_window)
        stops_at_a_window = suspect and read > 500 and (read + 1) % 512 < 2
        if overflows or stops_at_a_window:
            raise Failed(
                f"The prompt does not fit the model's context window of {window or read:,} tokens, "
                f"so a part of it went unread. {self._window_advice()}"
            )
        if completion.finish_reason == "content_filter":
            raise Failed("The provider's content filter withheld the reply.")
        if completion.finish_reason in _BROKE_OFF:
            raise Unreadable("The provider reported an error in the middle of the reply.")
