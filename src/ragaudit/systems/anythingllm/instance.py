"""What holds for every workspace of an instance: its version, models and context window."""

from typing import NamedTuple
from urllib.parse import urlsplit

from ragaudit.config.anythingllm import AnythingLLMSettings, InstanceEmbedder
from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.models.pins import identify
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.records import ChatModel, Components, EmbeddingModel, Instance
from ragaudit.systems.version import Differs, read_version

APPLY = "ragaudit workspaces --apply"
# Changing one of these empties every workspace on the instance.
EMPTYING = ("EmbeddingEngine", "EmbeddingModelPref")


class _Provider(NamedTuple):
    address: str
    window: str
    unset_window: int | None = 4096


# The providers whose address and window are settings. The others are hosted, with a window by model.
_PROVIDERS = {
    "generic-openai": _Provider("GenericOpenAiBasePath", "GenericOpenAiTokenLimit"),
    "ollama": _Provider("OllamaLLMBasePath", "OllamaLLMTokenLimit", None),
    "lmstudio": _Provider("LMStudioBasePath", "LMStudioTokenLimit", None),
    "localai": _Provider("LocalAiBasePath", "LocalAiTokenLimit"),
    "koboldcpp": _Provider("KoboldCPPBasePath", "KoboldCPPTokenLimit"),
    "textgenwebui": _Provider("TextGenWebUIBasePath", "TextGenWebUITokenLimit"),
    "litellm": _Provider("LiteLLMBasePath", "LiteLLMTokenLimit"),
    "azure": _Provider("AzureOpenAiEndpoint", "AzureOpenAiTokenLimit"),
}
_EMBEDDER_SETTINGS = (
    "EmbeddingBasePath",
    "EmbeddingOutputDimensions",
    "GenericOpenAiEmbeddingPassagePrefix",
    "GenericOpenAiEmbeddingQueryPrefix",
)
_ITS_OWN_HOST = ("localhost", "127.0.0.1", "host.docker.internal", "172.17.0.1")


class InstanceChange(NamedTuple):
    key: str
    name: str
    now: object
    wanted: object

    def __str__(self) -> str:
        return f"{self.key} is {self.wanted}, but the instance's {self.name} is {self.now or 'unset'}"


def _provider(settings: AnythingLLMSettings, instance: Instance) -> str:
    return settings.provider or instance.provider or "openai"


def _window(provider: _Provider | None, instance: Instance) -> int | None:
    return (int(instance.setting(provider.window) or 0) or provider.unset_window) if provider else None


def needed_changes(settings: AnythingLLMSettings, instance: Instance) -> list[InstanceChange]:
    """Where the instance is not as params.yaml says."""
    changes = [
        InstanceChange(f"embedder.{key}", name, instance.setting(name), getattr(settings.embedder, key))
        for key, name in zip(("engine", "model"), EMPTYING, strict=True)
    ]
    if provider := _PROVIDERS.get(_provider(settings, instance)):
        window = _window(provider, instance)
        changes.append(
            InstanceChange("llm.context_window", provider.window, window, settings.llm.context_window)
        )
    return [change for change in changes if change.wanted not in (None, change.now)]


def _weights_digest(
    key: str, given: ModelSettings | InstanceEmbedder, model: str, ollama: str | None, url: str
) -> str | None:
    """AnythingLLM shows no digests, so Ollama is asked. `ollama` is its address as AnythingLLM knows it."""
    if ollama is None and (given.digest or given.base_url):
        raise RagauditError(
            f"params.yaml: {key}.digest and {key}.base_url identify a model on Ollama, and AnythingLLM takes "
            f"{model} from elsewhere. Remove them, and raise {key}.version yourself when the model changes."
        )
    if ollama is None or (given.version and not given.digest):
        return None
    theirs, ours = urlsplit(ollama), urlsplit(url)
    if theirs.hostname in _ITS_OWN_HOST:
        host = ours.netloc.removesuffix(f":{ours.port}")
        ollama = f"{theirs.scheme}://{host}:{theirs.port or 80}"
    try:
        asked = ModelSettings(model=f"ollama/{model}", base_url=given.base_url or ollama, digest=given.digest)
        found = identify(asked, f"system.{key}")["digest"]
    except ValueError:
        found = None
    if not found:
        raise RagauditError(
            f"Cannot ask AnythingLLM's Ollama which weights {model} has. Set system.{key}.base_url to where "
            f"it is reached from here, or system.{key}.version to a label that you raise yourself."
        )
    return str(found)


def _llm(settings: AnythingLLMSettings, instance: Instance) -> ChatModel:
    name = _provider(settings, instance)
    model = settings.llm.model or (instance.model if name == instance.provider else None)
    if not model:
        raise RagauditError(f"AnythingLLM names no model for the provider {name}. Set system.llm.model.")
    provider = _PROVIDERS.get(name)
    address = instance.setting(provider.address) if provider else None
    ollama = (address or "") if name == "ollama" else None
    return ChatModel(
        provider=name,
        name=model,
        context_window=_window(provider, instance) or settings.llm.context_window,
        settings=digest([address, instance.setting("GenericOpenAiMaxTokens")])[:16],
        version=settings.llm.version,
        digest=_weights_digest("llm", settings.llm, model, ollama, settings.url),
    )


def _embedder(settings: AnythingLLMSettings, instance: Instance) -> EmbeddingModel:
    engine, model = map(instance.setting, EMPTYING)
    ollama = (instance.setting("EmbeddingBasePath") or "") if engine == "ollama" else None
    return EmbeddingModel(
        engine=engine,
        name=model,
        vector_db=instance.vector_db,
        settings=digest([instance.setting(name) or None for name in _EMBEDDER_SETTINGS])[:16],
        version=settings.embedder.version,
        digest=_weights_digest("embedder", settings.embedder, str(model), ollama, settings.url),
    )


async def describe(api: Api, project: Project) -> Components:
    """The components as they are now. Raises Differs if they are not those of params.yaml."""
    settings, instance = api.settings, await api.instance()
    if changes := needed_changes(settings, instance):
        raise Differs(
            f"params.yaml: {'; '.join(map(str, changes))}. That holds for every workspace on {settings.url}, "
            f"so ragaudit leaves it alone. Fix params.yaml, or change the instance with `{APPLY}`."
        )
    if instance.has_memories:
        raise Differs(
            f"{settings.url} has memories turned on. They join the prompt unseen, and change from day to "
            "day. Turn them off in AnythingLLM, or evaluate on an instance of its own."
        )
    metrics = await api.call("GET", "/utils/metrics")
    release = " ".join(
        str(each) for each in map(metrics.get, ("appVersion", "version")) if each and each != "--"
    )
    version = settings.version.model_copy(update={"url": settings.url})
    return Components(
        app=read_version(project, version, lambda: release or None),
        llm=_llm(settings, instance),
        embedder=_embedder(settings, instance),
    )
