"""The settings of `kind: anythingllm`."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ragaudit.config.models import ModelSettings
from ragaudit.config.parsing import Settings, VariableName
from ragaudit.config.systems import ALWAYS, Chunking, Label, LiveSettings, RetrievalSettings, Version

_CHANGING = re.compile(r"\{(date|(date)?time(_24)?|workspace\.(id|name))\}")


class InstanceEmbedder(Settings):
    """What the instance must embed with. The last three identify a model as they do under `llm`."""

    engine: Label | None = None
    model: Label | None = None
    base_url: str | None = None
    digest: Label | None = None
    version: Label | None = None

    @model_validator(mode="after")
    def _like_a_model(self) -> Self:
        ModelSettings(base_url=self.base_url, digest=self.digest)
        return self


class WorkspaceRetrieval(RetrievalSettings):
    similarity_threshold: float = Field(0.25, ge=0, le=1)
    search: Literal["default", "rerank"] = "default"


class AnythingLLMSettings(LiveSettings):
    kind: Literal["anythingllm"] = "anythingllm"
    url: str = "http://127.0.0.1:3001"
    api_key_env: VariableName = "ANYTHINGLLM_API_KEY"
    password_env: VariableName = "ANYTHINGLLM_PASSWORD"
    username: Label | None = None
    ca_bundle: str | None = None
    provider: Label | None = None
    embedder: InstanceEmbedder = InstanceEmbedder()
    chunking: Chunking = Chunking()
    retrieval: WorkspaceRetrieval = WorkspaceRetrieval()
    # Whether the instance's chunking may be changed while our documents are embedded.
    borrow_chunking: bool = False
    version: Version = Version()

    @property
    def asks_always(self) -> bool:
        return self.version.label == ALWAYS

    @field_validator("url")
    @classmethod
    def _origin(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", url.strip()):
            raise ValueError("write an address such as http://127.0.0.1:3001, with no password or query.")
        return re.sub(r"(/api(/v1)?)?/*$", "", url.strip(), count=1)

    @model_validator(mode="after")
    def _repeatable(self) -> Self:
        if self.version.url:
            raise ValueError("remove version.url: ragaudit asks AnythingLLM for its version itself.")
        if not self.asks_always and (found := _CHANGING.search(self.generation.system_prompt or "")):
            raise ValueError(
                f"AnythingLLM replaces {found[0]} in generation.system_prompt with a value that changes, so "
                "stored answers would go stale. Write a fixed value in its place, or set `version: always`."
            )
        return self
