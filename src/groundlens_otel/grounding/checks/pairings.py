"""Two values that are both in a table, but not in the same row: "Tomas has OPS-12", where that ticket is Mei's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

from .. import lang
from ..documents.document import Document
from ..documents.records import Unit
from ..documents.terms import Terms, key_terms
from ..parsing.claim import Claim
from ..values.kinds import Code
from ..values.scanning import scan
from ..words import key_words, stems
from .case import Case
from .observation import Observation

_MOST_POSTINGS = 100
_NEAREST = 12
_MOST_OTHER_WORDS = 2  # in a phrase that does no more than tie two cells together
_NAME_KEY = lang.pattern("(?<!first )(?<!last )<NAME_KEY>$")
_OF_TWO_THINGS = lang.pattern("<NEGATION>|<CONDITION>|<COMPARISON>")


def check_pairings(case: Case) -> Iterator[Observation]:
    tables = [document for document in case.facts.documents if any(group.is_list for group in document.groups[-3:])]
    for claim in case.assertions:
        for start, end in claim.phrases:
            if not _OF_TWO_THINGS.search(claim.text[start:end]):
                yield from _in_rows(case, claim, start, end, tables)
                yield from _under_names(case, claim, start, end)


def _in_rows(case: Case, claim: Claim, start: int, end: int, tables: list[Document]) -> Iterator[Observation]:
    phrase = claim.text[start:end]
    words = frozenset(stems(phrase))
    named = [(document, columns) for document in tables if len(columns := _named_cells(document, words)) > 1]
    if len(named) == 1 and (mismatch := _mismatch(*named[0])):
        name, stated, actual = mismatch
        at = phrase.lower().find(stated.value.lower())
        span = (start + at, start + at + len(stated.value)) if at >= 0 else claim.trim(start, end)
        message = f'"{stated.value}" is not the {key_words(stated.name)} of {name.value}; '
        message += f"{case.says(named[0][0])} {actual.value}"
        is_plain = len(words - stated.words - name.words) <= _MOST_OTHER_WORDS and len(stated.words) < len(words)
        yield Observation(claim, span, "record", "contradicted" if is_plain else "hint", message, actual, "row")


def _under_names(case: Case, claim: Claim, start: int, end: int) -> Iterator[Observation]:
    """Records kept under their names: "production is on 5.3.0", where that is the `version` of `staging`."""
    phrase = claim.text[start:end]
    words = frozenset(stems(phrase))
    fields = [unit for unit in case.facts.nearest(phrase, _NEAREST) if unit.is_field and _is_keyed(unit)]
    for stated, actual in permutations(fields, 2):
        if stated.name != actual.name or stated.record.parent is not actual.record.parent:
            continue
        wrong, right = (re.search(rf"(?<!\w){re.escape(unit.value)}(?!\w)", phrase, re.I) for unit in (stated, actual))
        theirs, ours = key_terms(stated.record.name), key_terms(actual.record.name)
        if wrong and not right and (ours - theirs) & words and not (theirs - ours) & words:
            message = f'"{wrong[0]}" is not the {actual.key}; {case.says(case.facts.holding(actual))} {actual.value}'
            span = start + wrong.start(), start + wrong.end()
            yield Observation(claim, span, "record", "contradicted", message, actual, "keyed")
            return


def _is_keyed(unit: Unit) -> bool:
    """Whether a field is a word or a code in a named record. Amounts are for the check on figures."""
    is_amount = any(not isinstance(value, Code) for value in scan(unit.value, ""))
    return bool(unit.record.name) and not (unit.record.is_list or unit.state or is_amount)


def _named_cells(document: Document, words: Terms) -> dict[str, list[Unit]]:
    """The cells of rows whose whole text is in a phrase, by column."""
    postings = [document.index.get(word, ()) for word in words]
    if any(
        len(positions) > _MOST_POSTINGS and not word.isalpha() for word, positions in zip(words, postings, strict=True)
    ):
        return {}
    columns = defaultdict(list)
    for position in sorted({at for positions in postings if len(positions) <= _MOST_POSTINGS for at in positions}):
        unit = document.units[position]
        is_cell = unit.is_field and not unit.state and unit.record.is_row
        is_word = any(map(str.isalpha, unit.value)) and unit.value not in document.abbreviations
        if is_cell and is_word and (own := stems(unit.value)) and words.issuperset(own):
            columns[unit.key].append(unit)
    return columns


def _mismatch(document: Document, columns: dict[str, list[Unit]]) -> tuple[Unit, Unit, Unit] | None:
    """A row's name, the other row's cell that a phrase gives it, and its own cell in that column."""
    if len(columns) != 2 or any(len({unit.value for unit in cells}) > 1 for cells in columns.values()):
        return None
    first, second = columns.values()
    if {unit.record for unit in first} & {unit.record for unit in second} or first[0].value == second[0].value:
        return None
    for names, others in ((first, second), (second, first)):
        name, row = names[0], names[0].record
        is_name = _NAME_KEY.search(name.key) or (name.position == row.first and name.value[0].isupper())
        if len(names) == 1 and is_name and others[0].record.parent is row.parent:
            for unit in document.units[row.first : min(row.last, row.first + _MOST_POSTINGS)]:
                if unit.key == others[0].key:
                    return name, others[0], unit
    return None
