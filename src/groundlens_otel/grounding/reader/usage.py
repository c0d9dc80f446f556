"""Signals of whether a word of a claim is used in the evidence as it is in the claim."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..encoders import Vector
from .alignment import Alignment

Columns = dict[str, Any]


def neighbour_signals(alignment: Alignment, support: Vector, content: NDArray[np.bool_]) -> Columns:
    """Whether a word keeps in the evidence the company that it has in the claim."""
    places = np.cumsum(content)
    apart: NDArray[np.intp] = places[None, :] - places[:, None]
    strong = support**2
    columns = {}
    for name, near in (("previous", apart == -1), ("next", apart == 1), ("window", (abs(apart) <= 3) & (apart != 0))):
        near = near & content
        count = near.sum(axis=1, keepdims=True)
        company = np.where(count, near @ strong / np.maximum(count, 1), 1)
        columns[f"with_{name}"] = (company * strong).max(axis=1)
    pairs = np.asarray((alignment.same[1:, 1:] & alignment.same[:-1, :-1]).any(axis=1))
    padded = np.pad(pairs, 1, "edge") if len(pairs) else np.ones(2)
    return columns | {"pair_before": padded[:-1], "pair_after": padded[1:]}


def state_signals(alignment: Alignment, support: Vector, own: Columns) -> Columns:
    """Whether a word names a field that is true, false or null, or stands after a negation in the evidence."""
    states = np.array([unit.state or "" for unit in alignment.units] or [""])
    columns = {state: (support**2 * (states == state)).max(axis=1) for state in ("true", "false", "null")}
    columns["stated"] = (support**2 * (states == "")).max(axis=1)
    affirmed = 1 - np.maximum(own["after_negation"], own["before_negation"])
    columns["against_false"] = np.maximum(columns["false"] - columns["true"], 0) * affirmed
    columns["against_true"] = np.maximum(columns["true"] - columns["false"], 0) * (1 - affirmed)
    columns["only_null"] = np.maximum(columns["null"] - columns["true"], 0)
    negated = np.array([word.is_negated for word in alignment.unit_words])
    agrees = negated[None, :] == (own["negated"] > 0)[:, None]
    columns["other_polarity"] = alignment.same.any(axis=1) & ~(alignment.same & agrees).any(axis=1)
    return columns


def replacement_signals(alignment: Alignment, best: int, content: NDArray[np.bool_]) -> Columns:
    """Whether the evidence has the words around this one with another word between them, and how alike the two are."""
    same = np.pad(alignment.same, 2)
    before = same[1:-3, 1:-3] * (1 + same[:-4, :-4].astype(np.int8))
    after = same[3:-1, 3:-1] * (1 + same[4:, 4:].astype(np.int8))
    unused = np.array([word.content for word in alignment.unit_words]) & ~alignment.same.any(axis=0)
    frame = (before + after) * unused
    kept = ((before + after) * alignment.same).max(axis=1)
    other = frame.argmax(axis=1)
    replaced = np.maximum(frame.max(axis=1) - kept, 0)
    left_out = unused & (np.searchsorted(alignment.starts, np.arange(len(unused)), "right") == best + 1)
    return {
        "replaced": replaced,
        "replacement_cosine": alignment.similarity[np.arange(len(content)), other] * (replaced > 0),
        "left_out_cosine": (alignment.similarity * left_out).max(axis=1),
        "other_value_cosine": (alignment.similarity * (unused & _in_field_value(alignment))).max(axis=1),
    }


def _in_field_value(alignment: Alignment) -> NDArray[np.bool_]:
    """Which of the units' words are the value of a field, and not its key."""
    values = [f" {unit.value.lower()} " if unit.is_field else "" for unit in alignment.units] or [""]
    owners = np.searchsorted(alignment.starts, np.arange(len(alignment.unit_words)), "right") - 1
    return np.array([word.text in values[owner] for word, owner in zip(alignment.unit_words, owners, strict=True)])
