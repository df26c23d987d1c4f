"""Unit vectors for texts, from an ONNX model, computed once."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any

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
    identify_embedder,
    verified_file,
)

Vectors = NDArray[np.float32]

_log = logging.getLogger(__name__)
_MAX_WINDOW = 512
_BATCH_TOKENS = 512
_SAVE_EVERY = 256
_SAY_EVERY_S = 5


class _Model:
    def __init__(self, weights: Path, tokenizer: Path, config: Path, pooling: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # A batch per core is faster than the cores sharing each batch, above all on a busy machine.
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            window = orjson.loads(config.read_bytes()).get("model_max_length", _MAX_WINDOW)
        except Exception as error:  # Neither library has an error class of its own to catch.
            raise RagauditError(
                f"embedder.model: {weights.parent} could not be loaded: {error}. Export the model again."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._window = int(min(window, _MAX_WINDOW)) - self._tokenizer.num_special_tokens_to_add(False)
        self._pooling = pooling

    def _windows(self, texts: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
        for index, encoding in enumerate(self._tokenizer.encode_batch(texts, add_special_tokens=False)):
            encoding.truncate(self._window)
            whole = self._tokenizer.post_process(encoding)
            for window in (whole, *whole.overflowing):
                yield index, window.ids

    def _pooled(self, batch: list[tuple[int, list[int]]]) -> Any:
        ids = np.array([tokens for _, tokens in batch], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(
            None, {each.name: inputs[each.name] for each in self._session.get_inputs()}
        )[0]
        # Weighted by length, so that the windows of a long text add up to its mean.
        return states.sum(axis=1) if self._pooling == "mean" else states[:, 0] * ids.shape[1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        # Only windows of one length share a batch: no padding, so no vector depends on its neighbours.
        by_length = defaultdict(list)
        for window in self._windows(texts):
            by_length[len(window[1])].append(window)
        batches = []
        for length, windows in sorted(by_length.items(), reverse=True):
            step = max(1, _BATCH_TOKENS // length)
            batches += [windows[start : start + step] for start in range(0, len(windows), step)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
            pooled = np.concatenate(list(pool.map(self._pooled, batches)))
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
        weights, tokenizer, config = (
            verified_file(self._identity, name, self._project.home)
            for name in (WEIGHTS, TOKENIZER, TOKENIZER_CONFIG)
        )
        return _Model(weights, tokenizer, config, self._settings.pooling)

    def embed(self, texts: Sequence[str], prefix: str = "") -> Vectors:
        """A row for each text."""
        if not texts:
            return np.empty((0, 0), dtype=np.float32)
        model = digest([self._identity["files"], self._settings.pooling, prefix])
        keys = {text: digest([model, text]) for text in texts}
        with Store(self._project.local, "embeddings") as store:
            known = store.get_many(keys.values())
            missing = sorted((text for text, key in keys.items() if key not in known), key=len)
            said = monotonic()
            for start in range(0, len(missing), _SAVE_EVERY):
                if monotonic() - said > _SAY_EVERY_S:
                    said = monotonic()
                    _log.info("Embedding: %s/%s texts", f"{start:,}", f"{len(missing):,}")
                part = missing[start : start + _SAVE_EVERY]
                vectors = self._model.embed([prefix + text for text in part])
                fresh = {keys[text]: vector.tobytes() for text, vector in zip(part, vectors, strict=True)}
                store.put_many(fresh)
                known |= fresh
        flat = np.frombuffer(b"".join(known[keys[text]] for text in texts), dtype=np.float32)
        return flat.reshape(len(texts), -1)
