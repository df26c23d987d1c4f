"""Which model is really answering."""

import os

from ragaudit.calls.sharing import note_used
from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.models.ollama import OllamaModel, find_on_ollama
from ragaudit.storage.store import Store


def identify(settings: ModelSettings, key: str = "llm") -> Json:
    """All but the prompt that could change a reply. `key` is where the settings stand in params.yaml."""
    return identity(settings, find_on_ollama(settings, key) if settings.model else None, key)


def identity(settings: ModelSettings, ollama: OllamaModel | None, key: str) -> Json:
    if ollama and settings.digest and not ollama.digest.startswith(settings.digest):
        raise RagauditError(
            f"{key}.digest pins {settings.model} to {settings.digest[:12]}, but Ollama now serves "
            f"{ollama.digest[:12]}. Restore that model, or set {key}.digest to the new one."
        )
    return settings.shaping() | {"digest": ollama.digest if ollama else None} | _redirection(settings)


def _redirection(settings: ModelSettings) -> Json:
    """litellm takes a provider's address from the environment. That may hold a password, so it is hashed."""
    if settings.base_url or not settings.model:
        return {}
    provider, prefixed, _ = settings.model.upper().partition("/")
    provider = provider.partition("_")[0].replace("BEDROCK", "AWS_BEDROCK")
    providers = (provider,) if prefixed else ("OPENAI", "ANTHROPIC")
    addresses = {
        name: address
        for name, address in os.environ.items()
        if name.startswith(providers) and name.endswith(("_API_BASE", "_BASE_URL", "_RUNTIME_ENDPOINT"))
    }
    return {"endpoint": digest(addresses)[:16]} if addresses else {}


class HostedVersion:
    """A hosted name is an alias. The version that first answered to it is recorded and held to."""

    def __init__(self, store: Store, identity: Json, key: str) -> None:
        self._store = store
        self._key = key
        self._alias = identity["model"]
        # Gemini's own API names the version. Its OpenAI-compatible address may only repeat our name.
        self._repeated = self._alias.partition("gemini/")[2] if self._alias.startswith("gemini/") else None
        self._slot = digest(["version", *map(identity.get, ("model", "base_url", "endpoint", "digest"))])
        first = store.get(self._slot)
        note_used(store, [self._slot])
        self._first = first.decode() if first else None
        self.expected: str | None = identity["version"] or self._first
        # Pinning the version that has answered all along costs nothing. Any other misses the store.
        self.generation = self.expected if self._first and self.expected != self._first else None

    def admits(self, answered: str | None) -> bool:
        """A teammate's replies may be from another version than ours."""
        return answered in (None, self._repeated) or self.expected in (None, answered)

    def check(self, answered: str | None) -> None:
        if not self.admits(answered):
            raise RagauditError(
                f"{self._key}.model '{self._alias}' was answered by {answered!r}, not by {self.expected!r} "
                f"as pinned, and their results would not be comparable. Name the old version as the model; "
                f"or accept the new one with `version: {answered!r}` under {self._key} in params.yaml, "
                "which asks everything again."
            )
        if answered and self._first is None and self.expected in (None, answered):
            self._first = self.expected = answered
            self._store.put(self._slot, answered.encode())
