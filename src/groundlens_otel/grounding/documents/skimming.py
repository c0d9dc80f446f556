"""Picks out of long texts the blocks that share the most words with some queries, without reading them closely."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

GAP = "\n…\n"  # stands where text was left out

_TOKEN = re.compile(r"\d++|[\u3040-\u9fff]|[^\W\d_]{3,}+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
_BREAKS = ("\n\n", "\n", "}, ", "},", ". ", "。", ", ", " ")  # where a block may end, best first
_ROOT = 6  # letters of a word that are compared: a stemmer would cost more than all the rest
_BLOCKS_A_QUERY = 40
_COMMONEST = 500  # of the blocks that have a word, only this many of the last are ranked by it

Block = tuple[int, int, int]  # which text, start, end


def skim(texts: Sequence[str], queries: Iterable[str], most_characters: int, block_length: int) -> list[str]:
    """Each text cut to its chosen blocks, or to "". Later texts win ties, and what room is left goes to them."""
    blocks = [(at, *span) for at, text in enumerate(texts) for span in _spans(text, block_length)]
    asked = [_tokens(query) for query in queries]
    wanted = frozenset[str]().union(*asked)
    postings = defaultdict(list)
    for number, (at, start, end) in enumerate(blocks):
        for token in _tokens(texts[at][start:end]) & wanted:
            postings[token].append(number)
    rankings = (_ranked([postings[token] for token in sorted(tokens)], len(blocks)) for tokens in asked)
    rounds = [[number for number in row if number is not None] for row in zip_longest(*rankings)]
    # A text begins with its header and ends with its outcome.
    edges = [n for n, (at, start, end) in enumerate(blocks) if start == 0 or end == len(texts[at])]
    order = chain(*rounds[:2], edges[:-5:-1], *rounds[2:], reversed(edges), reversed(range(len(blocks))))
    chosen, room = [], most_characters
    for number in dict.fromkeys(order):
        if (cost := blocks[number][2] - blocks[number][1] + 2 * len(GAP)) <= room:
            chosen.append(blocks[number])
            room -= cost
    return _joined(texts, sorted(chosen))


def _tokens(text: str) -> set[str]:
    return {token[:_ROOT] for token in set(_TOKEN.findall(_THOUSANDS.sub("", text).lower()))}


def _spans(text: str, length: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = min(start + length, len(text))
        if end < len(text):
            cuts = (at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, start + length // 3, end)) >= 0)
            end = next(cuts, end)
        yield start, end
        start = end


def _ranked(postings: list[list[int]], count: int) -> list[int]:
    """Blocks by the words that they share with one query, rare words counting for more."""
    scores: dict[int, float] = defaultdict(float)
    for numbers in postings:
        for number in numbers[-_COMMONEST:]:
            scores[number] += math.log(1 + count / len(numbers))
    return heapq.nlargest(_BLOCKS_A_QUERY, scores, key=lambda number: (scores[number], number))


def _joined(texts: Sequence[str], blocks: list[Block]) -> list[str]:
    parts: list[list[str]] = [[] for _ in texts]
    reached = [0] * len(texts)
    for at, start, end in blocks:
        parts[at] += (GAP * (start > reached[at]), texts[at][start:end])
        reached[at] = end
    return ["".join(some) + GAP * (0 < end < len(text)) for some, end, text in zip(parts, reached, texts, strict=True)]
