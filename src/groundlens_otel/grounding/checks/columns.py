"""Sums, means and counts over the lists and records of the evidence."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from .evidence import Document, is_label
from .formulas import in_unit_of
from .identity import Identities, key_terms
from .matching import clash
from .measures import is_money
from .mentions import Mention, terms
from .records import Record, Unit
from .values import Number
from .words import stems

_MOST_TABLES = 300  # the largest are kept
_LONGEST_TABLE = 20_000  # cells; of a longer one, only the length is known
_MOST_COLUMNS = 50
_MOST_NAMED_ROWS = 500
_SMALL_RESULT = 20  # units


@dataclass
class _Table:
    """A list, or a record, with its units by key."""

    document: Document
    group: Record

    @cached_property
    def columns(self) -> dict[str, list[Unit]]:
        columns = defaultdict(list)
        is_small = self.group.last - self.group.first <= _LONGEST_TABLE
        for unit in self.document.units[self.group.first : self.group.last] if is_small else ():
            columns[unit.key if self.group.is_list else unit.name].append(unit)
        return columns

    @cached_property
    def numbers(self) -> list[list[tuple[Unit, Number]]]:
        """The columns that hold amounts."""
        found = []
        for units in list(self.columns.values())[:_MOST_COLUMNS]:
            pairs = (
                (unit, next(iter(self.document.values(unit)), None)) for unit in units if " " not in unit.value[5:-4]
            )
            if column := [
                (u, v) for u, v in pairs if isinstance(v, Number) and not (v.part or v.spelled or is_label(u))
            ]:
                found.append(column)
        return found

    @cached_property
    def tallies(self) -> list[tuple[frozenset[str], int]]:
        """How many rows have each value of a column, by the words that a claim would use for it."""
        found = []
        for key, units in list(self.columns.items())[:_MOST_COLUMNS]:
            tally = Counter(unit.value for unit in units if unit.is_field)
            for value, count in tally.items() if len(tally) <= _MOST_COLUMNS else ():
                found.append((key_terms(key) if value.lower() in ("true", "false") else terms(value), count))
        return found

    @property
    def is_tally(self) -> bool:
        """Whether a record gives things their states, as `{"lamp": "on", "fan": "off", "tv": "on"}` does."""
        units = self.document.units[self.group.first : self.group.last]
        return len({unit.value for unit in units}) < len(units) and not any(unit.state for unit in units)

    @property
    def has_rows(self) -> bool:
        return self.group.is_list or any(len(units) == self.group.size for units in self.columns.values())


class Tables:
    def __init__(self, documents: Sequence[Document], identities: Identities) -> None:
        self._documents = documents
        self._identities = identities

    @cached_property
    def _tables(self) -> list[_Table]:
        tables = (_Table(d, group) for d in self._documents for group in d.groups[-_LONGEST_TABLE:])
        largest = heapq.nlargest(_MOST_TABLES, tables, key=lambda table: table.group.last - table.group.first)
        return [table for table in largest if len(table.group.lineage()) <= 5]

    def totals(self, mention: Mention[Number], cues: frozenset[str], *, shown_only: bool) -> Iterator[list[float]]:
        """For each table: the sums or means of its columns and of the rows a claim names, and price times quantity."""
        stated, around = mention.value, frozenset().union(*mention.scopes)
        for table in self._tables:
            usable = [column for column in table.numbers if not clash(stated, column[0][1])]
            columns = [[in_unit_of(stated, number) * (number.sign or 1) for _, number in column] for column in usable]
            totals: list[float] = []
            for column, amounts in zip(usable, columns, strict=True):
                rows = zip(column, amounts, strict=True) if len(column) <= _MOST_NAMED_ROWS else ()
                named = [a for (unit, _), a in rows if self._identities.own(table.document, unit.record) & around]
                for some in (some for some in (amounts, named) if len(some) > 1):
                    totals += (sum(some), sum(some) / len(some)) if "share" in cues else (sum(some),)
            if table.group.is_list and len(columns) <= 4:
                pairs = (pair for pair in combinations(columns, 2) if len(pair[0]) == len(pair[1]))
                totals += (sum(a * b for a, b in zip(*pair, strict=True)) for pair in pairs)
            elif (
                ("sum" in cues or is_money(stated.measures) or not shown_only)
                and len(columns) > 1
                and len(self._tables) < 6
            ):
                totals.append(sum(map(sum, columns)))
            if totals:
                yield totals

    def columns(self) -> list[list[tuple[Unit, Number]]]:
        """The columns of amounts, of all lists."""
        return [column for table in self._tables if table.group.is_list for column in table.numbers if len(column) > 1]

    def sums(self, stated: Number) -> Iterator[float]:
        """The sum of every column."""
        for table in self._tables:
            yield from (
                sum(in_unit_of(stated, number) for _, number in column) for column in table.numbers if len(column) > 1
            )

    def counts(self, mention: Mention[Number], *, named_only: bool) -> Iterator[float]:
        """The length of a list, or how many of its rows have a word of the claim."""
        counted = frozenset(stems(f"{mention.text} {mention.after}")[1:5]) | mention.beside
        lists = [table for table in self._tables if table.has_rows]
        named = [table for table in lists if key_terms(table.group.name) & counted]
        for table in named or ([] if named_only else lists):
            tallies = [count for words, count in table.tallies if words & mention.scopes[0]]
            if named or len(lists) <= 3 or not table.group.name:
                yield table.group.size
            yield from tallies
        if not (named or named_only):
            yield from self._loose_counts(mention)
            yield from mention.statement.enumerations()
            for document in self._documents:
                units = (document.units[at] for word in counted for at in document.index.get(word, ())[:3])
                yield from (unit.value.count(",") + more for unit in units if "," in unit.value for more in (1, 2))

    def _loose_counts(self, mention: Mention[Number]) -> Iterator[float]:
        """In a small result: the fields of a record, all items together, "the other three", and "two are offline"."""
        if sum(len(document.units) for document in self._documents) > _SMALL_RESULT:
            return
        yield sum(table.group.size for table in self._tables if table.group.is_list)
        has_noun = bool(stems(" ".join(mention.after.split()[:1])))
        for table in self._tables:
            fields = [unit for unit in table.document.units[table.group.first : table.group.last] if unit.is_field]
            is_series = table.group.is_list or len(table.numbers) == table.group.size or table.is_tally
            if is_series:
                yield table.group.size - mention.before.endswith("other ")
            if is_series and not has_noun:
                yield from (count for count in Counter(unit.value for unit in fields).values() if count > 1)

    @cached_property
    def list_sizes(self) -> list[float]:
        """The lengths of short named lists, such as the passengers by whom a price is multiplied."""
        groups = (table.group for table in self._tables)
        return sorted({group.size for group in groups if group.is_list and group.name and 1 < group.size < 10})
