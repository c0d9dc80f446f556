"""A sentence's clauses, with what each denies and how firmly it speaks. Answers and evidence are read alike."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from .. import lang
from ..words import stem_set, stems

NEGATION = lang.pattern("<NEGATION>")
CONDITION = lang.pattern("<CONDITION>")
LIGHT = stem_set("LIGHT")

_CONTRAST = lang.pattern(r"[;；—()]|<CONTRAST>")
_NEW_STATEMENT = lang.pattern(r"(?:,(?: or)?|\band) +(?=<NEW_STATEMENT>)")
_SUBJECTS = lang.pattern(r"(?:(?:[\w-]+ )?[\w-]+, ){0,6}(?:[\w-]+ )?[\w-]+,? <AND> (?:[\w-]+ ){1,2}(?:are|were)\b")
_DENYING_PREDICATE = lang.pattern(r"<DENYING_PREDICATE>|: *(?:<DENYING_VALUE>|❌|✗)")
_DENYING_VALUE = lang.pattern(r" *(?:[|(] *(?:<DENYING_VALUE>|❌|✗)|(?:\w+ )?(?!no\b)<DENYING_VALUE>)")
_PREFIX = re.compile(rf"\b(?:{'|'.join(lang.listed('DENYING_PREFIX').split())})(?=([a-z]{{4,}}))", re.I)
_REPLY = lang.pattern(r"^\W*<NO>\s*[,.!-]")
_MODALITIES = {name: re.compile(lang.either(words), re.I) for name, words in lang.table("MODALITIES").items()}
_NEAR = 200  # characters; a "not" further away than this does not bear on a word


@dataclass(frozen=True, slots=True)
class Clause:
    start: int
    end: int
    words: frozenset[str]  # the stems that say what it is about
    light: frozenset[str]  # those, such as "allowed", that only carry its polarity
    denied: frozenset[str]  # the words that a "not" bears on
    prefixed: frozenset[str]  # the roots of words such as "non-refundable"
    conditional: bool
    modalities: frozenset[str]  # of `lang.en.MODALITIES`


@lru_cache(maxsize=2048)
def clauses_of(text: str) -> list[Clause]:
    """A folded sentence, cut only where a new statement begins, so that a denial keeps all that it governs."""
    cuts = {found.start() for pattern in (_CONTRAST, _NEW_STATEMENT) for found in pattern.finditer(text)}
    if subjects := _SUBJECTS.match(text):
        cuts = {cut for cut in cuts if cut >= subjects.end()}
    clauses = []
    for start, end in pairwise(sorted({0, len(text), *cuts})):
        part = _REPLY.sub("", text[start:end])
        words = frozenset(stems(NEGATION.sub(" ", part.replace("exclud", "includ"))))
        prefixed = frozenset(stems(" ".join(_PREFIX.findall(part))))
        is_conditional = bool(CONDITION.search(part))
        denied, modalities = _denied_in(part), modalities_in(part)
        clauses.append(Clause(start, end, words - LIGHT, words & LIGHT, denied, prefixed, is_conditional, modalities))
    return clauses


def modalities_in(text: str) -> frozenset[str]:
    """Each list takes its words out of the text in turn, so that "not required" is not also "required"."""
    found = set()
    for name, pattern in _MODALITIES.items():
        text, count = pattern.subn(" ", text)
        if count:
            found.add(name)
    return frozenset(found)


def _denied_in(clause: str) -> frozenset[str]:
    """The first telling word after each "not" or, for a bare "is not allowed", the words before it."""
    denied: set[str] = set()
    for found in NEGATION.finditer(clause):
        before, after = clause[: found.start()], clause[found.end() :]
        if CONDITION.search(before.rpartition(",")[2]):
            continue
        skipped = LIGHT | set(stems(before))  # "platform 7 instead of platform 3" does not deny the platform
        following = [word for word in stems(after.partition(",")[0]) if word not in skipped]
        is_passive = lang.pattern(r"<COPULA>(?: (?:\w+ly )?(?!.*n't)\w+|n't)$").search(clause[: found.end()])
        is_bare = not found[0].isascii() or (is_passive and not set(stems("".join(after.split()[:1]))) - LIGHT)
        subjects = stems(before) if _SUBJECTS.match(before) else stems(before)[-2:]
        denied.update(following[:1], subjects if is_bare or not following else ())
    return frozenset(denied)


def is_denied(text: str, start: int, end: int) -> bool:
    """Whether the words at a span are denied: "no parking or wifi", "parking is not offered", "non-refundable"."""
    reach = max(start - _NEAR, 0)
    before = _REPLY.sub("", _NEW_STATEMENT.split(_CONTRAST.split(text[reach:start])[-1])[-1])
    if before.lower().endswith(("non-", "non ")) or text.startswith("-free", end):
        return True
    if negators := [n for n in NEGATION.finditer(before + text[start:end]) if n.start() < len(before)]:
        # "no parking and free wifi" denies only the parking, where "no parking or wifi" denies both.
        is_of_noun = lang.pattern("<NOUN_NEGATION>").fullmatch(negators[-1][0])
        scope = before[negators[-1].end() :]
        is_past_comma = "," in scope and not re.search(r"\b(?:n?or|and)\b", scope + text[start : end + _NEAR // 4])
        if not (is_of_noun and (is_past_comma or re.search(r"^,|\band (?:an? |free )", scope))):
            return True
    after = _CONTRAST.split(text[end : end + _NEAR])[0]
    if denial := _DENYING_PREDICATE.search(after):
        between = after[: denial.start()]
        is_list = lang.pattern(",|<AND>").search(between)
        is_singular = denial[0].lower().startswith(("is", "was", "has", "does"))
        is_another_statement = lang.pattern(r"<COPULA>|<PRONOUN>|<SUBJECT>|(?:,|<AND>) *$").search(between)
        if not ((is_list and is_singular) or is_another_statement):
            return True
    return bool(_DENYING_VALUE.match(text, end))
