"""One request to a model, by any route: paid from the budget, and checked for being cut short."""

import asyncio
import re
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any, NoReturn, Protocol

from ragaudit.calls.faults import Adapted, Busy, Failed, Retry, Unreachable, Unreadable, fault_of
from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.secrets import HIDDEN, environment_keys, excerpt, given_keys, redact, secrets
from ragaudit.models.anthropic import Anthropic
from ragaudit.models.body import Body
from ragaudit.models.budget import Budget
from ragaudit.models.completions import Completion, read_completion, real_status
from ragaudit.models.direct import Response, openai_compatible
from ragaudit.models.meter import Meter
from ragaudit.models.ollama import OllamaModel
from ragaudit.models.prices import longest_reply
from ragaudit.models.providers import endpoint_of, from_environment
from ragaudit.models.request import Request, StoredReply
from ragaudit.models.spend import Spend
from ragaudit.models.window import perhaps_cut, surely_cut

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
# Gemini answers 400 to a bad key.
_BAD_KEY = re.compile(r"api.key.(not.valid|invalid|expired)|valid api key", re.I)
# OpenAI answers 400, not with a cut reply, when reasoning uses up the limit. It may bill those tokens.
_OUT_OF_TOKENS = b"model output limit was reached"
_BROKE_OFF = ("error", "network_error", "malformed_response", "malformed_model_output")
_PADDING = "\n\nPlease reply now, in the form asked for above."


class Route(AbstractAsyncContextManager[None], Protocol):
    async def post(self, body: Json) -> Response:
        """Send a body in OpenAI's format."""


