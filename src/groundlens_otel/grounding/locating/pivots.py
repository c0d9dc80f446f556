"""A table as an analyst works on it: by the rows that a claim names, by groups of rows, and by its totals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ..documents.document import Document
from ..documents.records import UNNAMED, Record
from ..documents.terms import Terms
from ..values.kinds import Number
from .columns import Cell, Sheet
from .formulas import Operations, of_pairs, operand
from .identity import Identities

_MOST_ROWS = 60
_MOST_COLUMNS = 8
_FEW_GROUPS = 4  # so few are compared with each other even where the claim names none, as two months are

Column = tuple[str, int]  # its key, and its place if it has no name
Numbers = dict[Column, Number]


class Slice(NamedTuple):
    """One row of a table, or the sum of several."""

    numbers: Numbers
    whole: Numbers  # the totals of its table
    is_sum: bool

    def amounts(self, stated: Number) -> list[float]:
        return [operand(stated, number).amount for number in self.numbers.values()]


class Table:
    def __init__(self, rows: dict[Record, Numbers], names: dict[Record, Terms], groups: list[list[Record]]) -> None:
        common = frozenset.intersection(*names.values())
        self._rows = rows
        self._names = {row: own - common for row, own in names.items()}
        self._groups = groups
        self._whole = _summed(list(rows.values()))
        large = [group for group in groups if len(group) * _FEW_GROUPS >= len(rows)]
        self.totals = [self._row(list(rows)), *map(self._row, large[:_FEW_GROUPS])]
        if len(rows) == 2:
            self.totals += (self._row([row]) for row in rows)

    def __len__(self) -> int:
        return len(self._rows)

    def named(self, scopes: Sequence[Terms]) -> list[Slice]:
        """The rows that the nearest words name, and their sum."""
        for scope in scopes:
            if named := [row for row, names in self._names.items() if names & scope]:
                singly = [self._row([row]) for row in named] if len(named) <= _FEW_GROUPS else []
                groups = [group for group in self._groups if set(group) < set(named)]
                return singly + [self._row(some) for some in (*groups[:_FEW_GROUPS], named) if len(some) > 1]
        return []

    def _row(self, rows: list[Record]) -> Slice:
        numbers = _summed([self._rows[row] for row in rows]) if len(rows) > 1 else self._rows[rows[0]]
        return Slice(numbers, self._whole, len(rows) > 1)


def tables_in(document: Document, sheet: Sheet, identities: Identities) -> Iterator[Table]:
    by_list: dict[Record | None, dict[Record, Numbers]] = defaultdict(dict)
    for row, cells in sheet.rows.items():
        if row.is_row and cells and len(by_list[row.parent]) <= _MOST_ROWS:
            amounts = [cell for cell in cells if cell.unit.is_field and not _is_year(cell)]
            by_list[row.parent][row] = {_column(cell): cell.number for cell in amounts[:_MOST_COLUMNS]}
    for rows in (rows for rows in by_list.values() if 1 < len(rows) <= _MOST_ROWS):
        groups = [group for _, group in sheet.groups if 1 < len(group) < len(rows) and group[0] in rows]
        years = {row: {f"{cell.number.amount:g}" for cell in sheet.rows[row] if _is_year(cell)} for row in rows}
        names = {row: identities.own(document, row) | years[row] for row in rows}
        yield Table(rows, names, [[row for row in group if row in rows] for group in groups])


def along(stated: Number, row: Slice, operations: Operations) -> Iterator[float]:
    """One column against another: a rate, a margin, a price by a quantity."""
    given = [operand(stated, number) for number in row.numbers.values()]
    return of_pairs(stated, combinations(given, 2), operations)


def between(stated: Number, rows: Sequence[Slice], operations: Operations) -> Iterator[float]:
    """One row against another, in each column that they share."""
    for one, other in combinations(rows, 2):
        if one.is_sum == other.is_sum:
            shared = (column for column in one.numbers if column in other.numbers)
            pairs = [(operand(stated, one.numbers[key]), operand(stated, other.numbers[key])) for key in shared]
            yield from of_pairs(stated, pairs, operations - {"ratio"} or operations)


def shares(stated: Number, row: Slice) -> Iterator[float]:
    for column, number in row.numbers.items() if stated.dimension == "percent" else ():
        if total := row.whole[column].amount:
            yield 100 * number.amount / total


def _summed(rows: list[Numbers]) -> Numbers:
    columns: dict[Column, list[Number]] = defaultdict(list)
    for row in rows:
        for column, number in row.items():
            columns[column].append(number)
    return {
        column: replace(numbers[0], readings=(sum(number.amount * (number.sign or 1) for number in numbers),), sign=0)
        for column, numbers in columns.items()
    }


def _column(cell: Cell) -> Column:
    return cell.unit.key, cell.unit.position - cell.row.first if cell.unit.name == UNNAMED else 0


def _is_year(cell: Cell) -> bool:
    return cell.number.may_be_year and cell.unit.name.lower().endswith("year")
