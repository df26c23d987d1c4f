"""The `system` section of params.yaml, and the variants that override it."""

from typing import Literal

from pydantic import Field

from ragaudit.files import Json
from ragaudit.models.settings import ModelSettings
from ragaudit.settings import Settings, parse_settings


class Embedder(Settings):
    model: str = "Xenova/all-MiniLM-L6-v2"


class Chunking(Settings):
    size: int = Field(1000, gt=0)
    overlap: int = Field(20, ge=0)


class RetrievalSettings(Settings):
    top_n: int = Field(4, gt=0)
    similarity_threshold: float = 0.25


class Generation(Settings):
    mode: Literal["query", "chat"] = "query"
    system_prompt: str | None = None
    refusal_response: str = "NO_RELEVANT_CONTEXT"


class SystemSettings(Settings):
    kind: Literal["builtin", "anythingllm", "http", "python", "recorded"] = "builtin"
    llm: ModelSettings = ModelSettings()
    embedder: Embedder = Embedder()
    chunking: Chunking = Chunking()
    retrieval: RetrievalSettings = RetrievalSettings()
    generation: Generation = Generation()


def _merged(base: Json, overrides: Json) -> Json:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in overrides.items()
    }


def resolve_variant(system: Json, name: str, overrides: Json) -> SystemSettings:
    """The system with one variant's overrides. A variant that changes `kind` replaces the system."""
    kind = parse_settings(SystemSettings, system, "params.yaml", "system").kind
    content = _merged(system, overrides) if overrides.get("kind", kind) == kind else overrides
    return parse_settings(SystemSettings, content, "params.yaml", f"variants.{name}")
