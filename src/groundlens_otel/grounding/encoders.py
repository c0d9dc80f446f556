"""Sentence embeddings: the default model on ONNX Runtime, any other through sentence-transformers."""

import json
import threading
from collections.abc import Hashable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .forks import unforked
from .hub import TOKENIZER, WEIGHTS, loading_model, needs_sentence_transformers, onnx_folder, open_sentence_transformers
from .loading import Lazy, import_gently

Vector = NDArray[np.float32]

MOST_TOKENS = 256
# Far more than a model reads. Cutting first keeps the tokenizer's time independent of the text's size.
_MOST_CHARACTERS = 65_536
_CACHED_TEXTS = 512


class Encoder(Hashable, Protocol):
    def embed(self, text: str) -> Vector:
        """The unit-length vector of the text's beginning."""


class OnnxEncoder:
    """Runs one text at a time, so that a vector never depends on what is embedded beside it."""

    def __init__(self, folder: Path) -> None:
        import_gently("onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # With one thread there is no pool: nothing spins beside the application, and nothing is lost in a fork.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.disable_prepacking", "1")  # it would keep 25 MB more
        options.log_severity_level = 4
        self._tokenizer = open_tokenizer(folder / TOKENIZER)
        with unforked:
            self._session = onnxruntime.InferenceSession(folder / WEIGHTS, options, ["CPUExecutionProvider"])
        self._embed = lru_cache(_CACHED_TEXTS)(self._run)

    def embed(self, text: str) -> Vector:
        return self._embed(" ".join(_readable(text).split())[: 16 * MOST_TOKENS])

    def _run(self, text: str) -> Vector:
        ids = self._tokenizer.encode(text).ids
        if len(ids) > MOST_TOKENS:
            ids = [*ids[: MOST_TOKENS - 1], ids[-1]]
        batch = np.array([ids], dtype=np.int64)
        feed = {"input_ids": batch, "attention_mask": np.ones_like(batch), "token_type_ids": np.zeros_like(batch)}
        return unit(self._session.run(None, feed)[0][0].mean(axis=0))


class TransformersEncoder:
    def __init__(self, model: str) -> None:
        self._model = open_sentence_transformers("SentenceTransformer", model)
        self._lock = threading.Lock()  # its tokenizer cannot be used by two threads at once

    def embed(self, text: str) -> Vector:
        with self._lock:
            return unit(self._model.encode(_readable(text), show_progress_bar=False))


_encoders: dict[str, Lazy[Encoder]] = {}


def load_encoder(model: str) -> Encoder:
    """The process's one encoder for this model."""

    def make() -> Encoder:
        with loading_model(model):
            return TransformersEncoder(model) if needs_sentence_transformers(model) else OnnxEncoder(onnx_folder(model))

    return _encoders.setdefault(model, Lazy(make)).get()


def unit(vector: Vector) -> Vector:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12), dtype=np.float32)


def _readable(text: str) -> str:
    return text.strip()[:_MOST_CHARACTERS].encode("utf-8", "replace").decode()


@cache
def open_tokenizer(path: Path) -> Any:
    return tokenizer_from(json.loads(path.read_bytes()))


def tokenizer_from(description: dict[str, Any]) -> Any:
    """A tokenizer that neither pads nor truncates, in either generation of the library."""
    import_gently("tokenizers")
    from tokenizers import Tokenizer

    document = description | {"padding": None, "truncation": None}
    with unforked:
        tokenizer = Tokenizer.from_str(json.dumps(document))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
