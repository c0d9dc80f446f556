"""A few small networks, averaged, that read a claim's signals."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from ..encoders import Vector
from .signals import Signals


class Reading(NamedTuple):
    """`logit` is the log odds that the claim is unsupported. `words` is each word's chance of being at fault."""

    logit: float
    words: Vector


class Network:
    """Each layer holds one matrix for each member of the ensemble. training/fit.py has the same layers in PyTorch."""

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        if parameters is None:
            with (files(__package__) / "data" / "claims.npz").open("rb") as file:
                parameters = dict(np.load(file))
        self._word_names = parameters["word_signals"].tolist()
        self._claim_names = parameters["claim_signals"].tolist()
        self._arrays = {name: array.astype(np.float32) for name, array in parameters.items() if array.dtype.kind == "f"}

    def read(self, signals: Signals) -> Reading:
        by_word, overall = as_arrays(signals, self._word_names, self._claim_names)
        by_word = (by_word - self._arrays["word_mean"]) / self._arrays["word_scale"]
        overall = ((overall - self._arrays["claim_mean"]) / self._arrays["claim_scale"])[None]
        word = np.maximum(self._layer("word", by_word, self._layer("meaning", signals.vectors)), 0)
        gist = np.maximum(self._layer("gist", *_pooled(word), overall), 0)
        padded = np.pad(word, ((0, 0), (1, 1), (0, 0)))
        in_context = np.maximum(self._layer("in_context", word, padded[:, :-2], padded[:, 2:], gist), 0)
        word_logits = self._layer("word_logit", in_context)
        claim = np.maximum(self._layer("claim", *_pooled(in_context), gist), 0)
        logit = self._layer("claim_logit", claim, overall, *_pooled(word_logits)).mean()
        return Reading(float(logit), (1 + np.tanh(word_logits.mean(axis=0)[:, 0] / 2)) / 2)

    def _layer(self, name: str, *inputs: Vector) -> Vector:
        """A linear layer over its inputs side by side. An input of one row applies to every word."""
        weights, total, first = self._arrays[f"{name}.weight"], self._arrays[f"{name}.bias"][:, None], 0
        for part in inputs:
            total = total + part @ weights[:, first : first + part.shape[-1]]
            first += part.shape[-1]
        return np.asarray(total, np.float32)


def as_arrays(signals: Signals, word_names: Sequence[str], claim_names: Sequence[str]) -> tuple[Vector, Vector]:
    by_word = np.stack([signals.by_word[name] for name in word_names], axis=1)
    return by_word, np.array([signals.overall.get(name, 0) for name in claim_names], np.float32)


def _pooled(rows: Vector) -> tuple[Vector, Vector]:
    return rows.mean(axis=1, keepdims=True), rows.max(axis=1, keepdims=True)
