"""The body of a request, in OpenAI's format. It learns to do without what a server turns down."""

import logging
import re
from typing import Any

from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.models.prices import listing_of
from ragaudit.models.providers import Endpoint
from ragaudit.models.request import Request

_log = logging.getLogger(__name__)

_REJECTED = (
    r"\b(un)?support|\b(dis)?allow|invalid|deprecated|not (enabled|permitted|accepted)|\bmust\b|\bonly\b"
)
_NO_TEMPERATURE = re.compile(
    rf"temperature[^.{{}}]{{0,60}}({_REJECTED}|should be)"
    rf"|({_REJECTED}|unknown|unrecogni)[^.{{}}]{{0,60}}temperature",
    re.I,
)
_SYSTEM = r"(system.{0,3}(role|message|prompt|instruction)|developer instruction|role.{0,40}system)"
_NO_SYSTEM_ROLE = re.compile(
    rf"{_SYSTEM}.{{0,60}}({_REJECTED})|({_REJECTED}|unknown).{{0,60}}{_SYSTEM}|role.{{0,20}}support\W+system"
    r"|roles must alternate|(only|be|one of)\W+user\W+(and\W+|or\W+)?assistant",
    re.I,
)
_NO_SCHEMA = re.compile(
    r"(response|output).?format|output.config|(json|response).?schema|structured.output|json.mode|grammar",
    re.I,
)


class Body:
    def __init__(self, settings: ModelSettings, key: str, endpoint: Endpoint) -> None:
        self._settings = settings
        self._key = key
        self._takes_schema = self._takes_system_role = True
        params = dict(settings.params)
        limit = "max_tokens"
        if endpoint.direct and endpoint.provider:
            params = {name: value for name, value in params.items() if not name.startswith("api_")}
            reasons = listing_of(settings.model or "").get("supports_reasoning")
            if endpoint.provider in ("openai", "azure") and (
                reasons or re.search("gpt-[5-9]", endpoint.name)
            ):
                limit = "max_completion_tokens"
        fields = {
            "model": endpoint.name if endpoint.direct else settings.model,
            "temperature": settings.temperature,
            # OpenAI and Azure reject a request that has both.
            limit: None if params.get("max_completion_tokens") else settings.max_tokens,
        }
        self.fields: Json = {name: value for name, value in (fields | params).items() if value is not None}

    def asking(self, request: Request[Any]) -> Json:
        system, user, schema = request.system, request.user, request.schema
        if system and not self._takes_system_role:
            system, user = "", f"{system}\n\n{user}"
        turns = (("system", system), *((turn.role, turn.content) for turn in request.history), ("user", user))
        body = self.fields | {"messages": [{"role": role, "content": text} for role, text in turns if text]}
        if schema and self._takes_schema:
            shape = {"name": "reply", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return body

    def adapt(self, sent: Json, complaint: str, message: str) -> bool:
        """Whether the server's `complaint` is about a part that later requests now do without."""
        if "max_tokens" in sent and "use 'max_completion_tokens'" in complaint.lower():
            self.fields["max_completion_tokens"] = sent["max_tokens"]
            self.fields.pop("max_tokens", None)
        elif "temperature" in sent and _NO_TEMPERATURE.search(complaint):
            self._drop_temperature(message)
        elif any(each["role"] == "system" for each in sent["messages"]) and _NO_SYSTEM_ROLE.search(complaint):
            self._takes_system_role = False
        elif "response_format" in sent and _NO_SCHEMA.search(complaint):
            self._takes_schema = False
        else:
            return False
        return True

    def _drop_temperature(self, message: str) -> None:
        # A run records the system's temperature, which must be the one that it had.
        if "temperature" in self._settings.model_fields_set or self._key.startswith("system"):
            raise RagauditError(
                f"{message}\nThis model does not take a temperature of {self._settings.temperature:g}. "
                f"Write `temperature: null` under {self._key} in params.yaml, which leaves it to the model."
            )
        if self.fields.pop("temperature", None) is not None:
            _log.info("%s takes no temperature, so none is sent.", self._settings.model)
