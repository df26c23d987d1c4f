"""What AnythingLLM reports, and what ragaudit records of it."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic import Json as JsonText

from ragaudit.core.files import Json
from ragaudit.core.stored import Record, added


class Reported(BaseModel):
    """A reply, or a part of one. It has more fields than we name, and those differ with the provider."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    def setting(self, name: str) -> Any:
        return (self.model_extra or {}).get(name)


class Instance(Reported):
    provider: str | None = Field(None, alias="LLMProvider")
    model: str | None = Field(None, alias="LLMModel")
    vector_db: str | None = Field(None, alias="VectorDB")
    multi_user: bool | None = Field(None, alias="MultiUserMode")
    has_password: bool | None = Field(None, alias="RequiresAuth")
    has_memories: bool | None = Field(None, alias="MemoryEnabled")


class UploadFields(Reported):
    """What we wrote on an upload. Other people's may hold anything."""

    source: object = Field(None, alias="docSource")
    description: object = None


class Upload(UploadFields):
    name: str


class EmbeddedDocument(Reported):
    id: int
    location: str = Field(alias="docpath")
    pinned: bool | None = None
    metadata: JsonText[UploadFields]


class Workspace(Reported):
    """One whose name is still its slug is unfinished."""

    id: int
    slug: str
    name: str
    created_at: str = Field(alias="createdAt")
    documents: list[EmbeddedDocument] = []

    @property
    def finished(self) -> bool:
        return self.name != self.slug


class _ModelIdentity(Record):
    name: str | None
    # A digest, because an address may hold a password.
    settings: str
    version: str | None
    digest: str | None = added(None)


class ChatModel(_ModelIdentity):
    provider: str
    context_window: int | None


class EmbeddingModel(_ModelIdentity):
    engine: str | None
    vector_db: str | None


class Components(Record):
    """The system's identity. Its JSON is in the key of every stored answer."""

    app: Json
    llm: ChatModel
    embedder: EmbeddingModel
