"""How to reach a model."""

import re
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from ragaudit.config.calls import CallSettings
from ragaudit.config.parsing import Settings, VariableName
from ragaudit.core.files import Json

_SECRET_PARAMETER = re.compile(
    r"(api|access)[_-]?key|secret|password|authorization|credentials|_token$", re.I
)
_OUR_PARAMETERS = ("model", "messages", "stream", "n", "response_format", "temperature", "max_tokens")


def plain_address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.username or parts.password or parts.query:
        raise ValueError(
            "an address is recorded with the results, so it cannot hold a password or a query. "
            "Put the key in an environment variable and name that in api_key_env."
        )
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole address, such as http://127.0.0.1:11434/v1.")
    return url.strip().rstrip("/").removesuffix("/chat/completions")


class Price(Settings):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """`cached_tokens` are those of the input that the provider had in its prompt cache."""
        saved = 0 if self.cached_input is None else cached_tokens * (self.input - self.cached_input)
        return (input_tokens * self.input - saved + output_tokens * self.output) / 1e6


class Caps(Settings):
    max_cost_usd: float | None = Field(5, ge=0)
    max_calls: int | None = Field(None, ge=0)


class ModelSettings(CallSettings):
    model: str | None = Field(None, min_length=1)
    base_url: str | None = None
    api_key_env: VariableName | None = None
    temperature: float | None = Field(0, ge=0)
    max_tokens: int | None = Field(2048, gt=0)
    context_window: int | None = Field(None, gt=0)
    params: dict[str, JsonValue] = Field({})
    digest: str | None = None
    version: str | None = None
    price: Price | None = None

    def shaping(self) -> Json:
        """The settings that can change a reply: what belongs in a pin or a manifest."""
        return self.model_dump(
            mode="json",
            include={"model", "base_url", "temperature", "max_tokens", "context_window", "params", "version"},
        )

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        return None if url is None else plain_address(url)

    @field_validator("digest")
    @classmethod
    def _hexadecimal(cls, digest: str | None) -> str | None:
        if digest is None:
            return None
        if not (found := re.fullmatch(r"(?:sha256:)?([0-9a-f]{12,64})", digest.strip().lower())):
            raise ValueError("give the model's ID as `ollama list` shows it: 12 to 64 hexadecimal digits.")
        return found[1]

    @field_validator("params")
    @classmethod
    def _only_extras(cls, params: Json) -> Json:
        for name, value in params.items():
            if name in _OUR_PARAMETERS:
                raise ValueError(
                    f"ragaudit sets '{name}' itself, from the settings beside params. Remove it."
                )
            if any(map(_SECRET_PARAMETER.search, [name, *(value if isinstance(value, dict) else ())])):
                raise ValueError(
                    f"'{name}' would be recorded with the results. "
                    "Put the key in an environment variable and name that in api_key_env."
                )
        return params
