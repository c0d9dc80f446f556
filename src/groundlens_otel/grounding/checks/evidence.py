"""Evidence, read once and indexed by word and by value."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from ..types import Passage
from .formats import read
from .records import Builder, Unit
from .words import stems


class Document:
    def __init__(self, text: str) -> None:
        builder = Builder()
        read(text, builder)
        self.units = builder.units
        index = defaultdict(list)
        for unit in self.units:
            for word in unit.words:
                index[word].append(unit.position)
        self.index = dict(index)


_document = lru_cache(64)(Document)


class Evidence:
    def __init__(self, passages: Iterable[Passage]) -> None:
        self.passages = tuple(passages)
        self.documents = tuple(_document(passage.text) for passage in self.passages)

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for document in self.documents for unit in document.units]

    def nearest(self, text: str, limit: int) -> list[Unit]:
        scores: Counter[Unit] = Counter()
        for word in dict.fromkeys(stems(text)):
            units = [d.units[at] for d in self.documents for at in d.index.get(word, ())]
            for unit in units:
                scores[unit] += math.log(1 + len(self.units) / len(units))
        return heapq.nlargest(limit, scores, key=scores.__getitem__)


def read_evidence(passages: Iterable[Passage]) -> Evidence:
    return Evidence(passages)
