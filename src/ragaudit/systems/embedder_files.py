"""Finding an ONNX embedder or reranker, on the hub or in a folder, and knowing it by its digests."""

from functools import cache
from pathlib import Path

from ragaudit.config.systems import MINILM, Embedder, Reranker
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import file_digest
from ragaudit.core.stored import Record

WEIGHTS = "onnx/model.onnx"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"

_MINILM_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MINILM_DIGESTS = {
    WEIGHTS: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    TOKENIZER_CONFIG: "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3",
}


class OnnxFiles(Record):
    name: str
    # The SHA-256 of the weights, and of each file by its name.
    digest: str
    files: dict[str, str]


@cache
def _from_hub(model: str, name: str, key: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = _MINILM_REVISION if model == MINILM else None
    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name, revision=revision))
    except Exception as error:  # The hub client lets the errors of its HTTP library through.
        raise RagauditError(
            f"{key}.model: '{model}' is not a folder, and its {name} could not be downloaded from the "
            f"Hugging Face hub ({type(error).__name__}). Check the name and the connection, or name a folder "
            f"that holds {', '.join(_MINILM_DIGESTS)}."
        ) from error


def _locate(model: str, name: str, home: Path, key: str) -> Path:
    folder = home / Path(model).expanduser()
    if not folder.is_dir():
        return _from_hub(model, name, key)
    for path in (folder / name, folder / Path(name).name):
        if path.is_file():
            return path
    raise RagauditError(f"{key}.model: the folder {model} has no {name}. Export the model to ONNX there.")


def identify_embedder(settings: Embedder | Reranker, home: Path) -> OnnxFiles:
    """The default model's digests are known, so that pinning it reads and downloads nothing."""
    model, key = str(settings.model), "reranker" if isinstance(settings, Reranker) else "embedder"
    digests = _MINILM_DIGESTS
    if model != MINILM:
        digests = {name: file_digest(_locate(model, name, home, key)) for name in digests}
    if settings.digest and not digests[WEIGHTS].startswith(settings.digest.removeprefix("sha256:")):
        raise RagauditError(
            f"{key}.digest pins {settings.digest}, but {model} has {digests[WEIGHTS]}. "
            "Restore that model, or accept this one by changing the digest in params.yaml."
        )
    return OnnxFiles(name=model, digest=digests[WEIGHTS], files=digests)


def verified_file(identity: OnnxFiles, name: str, home: Path, key: str = "embedder") -> Path:
    path = _locate(identity.name, name, home, key)
    if file_digest(path) != identity.files[name]:
        raise RagauditError(
            f"{path} is not the pinned file, whose SHA-256 is {identity.files[name]}. "
            f"Delete {path.resolve()} and run again to download it."
        )
    return path
