"""Unit vectors for texts, from an ONNX model, computed once."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from ragaudit.config.systems import OnnxEmbedder
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.storage.project import Project
from ragaudit.storage.store import Store
from ragaudit.systems.embedder_files import (
    TOKENIZER,
    TOKENIZER_CONFIG,
    WEIGHTS,
    OnnxFiles,
    identify_embedder,
    verified_file,
)

Vectors = NDArray[np.float32]
T = TypeVar("T")

_log = logging.getLogger(__name__)
_MAX_WINDOW = 512
_BATCH_TOKENS = 512
_SAVE_EVERY = 256
_SAY_EVERY_S = 5


class OnnxModel:
    """A transformer with its tokenizer. `key` is its section of params.yaml."""

    def __init__(self, identity: OnnxFiles, home: Path, key: str) -> None:
        weights, tokenizer, config = (
            verified_file(identity, name, home, key) for name in (WEIGHTS, TOKENIZER, TOKENIZER_CONFIG)
        )
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # A batch per core is faster than the cores sharing each batch, above all on a busy machine.
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self.tokenizer = Tokenizer.from_file(str(tokenizer))
            window = orjson.loads(config.read_bytes()).get("model_max_length", _MAX_WINDOW)
        except Exception as error:  # Neither library has an error class of its own to catch.
            raise RagauditError(
                f"{key}.model: {weights.parent} could not be loaded: {error}. Export the model again."
            ) from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.window = int(min(window, _MAX_WINDOW))

    def run(self, tokens: Sequence[Sequence[int]], types: Sequence[Sequence[int]] | None = None) -> Any:
        """The model's first output, for texts of one length."""
        ids = np.array(tokens, dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array(types, dtype=np.int64) if types else np.zeros_like(ids),
        }
        return self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[
            0
        ]


def on_all_cores(work: Callable[[T], Any], batches: Iterable[T]) -> Any:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        return np.concatenate(list(pool.map(work, batches)))


def computed_once(
    project: Project, doing: str, keys: Mapping[T, str], compute: Callable[[list[T]], Vectors]
) -> dict[T, bytes]:
    """Each item's row, from the store where it is there. An interruption loses little."""
    with Store(project.local, "embeddings") as store:
        known = store.get_many(keys.values())
        missing = [item for item, key in keys.items() if key not in known]
        said = monotonic()
        for start in range(0, len(missing), _SAVE_EVERY):
            if monotonic() - said > _SAY_EVERY_S:
                said = monotonic()
                _log.info("%s: %s/%s texts", doing, f"{start:,}", f"{len(missing):,}")
            part = missing[start : start + _SAVE_EVERY]
            fresh = {keys[item]: row.tobytes() for item, row in zip(part, compute(part), strict=True)}
            store.put_many(fresh)
            known |= fresh
    return {item: known[key] for item, key in keys.items()}


class _Model:
    def __init__(self, model: OnnxModel, pooling: str) -> None:
        self._model = model
        self._tokenizer = model.tokenizer
        self._window = model.window - self._tokenizer.num_special_tokens_to_add(False)
        self._pooling = pooling

    def _windows(self, texts: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
        for index, encoding in enumerate(self._tokenizer.encode_batch(texts, add_special_tokens=False)):
            encoding.truncate(self._window)
            whole = self._tokenizer.post_process(encoding)
            for window in (whole, *whole.overflowing):
                yield index, window.ids

    def _pooled(self, batch: list[tuple[int, list[int]]]) -> Any:
        states = self._model.run([tokens for _, tokens in batch])
        # Weighted by length, so that the windows of a long text add up to its mean.
        return states.sum(axis=1) if self._pooling == "mean" else states[:, 0] * states.shape[1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        # Only windows of one length share a batch: no padding, so no vector depends on its neighbours.
        by_length = defaultdict(list)
        for window in self._windows(texts):
            by_length[len(window[1])].append(window)
        batches = []
        for length, windows in sorted(by_length.items(), reverse=True):
            step = max(1, _BATCH_TOKENS // length)
            batches += [windows[start : start + step] for start in range(0, len(windows), step)]
        pooled = on_all_cores(self._pooled, batches)
        sums = np.zeros((len(texts), pooled.shape[1]), dtype=np.float32)
        np.add.at(sums, [index for batch in batches for index, _ in batch], pooled)
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        return sums


class TextEmbedder:
    """A text longer than the model's window is embedded window by window, and the results averaged."""

    def __init__(self, project: Project, settings: OnnxEmbedder | None = None) -> None:
        self._project = project
        self._settings = settings or OnnxEmbedder()
        self._identity = identify_embedder(self._settings, project.home)

    @cached_property
    def _model(self) -> _Model:
        return _Model(OnnxModel(self._identity, self._project.home, "embedder"), self._settings.pooling)

    def embed(self, texts: Sequence[str], prefix: str = "") -> Vectors:
        """A row for each text."""
        if not texts:
            return np.empty((0, 0), dtype=np.float32)
        model = digest([self._identity.files, self._settings.pooling, prefix])
        keys = {text: digest([model, text]) for text in sorted(texts, key=len)}
        rows = computed_once(
            self._project, "Embedding", keys, lambda part: self._model.embed([prefix + text for text in part])
        )
        flat = np.frombuffer(b"".join(rows[text] for text in texts), dtype=np.float32)
        return flat.reshape(len(texts), -1)
