"""The clauses of the evidence that speak of what some words do."""

from collections.abc import Iterator
from typing import NamedTuple

from .. import lang
from ..documents.passages import Evidence
from ..documents.records import Unit
from ..parsing.clauses import NEGATION, Clause, clauses_of
from ..words import fold

_WISH = lang.pattern(r"\?\W*$|<WISH>")
_NEAREST = 5


class Match(NamedTuple):
    share: float  # of the words, that the clause has
    unit: Unit
    clause: Clause


def is_statement(unit: Unit) -> bool:
    """False for a wish, a question, and a field that only names something."""
    is_name = unit.is_field and unit.value.count(" ") < 2 and not NEGATION.search(unit.value)
    return not (_WISH.search(unit.value) or unit.state or is_name)


def clauses_about(text: str, words: frozenset[str], evidence: Evidence) -> list[Match]:
    """Best first. `words` are the stems of `text` that matter."""
    return sorted(_matches(text, words, evidence), key=lambda match: -match.share) if words else []


def _matches(text: str, words: frozenset[str], evidence: Evidence) -> Iterator[Match]:
    for unit in filter(is_statement, evidence.nearest(text, _NEAREST)):
        for clause in clauses_of(fold(unit.text)):
            yield Match(len(words & (clause.words | clause.light)) / len(words), unit, clause)