class Exchange:
    def __init__(
        self, settings: ModelSettings, key: str, ollama: OllamaModel | None, budget: Budget, spend: Spend
    ) -> None:
        self._settings = settings
        self._key = key
        self._ollama = ollama
        self._live_window: int | None = None
        endpoint = endpoint_of(settings)
        if ollama and endpoint.direct:
            endpoint = replace(endpoint, name=ollama.name, address=f"{ollama.server}/v1")
        self._endpoint = endpoint
        api_key = endpoint.api_key()
        if settings.api_key_env and not api_key:
            raise RagauditError(
                f"{key}.api_key_env names {settings.api_key_env}, which is not set. "
                "Export the key under that name."
            )
        self._meter = Meter(settings, key, ollama, endpoint.on_this_machine, budget, spend)
        self._body = Body(settings, key, endpoint)
        self._sent_keys = given_keys(api_key)
        self.route: Route
        if not endpoint.direct:
            from ragaudit.models.via_litellm import ViaLitellm

            self.route = ViaLitellm(endpoint, settings)
            # litellm finds its own key.
            self._sent_keys = given_keys(api_key, *environment_keys())
            if ollama:
                window = {"num_ctx": settings.context_window} if settings.context_window else {}
                self._body.fields = window | {"extra_body": {"truncate": False}} | self._body.fields
        elif endpoint.provider == "anthropic":
            self.route = Anthropic(endpoint, settings)
        else:
            self.route = openai_compatible(endpoint, settings)

    async def send(self, request: Request[Any]) -> StoredReply:
        size = len(request.text.encode())
        completion, cost_usd = await self._post(self._body.asking(request), size)
        if await self._was_cut(completion, size, request):
            known = self._live_window or self._settings.context_window
            window = f" of {known:,} tokens" if known else ""
            raise Failed(
                f"The prompt does not fit the model's context window{window}, so only "
                f"{completion.input_tokens:,} tokens of it were read. {self._window_advice()}"
            )
        if completion.finish_reason == "content_filter":
            raise Failed("The provider's content filter withheld the reply.")
        if completion.finish_reason in _BROKE_OFF:
            raise Unreadable("The provider reported an error in the middle of the reply.")
        text = redact(completion.text, self._sent_keys)
        # Where free text is asked for, a refusal is the model's answer.
        if completion.refused and request.schema:
            raise Failed(f"The model refused: {excerpt(text)}")
        longest = self._settings.max_tokens or longest_reply(self._settings)
        cut = completion.finish_reason == "length"
        return StoredReply(
            text=text,
            reasoning=completion.reasoning and redact(completion.reasoning, self._sent_keys),
            model=completion.model,
            tokens=completion.input_tokens + completion.output_tokens or None,
            cut=cut,
            fits_in=longest if cut else min(completion.output_tokens or longest, longest),
            cost_usd=cost_usd,
            hidden=text.count(HIDDEN),
        )

    async def _post(self, body: Json, size: int) -> tuple[Completion, float | None]:
        with self._meter.call(size) as call:
            try:
                response = await self.route.post(body)
            except Unreachable:
                call.charge = 0
                raise
            status = real_status(response.status, response.body)
            if not 200 <= status < 300:
                if _OUT_OF_TOKENS not in response.body:
                    call.charge = 0
                self._raise_for(response._replace(status=status), body)
            completion = read_completion(response.body)
            return completion, self._meter.read(call, completion)

    def _raise_for(self, response: Response, body: Json) -> NoReturn:
        status, key = response.status, self._key
        said = redact(response.body.decode(errors="replace"), secrets(*self._sent_keys))
        # OpenRouter's moderation answers 403, which otherwise means the key.
        status = 400 if status == 403 and "input was flagged" in said else status
        where = f"{key}.model '{self._settings.model}'"
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
            raise RagauditError(f"{where} answered {status}: {excerpt(said)}\n{self._key_advice()}")
        fault = fault_of(status, response.retry_after, said, where)
        if isinstance(fault, RagauditError):
            raise fault
        if _OUT_OF_CREDIT.search(said):
            raise RagauditError(
                f"{fault}\nAdd credit or raise the spending limit, and run it again. "
                "Replies so far are stored."
            )
        if _OVER_THE_RATE_LIMIT.search(said):
            raise Failed(f"{fault} Lower {key}.max_tokens, or ask the provider for a higher rate limit.")
        if _OUT_OF_TOKENS in response.body:
            raise Failed(f"{fault} Raise {key}.max_tokens.")
        if isinstance(fault, Busy):
            raise fault
        if status == 413 or _TOO_LONG.search(said):
            raise Failed(f"{fault} {self._window_advice()}")
        if _THIS_TEXT_ONLY.search(said):
            raise fault
        if self._body.adapt(body, said, str(fault)):
            raise Adapted
        if isinstance(fault, Retry):
            raise fault
        raise RagauditError(
            f"{fault}\nCheck the model's name and its settings, which go under {key} in params.yaml. "
            "One that is set to null, such as `max_tokens: null`, is left out of the request."
        )

    def _key_advice(self) -> str:
        variables = self._endpoint.key_variables
        flag = " (or --api-key-env)" if self._key == "judge" else ""
        setting = f"{self._key}.api_key_env{flag}"
        if sent := next(filter(from_environment, variables), None):
            return f"Check the key in {sent} and what it may use, or name another variable in {setting}."
        if self._endpoint.foreign:
            return (
                "No key was sent, since a provider's key goes only to that provider. Put this server's key "
                f"in an environment variable, and name the variable in {setting}."
            )
        usual = " or ".join(variables) or "the provider's usual variable"
        return f"Export a valid key as {usual}, or name another variable in {setting}."

    def _window_advice(self) -> str:
        if not self._ollama:
            return f"Use a model with a larger context window, or lower {self._key}.max_tokens."
        if self._settings.base_url:
            return "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
        return f"Raise {self._key}.context_window."

    async def _was_cut(self, reply: Completion, size: int, request: Request[Any]) -> bool:
        if self._ollama and not self._live_window:
            self._live_window = await asyncio.to_thread(self._ollama.live_window)
        read, window = reply.input_tokens, self._live_window or self._settings.context_window
        # Only Ollama's window is known for a fact. A count beyond a declared one shows that there was room.
        if window and read + reply.output_tokens > window and (self._live_window or read <= window):
            return True
        if surely_cut(size, read):
            return True
        if not perhaps_cut(size, read, self._live_window if self._ollama else window, bool(self._ollama)):
            return False
        # A longer prompt is counted higher, unless both are cut to the same length.
        longer = self._body.asking(replace(request, user=request.user + _PADDING))
        longer |= {name: 16 for name in ("max_tokens", "max_completion_tokens") if name in longer}
        second, _ = await self._post(longer, size + len(_PADDING))
        return second.input_tokens <= read
