"""The `system` section of params.yaml, and the variants that override it."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ragaudit.config.calls import CallSettings
from ragaudit.config.models import ModelSettings
from ragaudit.config.parsing import Settings, parse_settings
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, flatten
from ragaudit.core.stored import added

MINILM = "Xenova/all-MiniLM-L6-v2"
ALWAYS = "always"
Search = Literal["dense", "keyword", "hybrid"]
# The sections that describe a RAG system, and that a user's application may be handed.
SECTIONS = ("llm", "embedder", "chunking", "retrieval", "generation", "options")


# The name of a header, a query parameter or an environment variable that holds a key.
SECRET_NAME = re.compile(
    r"(^|[-_])((api)?key|token|secret|password|auth(orization)?|cookie|credentials?|sig(nature)?|jwt)$", re.I
)
# In a request's body or among options, `key` and `token` alone mean other things too.
_SECRET_FIELD = re.compile(r"(api[-_]?key|secret|password|(access|auth|api)[-_]?token)$", re.I)


def overlap(one: str, other: str) -> bool:
    """Whether one dotted name is the other, or a part of it."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _refuse_written_keys(content: Json, secret: re.Pattern[str]) -> None:
    for name, value in flatten(content).items():
        if secret.search(name.rpartition(".")[2]) and value and isinstance(value, str) and "{{" not in value:
            raise ValueError(
                f"{name} holds a key, and params.yaml is recorded with the results. Export the key, and in "
                'a request write "{{ env.MY_KEY }}" in its place.'
            )


def _refuse_keys_in_address(name: str, address: str | None) -> None:
    password = re.search(r"//[^/:]*:([^/]*)@", address or "")
    query = dict(parse_qsl((address or "").partition("?")[2]))
    _refuse_written_keys({name: query | {"password": password and password[1]}}, SECRET_NAME)


