"""A result that says something is still open or went wrong, under an answer that says nothing of it."""

from collections.abc import Iterator

from .. import lang
from ..documents.document import Document
from ..documents.records import Unit
from ..locating.columns import row_of
from ..parsing.claim import Claim
from ..parsing.clauses import NEGATION
from ..words import fold, key_words, stems
from .case import Case
from .observation import Observation, excerpt

_SETBACK = lang.pattern("(?<!0 )(?<!no )(?:<UNFINISHED>|<SETBACK>)(?![:=] ?(?:0|false|null|none|\\[\\]))")
_OWNING_UP = lang.pattern("<UNFINISHED>|<SETBACK>|<TROUBLE>|<RESERVATION>")
_COMPLETION = lang.pattern(
    r"<SUCCESS>|<TESTS_PASS>|<ALL>|(?:<REPORT> |(?:been|has|have|is|are|was|were|'re|'s) (?:\w+ )?)<DONE>"
)
_LAST_RESULTS = 3
_MOST_UNITS = 120  # a longer result is a listing or a page, in which such words are about other things
_MOST_CLAIMS = 30
_FEWEST_WORDS = 2  # with which a claim owns up to a caveat


def check_caveats(case: Case) -> Iterator[Observation]:
    claims = case.assertions[:_MOST_CLAIMS]
    documents = [result.entry.document for result in case.results[-_LAST_RESULTS:]]
    caveats = [found for document in documents if len(document.units) <= _MOST_UNITS for found in _caveats(document)]
    guarded = [claim for claim in case.claims if claim.act != "courtesy" and _is_guarded(claim)]
    spoken = [frozenset(stems(claim.text)) for claim in guarded[:_MOST_CLAIMS]]
    for claim in (claim for claim in claims if caveats and claim not in guarded and _COMPLETION.search(claim.text)):
        words = frozenset(stems(claim.text))
        # A caveat is left to whichever claim has most of its words.
        unspoken = [
            (len(words & about), unit)
            for unit, about in caveats
            if all(len(other & about) < max(len(words & about), _FEWEST_WORDS) for other in spoken)
        ]
        if unspoken:
            (shared, unit), span = max(unspoken, key=lambda found: found[0]), claim.trim(0, len(claim.text))
            message = f'"{claim.written(*span)}" leaves out what the tool also says: {excerpt(unit.text)}'
            cause = "one_caveat" if guarded else "every_caveat"
            yield Observation(claim, span, "failed_tool", "hint", message, unit, cause, min((shared + 1) / 4, 1))


def _caveats(document: Document) -> Iterator[tuple[Unit, frozenset[str]]]:
    """Each with the words of its sentence or row."""
    for unit in document.units:
        is_unmet = unit.state == "false" and key_words(unit.name).endswith(("ed", "sent", "paid"))
        if is_unmet or (not unit.state and unit.value != "0" and _SETBACK.search(key_words(fold(unit.text[:400])))):
            row = row_of(unit)
            beside = document.units[row.first : row.last] if unit.is_field else [unit]
            yield unit, frozenset[str]().union(*(other.words for other in beside))


def _is_guarded(claim: Claim) -> bool:
    return bool(NEGATION.search(claim.text) or _OWNING_UP.search(claim.text)) or claim.act == "refusal"
