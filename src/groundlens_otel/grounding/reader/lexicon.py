"""Word vectors, read from the default model's embedding table. They cost a look-up, so all the evidence gets them."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..encoders import Vector, open_tokenizer, unit
from ..hub import DEFAULT_MODEL, DIMENSIONS, TOKENIZER, WEIGHTS, loading_model, needs_sentence_transformers, onnx_folder
from ..loading import Lazy

_PIECES = 30_522
# The fitted model knows this table and no other, so it is found by its first values. ONNX and safetensors files
# both hold it as plain floats, near their start.
_TABLE_START = bytes.fromhex("00c0a3bc00005fbb008070bc00c03f3c00e054bb00804f3c0040823c0020f73b")
_SEARCHED_BYTES = 2_000_000
_FIRST_WORD = 1996  # the pieces before it are single characters and placeholders; from it on, the commonest come first
_CACHED_WORDS = 8000  # about 15 MB


class WordEntry(NamedTuple):
    vector: Vector
    rarity: float  # 0 for the commonest word, 1 for the rarest that is one piece, more for a word of several


class Lexicon:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        if (start := _table_start(weights)) < 0:
            raise ValueError(f"these are not the weights of {DEFAULT_MODEL}")
        self._table = np.empty((_PIECES, DIMENSIONS), np.float16)
        with weights.open("rb") as file:
            file.seek(start)
            for rows in np.array_split(self._table, 32):  # so that the whole is never held at full precision
                rows[:] = np.frombuffer(file.read(rows.size * 4), "<f4").reshape(rows.shape)
        self._centre = self._table[_FIRST_WORD : _FIRST_WORD + 4000].mean(axis=0, dtype=np.float32)
        self._tokenizer = open_tokenizer(tokenizer)
        self.entry = lru_cache(_CACHED_WORDS)(self._entry)

    def vectors(self, words: list[str]) -> Vector:
        return np.array([self.entry(word).vector for word in words], dtype=np.float32).reshape(-1, DIMENSIONS)

    def _entry(self, word: str) -> WordEntry:
        if (piece := self._tokenizer.token_to_id(word)) is not None:
            pieces, rarity = [piece], math.log1p(max(piece - _FIRST_WORD, 0) / 100) / math.log(_PIECES / 100)
        else:
            pieces = self._tokenizer.encode(word, add_special_tokens=False).ids
            rarity = min(1 + len(pieces) / 20, 1.25)
        return WordEntry(unit((self._table[pieces] - self._centre).sum(axis=0)), rarity)


_lexicons: dict[str, Lazy[Lexicon]] = {}


def load_lexicon(model: str) -> Lexicon:
    """The process's one lexicon. It comes from `model` if that is a copy of the default model, in either format."""

    def make() -> Lexicon:
        with loading_model(model):
            if not needs_sentence_transformers(model):
                folder = onnx_folder(model)
                return Lexicon(folder / WEIGHTS, folder / TOKENIZER)
            weights = Path(model).expanduser() / "model.safetensors"
            if weights.is_file() and _table_start(weights) >= 0:
                return Lexicon(weights, weights.with_name(TOKENIZER))
            return load_lexicon(DEFAULT_MODEL)

    return _lexicons.setdefault(model, Lazy(make)).get()


def _table_start(weights: Path) -> int:
    with weights.open("rb") as file:
        return file.read(_SEARCHED_BYTES).find(_TABLE_START)
