"""Two values that are both in a table, but not in the same row: "Tomas has OPS-12", where that ticket is Mei's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

from .evidence import Document, Evidence
from .faults import Fault, fault, says
from .identity import Terms, key_terms
from .mentions import Statement
from .negation import CONDITION, NEGATION
from .records import Unit
from .scanning import scan
from .values import Code
from .words import key_words, stems

_MOST_POSTINGS = 100
_NAME_KEY = re.compile(
    r"(?<!first )(?<!last )\b(?:name|title|id|sku|ticket|order|plan|product|item|user|host|service"
    r"|number|flight|train|account|customer|employee)$"
)
_COMPARISON = re.compile(r"\b(?:than|unlike|like|or|instead|with|after|before|from|replac\w+|against|between)\b", re.I)


def check_pairings(statement: Statement, evidence: Evidence) -> Iterator[Fault]:
    documents = [document for document in evidence.documents if any(group.is_list for group in document.groups[-3:])]
    for start, end in statement.clauses if documents else ():
        clause = statement.text[start:end]
        if NEGATION.search(clause) or CONDITION.search(clause) or _COMPARISON.search(clause):
            continue
        words = frozenset(stems(clause))
        named = [(document, columns) for document in documents if len(columns := _named_cells(document, words)) > 1]
        if len(named) == 1 and (mismatch := _mismatch(*named[0])):
            name, stated, actual = mismatch
            at = clause.lower().find(stated.value.lower())
            span = (start + at, start + at + len(stated.value)) if at >= 0 else statement.trim(start, end)
            message = f'"{stated.value}" is not the {key_words(stated.name)} of {name.value}; '
            yield fault(statement, span, "record", f"{message}{says(evidence, named[0][0])} {actual.value}", actual)


def check_keyed_values(statement: Statement, evidence: Evidence) -> Iterator[Fault]:
    """Records kept under their names: "production is on 5.3.0", where that is the `version` of `staging`."""
    fields = [unit for unit in evidence.units if unit.is_field and _is_keyed(unit)] if evidence.is_short else []
    for start, end in statement.clauses if fields else ():
        clause = statement.text[start:end]
        if NEGATION.search(clause) or CONDITION.search(clause) or _COMPARISON.search(clause):
            continue
        words = frozenset(stems(clause))
        for stated, actual in permutations(fields, 2):
            if stated.name != actual.name or stated.record.parent is not actual.record.parent:
                continue
            wrong, right = (
                re.search(rf"(?<!\w){re.escape(unit.value)}(?!\w)", clause, re.I) for unit in (stated, actual)
            )
            theirs, ours = key_terms(stated.record.name), key_terms(actual.record.name)
            if wrong and not right and (ours - theirs) & words and not (theirs - ours) & words:
                message = (
                    f'"{wrong[0]}" is not the {actual.key}; {says(evidence, evidence.holding(actual))} {actual.value}'
                )
                yield fault(statement, (start + wrong.start(), start + wrong.end()), "record", message, actual)
                break


def _is_keyed(unit: Unit) -> bool:
    """Whether a field is a word or a code in a named record. Amounts are bound in binding.py."""
    is_amount = any(not isinstance(value, Code) for value in scan(unit.value, ""))
    return bool(unit.record.name) and not (unit.record.is_list or unit.state or is_amount)


def _named_cells(document: Document, words: Terms) -> dict[str, list[Unit]]:
    """The cells of rows whose whole text is in a clause, by column."""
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
    """A row's name, the other row's cell that a clause gives it, and its own cell in that column."""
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
