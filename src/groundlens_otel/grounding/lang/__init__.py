"""The words that the checks know, in one file for each language.

`en.py` has every list, and says what each is for. Another language has any of the same names, and what it leaves out is
not read in that language. A list is phrases with white space between them. A phrase is a regular expression in which
`_` stands for a space. The lists of all languages are used together, since an answer and its evidence often differ.
"""

import re
from functools import cache
from types import ModuleType

from . import de, en, es, fr, it, ja, ko, nl, pt, ru, zh

LANGUAGES: dict[str, ModuleType] = {
    language.__name__.rpartition(".")[2]: language for language in (en, de, fr, es, it, pt, nl, ru, zh, ja, ko)
}
LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ϿЀ-ӿ"  # of the alphabets that put spaces between words

_START, _END = rf"(?:(?<![{LETTER}])|(?![{LETTER}]))", rf"(?:(?![{LETTER}])|(?<![{LETTER}]))"


def listed(name: str) -> str:
    """One list, of every language."""
    return " ".join((getattr(en, name), *(getattr(other, name, "") for other in LANGUAGES.values() if other is not en)))


def table(name: str) -> dict[str, str]:
    """A set of lists that are kept under keys, such as the spellings of each unit."""
    merged = dict.fromkeys(getattr(en, name), "")
    for language in LANGUAGES.values():
        for key, words in getattr(language, name, {}).items():
            merged[key] = f"{merged.get(key, '')} {words}"
    return merged


def either(phrases: str) -> str:
    """A regular expression for any of these phrases, as whole words."""
    return f"{_START}(?:{'|'.join(phrase.replace('_', ' ') for phrase in phrases.split())}){_END}"


@cache
def pattern(template: str) -> re.Pattern[str]:
    """A pattern that ignores case, in which `<NAME>` stands for any phrase of that list."""
    return re.compile(re.sub(r"(?<!\?P)<([A-Z_]+)>", lambda name: either(listed(name[1])), template), re.I)
