"""A claim that a ticket is closed, where its status is "open". A later result about a record replaces an earlier."""

from collections.abc import Iterator

from .. import lang
from ..documents.passages import RESULTS
from ..locating.identity import Field, units_with
from ..parsing.clauses import CONDITION, is_denied
from ..parsing.opposites import OPPOSITES, word_pairs
from ..words import stem
from .case import Case
from .observation import Observation

# A claim with a word on the left cannot be true of a status on the right.
_RULED_OUT = [*OPPOSITES, *word_pairs("RULED_OUT")]
_STATE = lang.pattern(r"(?:<COPULA>|<REPORT>|:) +(?=(\w+))")
_STATUS_KEY = lang.pattern("<STATUS_KEY>")
_NOT_YET = lang.pattern(r"\b(?:be|being) +$")
_PAST = lang.pattern("<PAST>")


def check_states(case: Case) -> Iterator[Observation]:
    results = case.evidence.only(*RESULTS)
    for claim in case.assertions:
        text = claim.text
        for found in _STATE.finditer(text):
            word, (start, end) = stem(found[1]), found.span(1)
            sides = [(one, other) for one, other in _RULED_OUT if word in one]
            if not sides or is_denied(text, start, end) or CONDITION.search(text) or _NOT_YET.search(text[:start]):
                continue
            fields = [
                f for f in units_with({w for side in sides for w in side[0] | side[1]}, results) if not f[1].state
            ]
            if not _PAST.search(text):
                fields = [case.identities.replacement(*field) or field for field in fields]
            meant = case.identities.meant(fields, [scope - {word} for scope in claim.scopes(start, end)])
            alike, opposed = (frozenset[str]().union(*side) for side in zip(*sides, strict=True))
            if meant and all(_rules_out(case, field, alike, opposed) for field in meant):
                document, unit = meant[0]
                message = f'"{found[1]}" is the opposite of the evidence; {case.says(document)} {unit.text}'
                is_sure = _STATUS_KEY.search(unit.key) and not _was_done_since(case, meant[0], word)
                yield Observation(
                    claim, (start, end), "negation", "contradicted" if is_sure else "hint", message, unit, "status"
                )


def _rules_out(case: Case, field: Field, alike: frozenset[str], opposed: frozenset[str]) -> bool:
    unit = field[1]
    is_opposed = unit.is_field and alike.isdisjoint(unit.words) and not opposed.isdisjoint(unit.words)
    return is_opposed and not case.identities.may_have_changed(*field)


def _was_done_since(case: Case, field: Field, verb: str) -> bool:
    """Whether a call that may have changed the state went well after the state was read."""
    later = (result for result in case.results if result.entry.document is not field[0])
    return any(result.outcome == "fine" and verb in result.action for result in later)
