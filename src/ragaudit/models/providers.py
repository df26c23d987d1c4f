"""Where a model's requests go, with which key, and by which route."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.models.prices import listing_of

_CHAT = "/v1/chat/completions"
# Any other parameter may be litellm's own, or one that it translates.
_OPENAI_FIELDS = frozenset(
    """frequency_penalty max_completion_tokens presence_penalty prompt_cache_key prompt_cache_retention
    reasoning_effort safety_identifier seed service_tier stop store top_p user verbosity""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Provider:
    """One that is called directly. `hosts` matches its own servers, and `fields` are sent as they are."""

    address: str
    hosts: str
    address_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    fields: frozenset[str] = frozenset()


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        r"(\w+\.)?api\.openai\.com",
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("OPENAI_API_KEY",),
        _OPENAI_FIELDS,
    ),
    "azure": Provider(
        "",
        r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
        ("AZURE_API_BASE",),
        ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
        _OPENAI_FIELDS | {"api_version"},
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta",
        r"generativelanguage\.googleapis\.com",
        ("GEMINI_API_BASE",),
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        r"api\.anthropic\.com",
        ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
        ("ANTHROPIC_API_KEY",),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    # As litellm names it. None for a base_url, which may be anybody's.
    provider: str | None
    # The model's name at that provider.
    name: str
    # Empty if only litellm knows it.
    address: str
    # The settings name an address that is not known to be the provider's, so it gets no provider's key.
    foreign: bool
    key_variables: tuple[str, ...]
    direct: bool

    def api_key(self) -> str | None:
        return from_environment(*self.key_variables)

    @property
    def on_this_machine(self) -> bool:
        return is_on_this_machine(self.address)


def from_environment(*names: str) -> str | None:
    """The first of these variables that is set."""
    for name in names:
        value = os.environ.get(name, "").strip()
        if not (value.isascii() and value.isprintable()):
            raise RagauditError(f"{name} holds a line break or another stray character. Export it again.")
        if value:
            return value
    return None


def _host(address: str) -> str:
    with suppress(ValueError):
        return urlsplit(address).hostname or ""
    return ""


def is_on_this_machine(address: str) -> bool:
    host = _host(address)
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def _owner(address: str) -> Provider | None:
    owners = (each for each in PROVIDERS.values() if re.fullmatch(each.hosts, _host(address)))
    return next(owners, None) if address.startswith("https://") else None


def endpoint_of(settings: ModelSettings) -> Endpoint:
    """The rule for the route, and the rule for the key.

    A base_url is called directly, and so is a chat model of one of PROVIDERS that has an API key and no
    params to translate. A provider's key goes to its own servers, or to the address in its own variable.
    """
    model, params = settings.model or "", settings.params
    named_key = (settings.api_key_env,) if settings.api_key_env else ()
    if settings.base_url:
        owner = _owner(settings.base_url)
        return Endpoint(
            provider=None,
            name=model,
            address=settings.base_url,
            foreign=owner is None,
            key_variables=named_key or (owner.key_variables if owner else ()),
            direct=True,
        )
    prefix, slash, name = model.partition("/")
    if not slash:
        prefix, name = listing_of(model).get("litellm_provider", ""), model
    prefix = str(params.get("custom_llm_provider") or prefix)
    if os.environ.get("USE_LITELLM_PROXY", "").lower() == "true":
        prefix = "litellm_proxy"
    provider = PROVIDERS.get(prefix)
    given = str(params.get("api_base") or params.get("base_url") or "")
    foreign = bool(given) and not (provider and _owner(given) is provider)
    variables = provider.address_variables if provider else (f"{prefix.upper()}_API_BASE",)
    address = given or from_environment(*variables) or (provider.address if provider else "")
    keys = named_key or (provider.key_variables if provider and not foreign else ())
    direct = (
        provider is not None
        and _is_chat_model(model, name)
        and bool(address and (foreign or from_environment(*keys)))
        and params.keys() - {"api_base"} <= provider.fields
        and not any(isinstance(value, dict) for value in params.values())
    )
    return Endpoint(
        provider=prefix, name=name, address=address, foreign=foreign, key_variables=keys, direct=direct
    )


def _is_chat_model(model: str, name: str) -> bool:
    """Some are served only by OpenAI's Responses or Completions API."""
    listing = listing_of(model) or listing_of(name)
    return (
        listing.get("mode", "chat") == "chat"
        and _CHAT in listing.get("supported_endpoints", [_CHAT])
        and not name.startswith(("responses/", "o_series/", "gpt5_series/"))
    )
