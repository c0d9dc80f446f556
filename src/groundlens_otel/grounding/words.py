"""Words, sentences and phrases, each with its place in the text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import sentencex
import Stemmer

from . import lang

Span = tuple[int, int]

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han put no space between words
WORD = re.compile(rf"[{UNSPACED}]++|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])++(?:'[a-z]{{1,2}}\b)?")
_ACCENT = re.compile("[\u0300-\u036f]")  # as a character of its own
_UNSPACED = re.compile(f"[{UNSPACED}]")
_KEY_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z])[.-](?=[a-z])")
_PHRASE_BREAK = lang.pattern(r"[;；，、|—]|,(?!\d)| [-–] |<CONJUNCTION>")
# sentencex takes time quadratic in the length of text that is not ASCII, so it is given a piece at a time.
_PIECE = 1500


def vocabulary(name: str) -> frozenset[str]:
    """A list of `lang`, as plain words."""
    return frozenset(lang.listed(name).split())


STOP_WORDS = vocabulary("STOP_WORDS")
_VERBS = {form: verb for verb, forms in lang.table("IRREGULAR").items() for form in forms.split()}
# Number words are read in each language that has markers.
_MARKERS = {code: words.MARKERS.split() for code, words in lang.LANGUAGES.items() if hasattr(words, "MARKERS")}


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        if char.isdecimal():
            char = str(int(char))
        elif 0xFF01 <= code <= 0xFF5E and char not in "，；":  # these two stay as they are: they never group digits
            char = chr(code - 0xFEE0)
        elif 0xD800 <= code <= 0xDFFF:  # native code refuses a lone surrogate
            char = "\ufffd"
        if code <= 0xFFFF:
            self[code] = char
        return char


_FOLDING = _Folding(zip(map(ord, "*`−‐‑’٫٬٪\ufeff\u2009\u202f￥"), "  ---'.,% \xa0\xa0¥", strict=True))


def fold(text: str) -> str:
    """The text with ASCII digits and punctuation, and without Markdown emphasis. Every offset stays the same."""
    return text.replace("*", " ").replace("`", " ") if text.isascii() else text.translate(_FOLDING)


def language_of(text: str) -> str:
    """A guess from the commonest words, or "" if there are none."""
    counts = Counter(text[:4000].lower().split())
    hits = {language: sum(counts[word] for word in words) for language, words in _MARKERS.items()}
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] > counts.total() / 25 else ""


def _stem(word: str) -> str:
    word = word.casefold().partition("'")[0] if not word.endswith("n't") else ""
    if not word.isascii():
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    # A stemmer is cheap to make, and may not be shared between threads.
    return "" if word in STOP_WORDS else str(Stemmer.Stemmer("english", 0).stemWord(_VERBS.get(word, word)))


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    """The stem of a word, without case or accents; "" for a stop word."""
    is_word = word.isalpha() or "'" in word or (not word.isascii() and _ACCENT.search(word))
    return _stem(word[:64]) if is_word else word[:64].casefold()


def stems(text: str) -> list[str]:
    """The stems of the content words, in order. Scripts without spaces give pairs of characters."""
    found: list[str] = []
    for word in WORD.findall(text if text.isascii() else fold(text)):
        if not word.isascii() and _UNSPACED.match(word):
            found.extend(word[at : at + 2] for at in range(max(len(word) - 1, 1)))
        elif root := stem(word):
            found.append(root)
    return found


def stem_set(name: str) -> frozenset[str]:
    """A list of `lang`, as stems."""
    return frozenset(stems(lang.listed(name)))


@lru_cache(maxsize=4096)
def key_words(key: str) -> str:
    """`seats_left` and `seatsLeft` as "seats left"."""
    return _KEY_BREAK.sub(" ", key).strip().lower()


def sentences(text: str) -> Iterator[Span]:
    """The sentences of one paragraph, without the space around them."""
    text, start = fold(text), 0
    while start < len(text):
        piece = text[start : start + _PIECE]
        ends = [found["end_index"] for found in sentencex.get_sentence_boundaries("en", piece)][:-1]
        if start + _PIECE >= len(text):
            ends.append(len(piece))
        elif not ends or ends[-1] < _PIECE // 4:
            ends.append(max(piece.rfind(" ", _PIECE // 2), 0) or len(piece))
        last = 0
        for end in ends:
            if _is_within_number(piece, end):
                continue
            if (span := trimmed(text, start + last, start + end))[0] < span[1]:
                yield span
            last = end
        start += last or len(piece)


def _is_within_number(text: str, end: int) -> bool:
    """Whether a full stop is that of "am 3. März", or of "1. 5 million" in tokenised text, and so ends nothing."""
    before = text[max(end - 9, 0) : end]
    is_ordinal = re.search(r"\b(?:[AaVvZz][ou]?m|de[mnr]|bis) \d\d?\. $", before)
    is_decimal = re.search(r"\d ?\. $", before) and text[end : end + 1].isdigit() and text.islower()
    return end < len(text) and bool(is_ordinal or is_decimal)


def trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def phrases(text: str) -> list[Span]:
    """A sentence cut at its commas and conjunctions."""
    spans, start = [], 0
    for found in _PHRASE_BREAK.finditer(text):
        spans.append((start, found.start()))
        start = found.end()
    return [*spans, (start, len(text))]
