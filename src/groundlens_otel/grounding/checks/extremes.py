"""Claims that one row of a table is the cheapest, the largest or the like."""

from collections.abc import Iterator

from .. import lang
from ..documents.document import Document
from ..documents.passages import RESULTS
from ..documents.terms import Terms, key_terms, terms, with_synonyms
from ..locating.columns import Cell, sheet_of
from ..parsing.clauses import CONDITION, NEGATION
from ..words import stem_set
from .case import Case
from .observation import Observation, Status

# Words such as "fastest" and "oldest" are in neither list: their direction depends on what the column holds.
_SUPERLATIVE = lang.pattern(r"(?P<not_first><RUNNER_UP>[ -])?(?:(?P<least><LEAST>)|<MOST>)(?! of\b| recent)")
_OF_PRICE = lang.pattern("<OF_PRICE>")
_PRICE = stem_set("ANY_SUM_KEY")
_MOST_ROWS = 50


def check_extremes(case: Case) -> Iterator[Observation]:
    for claim in case.assertions:
        for start, end in claim.phrases if _SUPERLATIVE.search(claim.text) else ():
            phrase = claim.text[start:end]
            found = _SUPERLATIVE.search(phrase)
            if not found or found["not_first"] or NEGATION.search(phrase) or CONDITION.search(claim.text):
                continue
            measure = with_synonyms(terms(phrase[found.start() :]) | (_PRICE if _OF_PRICE.search(phrase) else set()))
            columns = _columns(case, terms(phrase))
            named = [column for column in columns if key_terms(column[2].unit.name) & measure]
            pick = min if found["least"] else max
            ranked = [(d, cell, pick(cells, key=_amount)) for d, cells, cell in named or columns]
            span = start + found.start(), start + found.end()
            if any(_amount(cell) == _amount(best) for _, cell, best in ranked):
                yield Observation(claim, span, "record", "confirmed", cause="extreme")
            elif ranked:
                document, _, best = ranked[0]
                # A word that the evidence lacks, as in "the largest average order", may name something worked out.
                is_plain = all(
                    case.evidence.has(word) for word in terms(_SUPERLATIVE.sub("", phrase)) if word.isalpha()
                )
                is_sure = len(ranked) == 1 and case.is_brief and (is_plain or bool(_OF_PRICE.search(phrase) and named))
                status: Status = "contradicted" if is_sure else "hint"
                message = f'"{found[0]}" is not true of that row; of another, {case.says(document)} {best.unit.text}'
                yield Observation(claim, span, "record", status, message, best.unit, "extreme")


def _amount(cell: Cell) -> float:
    return cell.number.amount * (cell.number.sign or 1)


def _columns(case: Case, words: Terms) -> list[tuple[Document, list[Cell], Cell]]:
    """The columns of which some words name one row, each with that row's cell."""
    columns = []
    for document in case.evidence.only(*RESULTS).documents:
        for cells in (cells for cells in sheet_of(document).columns[:_MOST_ROWS] if len(cells) <= _MOST_ROWS):
            names = [case.identities.own(document, cell.row) for cell in cells]
            common = frozenset.intersection(*names)
            # A word that two rows share, as in "the cheapest red one", narrows the field.
            if len(named := [cell for cell, own in zip(cells, names, strict=True) if (own - common) & words]) == 1:
                columns.append((document, cells, named[0]))
    return columns
