"""What an Ollama server says about its models."""

import os
from dataclasses import dataclass

import orjson

from ragaudit.config.models import ModelSettings
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json
from ragaudit.models.providers import is_on_this_machine

_PREFIXES = ("ollama/", "ollama_chat/")
_PORT = 11434


@dataclass(frozen=True)
class OllamaModel:
    server: str
    name: str
    digest: str
    # On this machine, and not one of the cloud models that Ollama passes on.
    runs_here: bool

    def live_window(self) -> int | None:
        """The context window that the model is loaded with, which a request to /v1 cannot set."""
        try:
            return _listed(self.server, "ps").get(self.name, {}).get("context_length")
        except OSError:
            return None


def _listed(server: str, route: str) -> dict[str, Json]:
    """Models by name. Raises OSError unless the server answers as Ollama does."""
    from http.client import HTTPException
    from urllib.request import build_opener

    try:
        # Not urlopen, which keeps the proxies that it saw first.
        with build_opener().open(f"{server}/api/{route}", timeout=20) as response:
            listed = orjson.loads(response.read())["models"] or []
        return {each["name"].lower(): each for each in listed if each["digest"]}
    except (HTTPException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise OSError("the reply is not Ollama's") from error


def find_on_ollama(settings: ModelSettings, key: str) -> OllamaModel | None:
    """The model, if Ollama serves it. A plain-HTTP base_url is asked whether it is Ollama."""
    model = settings.model or ""
    named = model.startswith(_PREFIXES)
    default = (
        settings.params.get("api_base") or os.environ.get("OLLAMA_API_BASE") or f"http://localhost:{_PORT}"
    )
    server = (settings.base_url or (str(default) if named else "")).rstrip("/").removesuffix("/v1")
    expected = settings.digest or f":{_PORT}/" in f"{server}/" or (named and not settings.base_url)
    if not server and settings.digest:
        raise RagauditError(f"{key}.digest pins a model that Ollama serves. For {model}, set {key}.version.")
    if not (expected or server.startswith("http:")):
        return None
    try:
        models = _listed(server, "tags")
    except OSError as error:
        if not expected:
            return None
        raise RagauditError(
            f"Cannot ask Ollama at {server} about {key}.model: {getattr(error, 'reason', error)}. "
            "Start it with `ollama serve`, or fix the address."
        ) from error
    wanted = model.partition("/")[2] if named else model
    name = wanted.lower() if ":" in wanted else f"{wanted.lower()}:latest"
    if name not in models:
        if not expected:  # Other servers imitate this route.
            return None
        nearest = f" {suggest(name, models)}" if models else ""
        raise RagauditError(
            f"Ollama at {server} has no model '{wanted}'.{nearest} Or run `ollama pull {wanted}`."
        )
    runs_here = is_on_this_machine(server) and not models[name].get("remote_host")
    return OllamaModel(server, name, models[name]["digest"].removeprefix("sha256:"), runs_here)
