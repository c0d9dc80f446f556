"""Words that contradict each other."""

from collections import defaultdict

from .. import lang
from ..words import stem, stem_set, stems

Words = frozenset[str]


def word_pairs(name: str) -> list[tuple[Words, Words]]:
    return [(frozenset(stems(one)), frozenset(stems(other))) for one, other in lang.table(name).items()]


UP, DOWN = stem_set("UP"), stem_set("DOWN")
OPPOSITES = [pair for one, other in word_pairs("OPPOSITES") for pair in ((one, other), (other, one))]


def opposed_words(ours: Words, theirs: Words) -> Words:
    """The words of ours whose opposite, and no like word, is among theirs."""
    for one, other in (*OPPOSITES, (UP, DOWN), (DOWN, UP)):
        if ours & one and theirs & other and not (ours & other or theirs & one):
            return ours & one
    return frozenset()


def root_of(word: str) -> str:
    """A stem or, for a stop word such as "before", the word."""
    return stem(word) or word.lower()


def _contraries() -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    pairs = [({root_of(a)}, {root_of(b)}) for a, b in (pair.split("/") for pair in lang.listed("CONTRARIES").split())]
    for one, other in (*pairs, *OPPOSITES, (UP, DOWN)):
        for first, second in ((one, other), (other, one)):
            for word in first:
                found[word] |= second
    return dict(found)


CONTRARIES = _contraries()  # by root: the roots that may contradict it
