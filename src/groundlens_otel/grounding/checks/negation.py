"""Claims that repeat the evidence but for a "not" or an opposite word."""

import re
from collections.abc import Iterator

from .. import lang
from ..documents.records import Unit
from ..locating.statements import is_statement
from ..parsing.claim import Claim
from ..parsing.clauses import Clause, clauses_of
from ..parsing.opposites import CONTRARIES, opposed_words, root_of
from ..words import WORD, fold, stems
from .case import Case
from .observation import Observation, Status

_IMPLIED_DENIAL = lang.pattern(r"<IMPLIED_DENIAL>|\[\]")
_NO_PLAIN_PROSE = re.compile(r"^#|[={}]|\w\(|\w_\w")
_NEAREST = 5
_LONGEST_SENTENCE = 4  # times the words that it shares
# Shares of a clause's words that the opposite clause of the evidence must have.
_TO_SUSPECT, _TO_BE_SURE = 0.5, 0.8


def check_negation(case: Case) -> Iterator[Observation]:
    for claim in case.assertions:
        for ours in (clause for clause in claim.clauses if clause.words):
            nearest = [u for u in case.facts.nearest(claim.text[ours.start : ours.end], _NEAREST) if is_statement(u)]
            yield from _denied(claim, ours, nearest, is_brief=case.is_brief)
            yield from _contrary(claim, ours, nearest)


def _compare(ours: Clause, theirs: Clause) -> tuple[int, bool | None]:
    """How many words two clauses share, and whether they disagree. None if a denial bears on something unshared."""
    only_ours, only_theirs = ours.prefixed - theirs.prefixed, theirs.prefixed - ours.prefixed
    flipped = (only_ours & theirs.words) | (only_theirs & ours.words)
    swapped = flipped or opposed_words(ours.words, theirs.words)
    shared = ours.words & theirs.words
    denials = [bool(clause.denied & (shared | swapped)) for clause in (ours, theirs)]
    size = len(shared | swapped) - max(len(swapped - shared) - 1, 0)
    if bool(ours.denied) != bool(theirs.denied) and not any(denials):
        return size, None
    return size, (bool(ours.denied) != bool(theirs.denied)) != bool(swapped)


def _denied(claim: Claim, ours: Clause, nearest: list[Unit], *, is_brief: bool) -> Iterator[Observation]:
    agreeing: list[tuple[int, Clause]] = []
    opposed: list[tuple[int, float, Unit, Clause]] = []
    for unit in nearest:
        for theirs in clauses_of(fold(unit.text)):
            shared, disagrees = _compare(ours, theirs)
            if not disagrees:
                agreeing.append((shared, theirs))
            elif ours.conditional == theirs.conditional and shared >= min(2, len(ours.words), len(theirs.words) or 2):
                opposed.append((shared, shared / len(theirs.words), unit, theirs))
    if not opposed:
        return
    shared, of_theirs, unit, theirs = max(opposed, key=lambda found: found[:2])
    # Beside "water damage is excluded", "the warranty covers defects" does not bear out "covers water damage".
    disputed = ours.words & theirs.words
    needed = 1 if ours.denied else len(disputed)
    if any(size >= shared and len(other.words & disputed) >= needed for size, other in agreeing):
        return
    of_ours = shared / len(ours.words)
    if of_ours >= _TO_SUSPECT and (shared > 1 or of_theirs >= _TO_SUSPECT or ours.light & theirs.light):
        elsewhere = max((len(ours.words & other.words - disputed) for _, other in agreeing), default=0)
        affirming = unit.text[theirs.start : theirs.end] if ours.denied else claim.text[ours.start : ours.end]
        is_covered = shared + elsewhere >= _TO_BE_SURE * len(ours.words) and of_ours > _TO_SUSPECT
        # Among many clauses, two words are shared by chance. So they must be about all that the two sentences say.
        is_telling = shared > 2 or (len(stems(claim.text)) <= 2 * shared + 1 and ":" not in claim.text)
        is_same_verb = bool(ours.light & theirs.light) and of_ours == 1
        is_near = (of_theirs >= _TO_SUSPECT or is_same_verb) and len(unit.words) <= _LONGEST_SENTENCE * shared
        is_sure = is_covered and is_telling and is_near and not _NO_PLAIN_PROSE.search(unit.value)
        is_sure = is_sure and not _IMPLIED_DENIAL.search(affirming)
        span = claim.trim(ours.start, ours.end)
        message = f'"{claim.written(*span)}" is the opposite of the evidence: {unit.text}'
        status: Status = "contradicted" if is_sure and is_brief else "hint"
        cause = "same_words" if is_sure else "some_words"
        yield Observation(claim, span, "negation", status, message, unit, cause, min(of_ours, 1))


def _contrary(claim: Claim, ours: Clause, nearest: list[Unit]) -> Iterator[Observation]:
    """A word such as "before" where the nearest evidence has "after", and has not the word itself."""
    words = {root_of(word[0]): word for word in WORD.finditer(claim.text, ours.start, ours.end)}
    for unit in nearest[:1] if not words.keys().isdisjoint(CONTRARIES) else ():
        theirs = {root_of(word) for word in WORD.findall(fold(unit.text))}
        for root in sorted(words.keys() & CONTRARIES.keys() - theirs):
            if CONTRARIES[root] & theirs - words.keys() and len(root) > 2:
                message = f'"{words[root][0]}" may be the opposite of the evidence: {unit.text}'
                strength = len(ours.words & theirs) / len(ours.words)
                yield Observation(claim, words[root].span(), "negation", "hint", message, unit, "contrary", strength)
