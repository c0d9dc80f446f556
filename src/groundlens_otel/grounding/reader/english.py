"""Whether an answer and its evidence are in English, the only language whose words the models know."""

from ..checks import Case
from ..documents.passages import RESULTS
from ..words import language_of
from .alignment import words_of
from .lexicon import Lexicon

_SAMPLE = 2000  # characters


def in_english(case: Case, lexicon: Lexicon) -> bool:
    documents = (case.evidence.only(*RESULTS) if case.grounded else case.evidence).documents
    samples = (" ".join(unit.value[:200] for unit in document.units[:20]) for document in reversed(documents))
    if _is_foreign(" ".join(claim.text for claim in case.assertions[:40])[:_SAMPLE], lexicon):
        return False
    return not documents or not all(_is_foreign(sample, lexicon) for sample in samples)


def _is_foreign(text: str, lexicon: Lexicon) -> bool:
    letters = [char for char in text if char.isalpha()]
    if sum(char > "ɏ" for char in letters) * 3 > len(letters):  # beyond the Latin alphabets
        return True
    # Names are in no language, so only words in lower case count.
    words = [word.text for word in words_of(text) if word.text.isalpha() and text[word.start].islower()]
    unknown = sum(not word.isascii() or lexicon.entry(word).rarity > 1 for word in words)
    language = language_of(" ".join(words))
    if language == "en":
        return False
    if not language:  # a tool's output has few words of any language, and many that no dictionary has
        return unknown >= 2 and unknown * 2 >= len(words) and not all(map(str.isascii, words))
    return unknown * 6 >= len(words) or len(words) <= 6
