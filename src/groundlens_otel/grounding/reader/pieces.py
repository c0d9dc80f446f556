"""Cuts a pair of texts into the word pieces that the neural reader knows."""

import gzip
import json
from importlib.resources import files

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from .premises import Pair

PADDING, _START, _SEPARATOR, _UNKNOWN = range(4)
MOST_PIECES = 224
_MOST_IN_CLAIM = 80


class Pieces:
    def __init__(self) -> None:
        vocabulary = json.loads(gzip.decompress((files(__package__) / "data" / "pieces.json.gz").read_bytes()))
        self._tokenizer = Tokenizer(models.Unigram([tuple(entry) for entry in vocabulary], _UNKNOWN, False))
        self._tokenizer.normalizer = normalizers.NFKC()
        self._tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()

    def of(self, pair: Pair) -> list[int]:
        claim = self._tokenizer.encode(pair.claim).ids[:_MOST_IN_CLAIM]
        premise = self._tokenizer.encode(pair.premise).ids[: MOST_PIECES - len(claim) - 3]
        return [_START, *premise, _SEPARATOR, *claim, _SEPARATOR]
