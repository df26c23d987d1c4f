"""List prices, read from the table that ships with litellm. Importing litellm would take seconds."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from ragaudit.config.models import ModelSettings, Price
from ragaudit.core.files import Json

if TYPE_CHECKING:
    from ragaudit.models.ollama import OllamaModel

_LONGEST_REPLY = 32_768
_RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
}


def in_litellm(name: str) -> Path:
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent / name


@cache
def listing_of(model: str) -> Json:
    """The model's row, which is empty if it has none."""
    content = in_litellm("model_prices_and_context_window_backup.json").read_bytes()
    provider, _, name = model.partition("/")
    # Searching is ten times as fast as parsing.
    if f'{name or model}"'.encode() not in content:
        return {}
    table = orjson.loads(content)
    # Some providers' models are listed without their prefix.
    bare: Json = table.get(name, {})
    return table.get(model) or (bare if bare.get("litellm_provider", "").startswith(provider) else {})


def price_of(settings: ModelSettings, ollama: "OllamaModel | None") -> Price | None:
    if settings.price:
        return settings.price
    if ollama:
        return Price(input=0, output=0) if ollama.runs_here else None
    listing = listing_of(settings.model or "")
    rates = {name: listing[field] * 1e6 for name, field in _RATES.items() if listing.get(field) is not None}
    return Price(**rates) if rates.keys() >= {"input", "output"} else None


def longest_reply(settings: ModelSettings) -> int:
    """The most tokens that one reply can be billed for."""
    given = settings.params.get("max_completion_tokens")
    limit = given if isinstance(given, int) else settings.max_tokens
    return limit or listing_of(settings.model or "").get("max_output_tokens") or _LONGEST_REPLY
