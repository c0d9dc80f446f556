"""A "yes" or a "no", held against what the evidence says of the question."""

from collections.abc import Iterator

from .. import lang
from ..documents.terms import key_terms
from ..locating.statements import clauses_about
from ..parsing.clauses import LIGHT, NEGATION
from ..parsing.opposites import opposed_words
from ..words import fold, sentences, stem_set, stems
from .case import Case
from .observation import Observation, Status

_REPLY = lang.pattern(r"\W*+(?:(?P<yes><YES>)|<NO>)(?=\W*$|\s*[,.!:;—–-])")
_CLOSED_QUESTION = lang.pattern(r"\W*+<YES_NO_QUESTION>(?!.* or )")
_FLAG_WORDS = stem_set("FLAG_KEY")
_TO_BE_SURE = 0.75  # the share of the question's words that the evidence must have in one clause
_BARE = 3  # words; a reply of so few says nothing but yes or no


def check_yes_or_no(case: Case) -> Iterator[Observation]:
    first = next(iter(case.assertions), None)
    if not (first and (reply := _REPLY.match(first.text))):
        return
    asked = [fold(case.question[start:end]) for start, end in sentences(case.question)][-1:]
    if not (asked and _CLOSED_QUESTION.match(asked[0])) or NEGATION.search(asked[0]):
        return
    span, is_bare = first.trim(*reply.span()), len(first.text.split()) <= _BARE
    if found := _evidence_says(case, asked[0]):
        is_so, share, quote = found
        status: Status = "contradicted" if share >= _TO_BE_SURE and (is_bare or share == 1) else "hint"
        if is_so != bool(reply["yes"]):
            message = f'"{first.written(*span)}" is the opposite of the evidence: {quote}'
            yield Observation(first, span, "negation", status, message, quote, "reply", share)
        elif share >= _TO_BE_SURE:
            yield Observation(first, (0, len(first.text)) if is_bare else span, "negation", "confirmed", cause="reply")


def _evidence_says(case: Case, question: str) -> tuple[bool, float, str] | None:
    """Whether the evidence affirms what is asked, how much of the question it speaks to, and in which words."""
    everything = frozenset(stems(question))
    words = everything - LIGHT or everything
    flags = (units for d in case.facts.documents for name, units in d.flags.items() if _is_asked(name, everything))
    if len(states := {unit.state: unit for units in flags for unit in units}) == 1 and "null" not in states:
        ((state, unit),) = states.items()
        return state == "true", 1.0, unit.text
    matches = clauses_about(question, words, case.facts)
    best = [match for match in matches if match.share == matches[0].share >= 0.5]
    if any(match.clause.conditional for match in best) or len({bool(m.clause.denied) for m in best}) != 1:
        return None
    share, unit, clause = best[0]
    if clause.denied and clause.denied.isdisjoint(words):
        return None
    is_opposed = bool(opposed_words(words, clause.words) or clause.prefixed & words)
    # What is only partly there is not affirmed: the rest may be just what is not so.
    return (bool(clause.denied) == is_opposed, share, unit.text) if clause.denied or is_opposed or share == 1 else None


def _is_asked(name: str, words: frozenset[str]) -> bool:
    own = key_terms(name) - _FLAG_WORDS or key_terms(name)
    return bool(own) and own <= words