def _as_label(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError(f"put quotes around {value}, because YAML reads 1.1 and 1.10 as the same number.")
    return str(value) if isinstance(value, int) else value


Label = Annotated[str, BeforeValidator(_as_label), Field(min_length=1)]


class Embedder(Settings):
    model: str = Field(MINILM, min_length=1)
    digest: Label | None = None


class OnnxEmbedder(Embedder):
    pooling: Literal["mean", "cls"] = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""


class Chunking(Settings):
    size: int = Field(1000, gt=0)
    overlap: int = Field(20, ge=0)

    @model_validator(mode="after")
    def _advances(self) -> Self:
        if self.overlap >= self.size:
            raise ValueError(f"overlap ({self.overlap}) must be less than size ({self.size}).")
        return self


class RetrievalSettings(Settings):
    top_n: int = Field(4, gt=0)
    similarity_threshold: float = Field(0.25, ge=-1, le=1)


class BuiltinChunking(Chunking):
    titles: bool = added(False)


class BuiltinRetrieval(RetrievalSettings):
    search: Search = added("dense")


class Reranker(Settings):
    model: str | None = Field(None, min_length=1)
    digest: Label | None = None
    candidates: int = Field(20, gt=0, le=1000)


class Generation(Settings):
    mode: Literal["query", "chat"] = "query"
    system_prompt: str | None = None
    refusal_response: str = Field("NO_RELEVANT_CONTEXT", min_length=1)


class BuiltinGeneration(Generation):
    sentences: Annotated[int, Field(gt=0, le=100)] | None = added(None)


class Version(Settings):
    """Where a live system's identity comes from. Bare text in params.yaml is the label."""

    label: Label | None = None
    url: str | list[str] | None = None
    path: str | None = None
    command: str | None = None
    env: str | None = None
    files: list[str] = []
    expect: Label | None = None
    # Patterns of files that a Python function reads, but that cannot change an answer.
    ignore: list[str] = Field([], exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _from_label(cls, value: Any) -> Any:
        if isinstance(value, dict | cls):
            return value
        if isinstance(value, list | bool) or "://" in str(value):
            raise ValueError(
                "as a label, that would never change. Say what it is: {url: ...}, {files: [...]}, or always."
            )
        return {"label": ALWAYS if str(value).lower() == ALWAYS else str(_as_label(value))}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.path and not self.url:
            raise ValueError("`path` picks from the reply of `url`. Add the url.")
        for url in self.url if isinstance(self.url, list) else [self.url]:
            _refuse_keys_in_address("url", url)
        return self


class SystemSettings(Settings):
    """What every kind has."""

    kind: str
    llm: ModelSettings = ModelSettings()
    chunking: Chunking | None = None
    generation: Generation = Generation()
    repeats: int = Field(1, ge=1, le=100)
    limit: int | None = Field(None, gt=0)
    max_error_rate: float = Field(0, ge=0, le=1)

    @property
    def asks_always(self) -> bool:
        return False

    @property
    def searches_our_corpus(self) -> bool:
        return self.kind in ("builtin", "anythingllm")

    def what_is_kept(self) -> str:
        """For the message of a run that stops half-way."""
        if self.asks_always:
            return "With `version: always` no answer is kept, so the next run asks everything."
        return "The answers so far are kept, and the next run asks only for the missing ones."

    def sections(self) -> Json:
        """What params.yaml says of the RAG system, without our defaults."""
        dumped = self.model_dump(
            mode="json", exclude_unset=True, exclude={"llm": set(CallSettings.model_fields)}
        )
        return {name: dumped.get(name) or {} for name in SECTIONS}

    def given(self) -> list[str]:
        """The dotted names of the values in `sections`."""
        return [key for key, value in flatten(self.sections()).items() if value is not None and "." in key]

    def result_settings(self) -> Json:
        """The settings that can change a result, as pins and manifests record them."""
        return self.model_dump(mode="json", exclude=set(CallSettings.model_fields)) | {
            "llm": self.llm.shaping()
        }


class BuiltinSettings(SystemSettings):
    kind: Literal["builtin"] = "builtin"
    embedder: OnnxEmbedder = OnnxEmbedder()
    chunking: BuiltinChunking = BuiltinChunking()
    retrieval: BuiltinRetrieval = BuiltinRetrieval()
    reranker: Reranker = added(Reranker())
    generation: BuiltinGeneration = BuiltinGeneration()


class LiveSettings(SystemSettings, CallSettings):
    """A system that is asked one question at a time, and whose answers are stored."""

    retries: int = Field(3, ge=0, le=100)
    timeout_s: float = Field(120, gt=0)


class ApplicationSettings(LiveSettings):
    """The user's own application, which is handed the settings that it asks for."""

    embedder: Embedder | None = None
    retrieval: RetrievalSettings | None = None
    options: Json = {}
    version: Version = Version()
    documents: dict[Label, str] = {}

    @property
    def asks_always(self) -> bool:
        return self.version.label == ALWAYS

    @model_validator(mode="after")
    def _no_keys_in_options(self) -> Self:
        _refuse_written_keys({"options": self.options}, _SECRET_FIELD)
        return self


class ResponseMapping(Settings):
    """JMESPath expressions: `answer` to `cost_usd` into the reply, `text` to `id` into each passage."""

    answer: str = "answer"
    passages: str | None = None
    model: str | None = None
    tokens: str | None = None
    cost_usd: str | None = None
    error: str | None = None
    # For an application that gives each session its id itself.
    session_id: str | None = added(None)
    text: str | None = None
    doc_id: str | None = None
    score: str | None = None
    distance: str | None = None
    page: str | None = None
    id: str | None = added(None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.score and self.distance:
            raise ValueError("give `score` (higher is closer) or `distance` (lower is closer), not both.")
        if not self.passages and any((self.text, self.doc_id, self.score, self.distance, self.page, self.id)):
            raise ValueError("add `passages`, the path to the list that the passages' fields are read from.")
        return self


class HttpSettings(ApplicationSettings):
    kind: Literal["http"] = "http"
    url: str
    method: Literal["POST", "GET", "PUT"] | None = None
    headers: dict[str, Label] = {}
    query: Json = {}
    request: Json | None = None
    response: ResponseMapping = ResponseMapping()
    token_command: str | None = None
    ca_bundle: str | None = None
    proxy: str | None = None

    @model_validator(mode="after")
    def _no_keys_in_request(self) -> Self:
        _refuse_written_keys({"headers": self.headers, "query": self.query}, SECRET_NAME)
        _refuse_written_keys({"request": self.request}, _SECRET_FIELD)
        _refuse_keys_in_address("url", self.url)
        _refuse_keys_in_address("proxy", self.proxy)
        if odd := [name for name in self.headers if not re.fullmatch(r"[\w.-]+", name, re.ASCII)]:
            raise ValueError(f"'{odd[0]}' is no header name. Use ASCII letters, digits and hyphens.")
        return self


class PythonSettings(ApplicationSettings):
    kind: Literal["python"] = "python"
    function: str
    # Most functions were not written to be called from several threads at once.
    concurrency: int | None = Field(1, gt=0, le=2048)

    @field_validator("function")
    @classmethod
    def _file_and_name(cls, function: str) -> str:
        if not re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*", function):
            raise ValueError("write the file or module, a colon and the function's name, as in app.py:ask.")
        return function


class RecordedSettings(SystemSettings):
    kind: Literal["recorded"] = "recorded"
    path: str
    # As --column and --sheet.
    columns: dict[str, Label] = added({})
    sheet: Label | None = added(None)
    # A recorded failure cannot be asked again.
    max_error_rate: float = Field(1, ge=0, le=1)
    documents: dict[Label, str] = {}


def _settings_models() -> dict[str, type[SystemSettings]]:
    from ragaudit.config.anythingllm import AnythingLLMSettings

    return {
        "anythingllm": AnythingLLMSettings,
        "builtin": BuiltinSettings,
        "http": HttpSettings,
        "python": PythonSettings,
        "recorded": RecordedSettings,
    }


def parse_system(content: Json, key: str = "system") -> SystemSettings:
    models = _settings_models()
    kind = str(content.get("kind", "builtin"))
    if kind not in models:
        raise RagauditError(f"params.yaml: {key}.kind cannot be '{kind}'. {suggest(kind, models)}")
    # A section whose lines are all commented out reads as null.
    given = {name: value for name, value in content.items() if value is not None}
    return parse_settings(models[kind], given, "params.yaml", key)


def _merged(base: Json, overrides: Json) -> Json:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in overrides.items()
    }


def resolve_variant(system: Json, name: str, overrides: Json) -> SystemSettings:
    """The system with one variant's overrides. A variant that changes `kind` replaces the system."""
    kind = parse_system(system).kind
    content = _merged(system, overrides) if overrides.get("kind", kind) == kind else overrides
    return parse_system(content, f"variants.{name}")
