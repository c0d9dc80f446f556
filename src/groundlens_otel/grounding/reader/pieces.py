"""Cuts a pair of texts into the word pieces that the neural reader knows."""

import gzip
import json
from importlib.resources import files

from ..encoders import tokenizer_from
from .premises import Pair

PADDING, _START, _SEPARATOR, _UNKNOWN = range(4)
MOST_PIECES = 224
_MOST_IN_CLAIM = 80


class Pieces:
    def __init__(self) -> None:
        vocabulary = json.loads(gzip.decompress((files(__package__) / "data" / "pieces.json.gz").read_bytes()))
        description = {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "NFKC"},
            "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
            "model": {"type": "Unigram", "unk_id": _UNKNOWN, "vocab": vocabulary, "byte_fallback": False},
        }
        self._tokenizer = tokenizer_from(description)

    def of(self, pair: Pair) -> list[int]:
        claim = self._tokenizer.encode(pair.claim).ids[:_MOST_IN_CLAIM]
        premise = self._tokenizer.encode(pair.premise).ids[: MOST_PIECES - len(claim) - 3]
        return [_START, *premise, _SEPARATOR, *claim, _SEPARATOR]
