"""Finds a model's sentences where they come back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from .authorship import Sentence, Writing
from .spelling import located, words_of_passage

_OPENING = 3  # words by which a sentence is looked up
_MOST_WITH_ONE_OPENING = 16
_PART_OF_A_SENTENCE = 40  # letters, from which the start of a sentence counts as a quote of it


class Quote(NamedTuple):
    sentence: Sentence
    start: int
    end: int


class Quotable:
    """The sentences of some writings, by their first words."""

    def __init__(self, writings: Iterable[Writing]) -> None:
        self._by_opening: dict[tuple[str, ...], list[tuple[list[Sentence], int]]] = defaultdict(list)
        for writing in writings:
            written = writing.split()
            # A sentence that is repeated is looked up at its first place only, or each quote would be found many times.
            for spelt, at in {written[at].spelt: at for at in reversed(range(len(written)))}.items():
                self._by_opening[tuple(spelt.split(" ", _OPENING)[:_OPENING])].append((written, at))
        self._first_words = {opening[0] for opening in self._by_opening}

    def quotes(self, text: str, least: Callable[[Writing], int | None]) -> list[Quote]:
        """The quotes in a text.

        A run of sentences counts if it has as many letters as `least` asks of its writing, which None rules out.
        """
        if not self._first_words:
            return []
        spelt = words_of_passage(text)
        found: list[tuple[Sentence, int, int]] = []
        free = 0
        for at, word in enumerate(spelt):
            if at < free or word not in self._first_words:
                continue
            openings = {tuple(spelt[at : at + count]) for count in range(1, _OPENING + 1)}
            starts = [
                each for key in sorted(openings) for each in self._by_opening.get(key, ())[-_MOST_WITH_ONE_OPENING:]
            ]
            start = at
            for written, first in starts:
                if (needed := least(written[first].writing)) is None or not (run := _run(written, first, spelt, at)):
                    continue
                if written[first].utterance.is_ours or _letters(spelt[at : run[-1][2]]) >= needed:
                    found += run
                    start = max(start, run[-1][2])
            free = start
        spans = list(located(text)) if found else []
        return [Quote(sentence, spans[low][1], spans[high - 1][2]) for sentence, low, high in found]


def _run(written: list[Sentence], first: int, spelt: Sequence[str], at: int) -> list[tuple[Sentence, int, int]]:
    """The sentences from `first` on that follow each other in the words from `at` on, each with its place there."""
    run = []
    for index in range(first, len(written)):
        own = written[index].spelt.split(" ")
        same = next((count for count, word in enumerate(own) if spelt[at + count : at + count + 1] != [word]), len(own))
        if same == len(own) or _letters(own[:same]) >= _PART_OF_A_SENTENCE:
            run.append((written[index], at, at + same))
        if same < len(own):
            break
        at += same
    return run


def _letters(spelt: Sequence[str]) -> int:
    """In bytes, since a Chinese character says as much as three letters."""
    return len("".join(spelt).encode(errors="replace"))
