"""The words by which a claim can point to a record or to a field."""

import re
from functools import lru_cache

from .. import lang
from ..values.dates import as_date, days_in
from ..values.kinds import Date
from ..values.measures import MEASURES
from ..words import fold, key_words, stem_set, stems

Terms = frozenset[str]

_INITIAL = re.compile(r"(?<=[a-z] )[A-HJ-Z]\b(?!')|^[A-Z]$")
_FILLER = stem_set("FILLER_KEY")
_GROUPS = [frozenset(stems(words)) for words in lang.listed("SYNONYMS").split()]
_SYNONYMS = {word: group for group in _GROUPS for word in group}


@lru_cache(maxsize=4096)
def terms(text: str) -> Terms:
    """Stems, the letter of "Plan A", and dates and weekdays however they are spelled."""
    found = {letter.lower() for letter in _INITIAL.findall(text)}
    for value in days_in(fold(text)):
        if isinstance(value, Date):
            if text[value.start] == "\0":
                continue
            text = text[: value.start] + "\0" * (value.end - value.start) + text[value.end :]
            found.update(f"@{day.month}-{day.day}" for day in value.readings)
            found.update(f"@{day.year}" for day in value.readings if day.year)
            found.update(f"@weekday{date.weekday()}" for day in value.readings if (date := as_date(day)))
        elif value.end > value.start:
            found.update(f"@weekday{day}" for day in value.readings)
    words = stems(text)
    return frozenset((*found, *words, *(f"@{word}" for word in words if len(word) == 4 and word.isdigit())))


@lru_cache(maxsize=4096)
def key_terms(key: str) -> Terms:
    """The words of a key that a claim would use to name it."""
    words = key_words(key).split()
    found = terms(" ".join([word for word in words if word not in MEASURES or word in _SYNONYMS] or words))
    return found - _FILLER or found


def codes_in(words: Terms) -> Terms:
    return frozenset(word for word in words if word.isalnum() and not (word.isalpha() or word.isdigit()))


def with_synonyms(words: Terms) -> Terms:
    return words.union(*(_SYNONYMS[word] for word in words if word in _SYNONYMS))
