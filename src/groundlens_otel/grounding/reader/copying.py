"""How much of a claim is copied from the evidence, and where the copied pieces are joined."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..words import vocabulary
from .alignment import Alignment

_CONNECTIVES = vocabulary("CONJUNCTION") | vocabulary("OPENER")


def copied_runs(same: NDArray[np.bool_]) -> NDArray[np.int16]:
    """For each word, the length of the longest run of words around it that is copied from the evidence."""
    behind = _runs_ahead(same[::-1, ::-1])[::-1, ::-1]
    return np.asarray((_runs_ahead(same) + behind - same).max(axis=1), np.int16)


def _runs_ahead(same: NDArray[np.bool_]) -> NDArray[np.int16]:
    """For each word of the claim and each of the units, how many words from there on are the same."""
    ahead = same.astype(np.int16)
    for at in reversed(range(len(same) - 1)):
        ahead[at, :-1] *= ahead[at + 1, 1:] + 1
    return ahead


def copying_signals(same: NDArray[np.bool_], runs: NDArray[np.int16]) -> dict[str, Any]:
    """How much of the claim is copied, and in how many pieces."""
    columns: dict[str, Any] = {
        "longest_copy": runs.max() / len(runs),
        "pieces": np.log(np.sum(1 / np.maximum(runs, 1))),
    }
    grams = same
    for length in (1, 2, 3, 4):
        columns[f"copied_{length}"] = grams.any(axis=1).mean()
        if len(grams) > 1:
            grams = grams[1:, 1:] & grams[:-1, :-1]
    return columns


def count_splices(text: str, alignment: Alignment) -> int:
    """How often the claim passes, within a clause, from copying one unit to copying another."""
    words, ahead = alignment.words, _runs_ahead(alignment.same)
    owners = np.searchsorted(alignment.starts, np.arange(ahead.shape[1]), "right")
    at = count = last_length = 0
    last_units: set[int] = set()
    while at < len(words):
        length = int(ahead[at].max())
        units = set(owners[ahead[at] == length].tolist())
        if length >= 3 and last_length >= 2 and units.isdisjoint(last_units):
            is_joined = not _CONNECTIVES.isdisjoint((words[at - 1].text, words[at].text))
            count += text[words[at - 1].end : words[at].start].isspace() and not is_joined
        at, last_length, last_units = at + max(length, 1), length, units
    return count
