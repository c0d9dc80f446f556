"""The amounts of a document as rows and columns, and what can be counted in it."""

from collections import Counter, defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..documents.document import Document, is_label
from ..documents.records import UNNAMED, Record, Unit
from ..documents.terms import Terms, key_terms, terms
from ..values.kinds import Date, Number, Time

_MOST_UNITS = 40_000  # of one document; past these, only the lengths of its lists are known
_MOST_GROUPS = 30  # a column with more different values than this does not sort its rows into groups


class Cell(NamedTuple):
    unit: Unit
    number: Number
    row: Record


class Countable(NamedTuple):
    words: Terms  # that a claim would use for what is counted
    size: int


class Sheet:
    """It holds no reference to its document, so that it goes when the document does."""

    def __init__(self, document: Document) -> None:
        self.cells: list[Cell] = []  # every amount, in fields and in prose
        self.moments: list[tuple[Unit, Date | Time]] = []
        self.rows: dict[Record, list[Cell]] = defaultdict(list)
        columns: dict[tuple[Record | None, str, int], list[Cell]] = defaultdict(list)
        groups: dict[tuple[Record | None, str, int], list[Unit]] = defaultdict(list)
        for unit in document.units[:_MOST_UNITS]:
            row = row_of(unit)
            place = (row.parent, unit.key, unit.position - row.first if unit.name == UNNAMED else 0)
            values = [value for value in document.values(unit) if value.end > value.start]
            self.moments += ((unit, value) for value in values if isinstance(value, Date | Time))
            numbers = [v for v in values if isinstance(v, Number) and not (v.part or (v.vague and v.amount == 1))]
            cells = [] if is_label(unit) and not unit.name.lower().endswith("year") else numbers
            self.cells += (Cell(unit, number, row) for number in cells)
            self.rows[row] += self.cells[len(self.cells) - len(cells) :]
            if len(cells) == 1 and (unit.is_field or unit.record.is_list) and not cells[0].spelled:
                columns[place].append(self.cells[-1])
            if unit.is_field:
                groups[place].append(unit)
        self.columns = [cells for cells in columns.values() if len(cells) > 1]
        # The values by which the rows of a list fall into groups, each with its rows.
        self.groups = [group for units in groups.values() for group in _grouped(units)]
        lists = (group for group in document.groups if group.is_list or _has_rows(group, groups))
        self.tallies = [Countable(key_terms(group.name), group.size) for group in lists]
        self.tallies += (Countable(key_terms(units[0].key), len(units)) for units in groups.values() if len(units) > 1)


def _has_rows(group: Record, fields: dict[tuple[Record | None, str, int], list[Unit]]) -> bool:
    return bool(group.name) or any(parent is group for parent, *_ in list(fields)[:_MOST_GROUPS])


def _grouped(units: list[Unit]) -> list[tuple[Terms, list[Record]]]:
    counts = Counter(unit.value for unit in units)
    if len(units) < 2 or len(counts) > _MOST_GROUPS:
        return []
    return [
        (terms(value) if not same[0].state else key_terms(same[0].key), [row_of(unit) for unit in same])
        for value in counts
        if (same := [unit for unit in units if unit.value == value])
    ]


def row_of(unit: Unit) -> Record:
    """The nearest row of a list that holds a unit, else its own record."""
    return next((record for record in unit.record.lineage()[:3] if record.is_row), unit.record)


_sheets: WeakKeyDictionary[Document, Sheet] = WeakKeyDictionary()


def sheet_of(document: Document) -> Sheet:
    if (sheet := _sheets.get(document)) is None:
        sheet = _sheets[document] = Sheet(document)
    return sheet
