"""Whether a number follows from others: as a total, mean, count, difference, share, change, conversion or span.

Among enough numbers, any amount is the sum of some two. So families of calculations are tried from the likeliest on,
and a match is worth only as much as it was unlikely: the share of nearby amounts that would have matched as well.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, combinations, pairwise, product
from typing import NamedTuple

from .. import lang
from ..documents.document import Document
from ..documents.passages import Evidence
from ..documents.records import Record, Unit
from ..documents.terms import Terms, key_terms, with_synonyms
from ..parsing.mentions import Mention
from ..values.kinds import Number, Value
from ..values.measures import is_money
from ..values.scanning import scan
from .columns import Cell, Sheet, sheet_of
from .formulas import (
    ANY,
    DAY,
    Operand,
    Operations,
    cues_in,
    of_pairs,
    of_several,
    operand,
    operands,
    running_sums,
    spans_between,
)
from .identity import Identities
from .matching import Reach, reach_of
from .pivots import Table, along, between, shares, tables_in

FEW = 12  # operands; of so few, every pair is tried
_NEAREST = 5
_MOST_ROWS = 40  # that are paired, or matched by name
_MOST_COLUMNS = 40
_MOST_DOCUMENTS = 30
_CLAIMS_AWAY = 40
_EXACT = 1e-6
_WINDOW = 0.3  # amounts within this share of a stated one are nearby
_HOPELESS = 0.45  # when so many nearby amounts would match, nothing more is tried
_CALENDAR = (2, 7, 12, 24, 30, 52, 60, 365)  # factors that no evidence needs to give
_UNSAID_UNITS = {"duration": (1e-3, 1, 60), "data": (1,), "length": (1, 1e3), "mass": (1, 1e3)}  # in the base unit
_UNSAID_SCALES = (1e-2, 1e3, 1e6)  # a column may be in cents, thousands or millions without saying so
# Added to the chance of a match where the answer's words do not suggest a calculation, and where it is far-fetched.
_UNCUED, _FAR_FETCHED = 0.2, 0.3


class Derivation(NamedTuple):
    chance: float = 1.0  # that a wrong number would have been derived as well; 1 if this one was not
    expected: tuple[float, ...] = ()  # what the likeliest calculations give instead


class Calculator:
    """Derives the numbers of one answer. `stated` holds, by claim, the values that have been borne out so far."""

    def __init__(
        self, evidence: Evidence, identities: Identities, subject: Terms, question: str, language: str
    ) -> None:
        self._evidence = evidence
        self._identities = identities
        self._subject = subject
        self._asked = [value for value in scan(question, language) if value.end > value.start][-FEW:]
        self._asked_for = cues_in(question) or (ANY if lang.pattern("<HOW_MUCH>").search(question) else frozenset())
        self.stated: dict[int, list[Value]] = defaultdict(list)
        self.used: dict[int, list[tuple[Document, Unit]]] = defaultdict(list)  # where those values were found

    def derive(self, mention: Mention[Number], *, is_disputed: bool = False) -> Derivation:
        """`is_disputed` says that the evidence has another value for it, or one that it may be a slip of."""
        is_copied = is_disputed and not cues_of(mention) and mention.value.dimension != "percent"
        first, *others = mention.value.readings
        # "1,250" may be 1.25 to some, but nobody writes 100 as "100,000".
        readings = first, *(amount for amount in others if amount > first or not float(amount).is_integer())
        reaches = {amount: reach_of(mention, amount) for amount in readings}
        tried: set[float] = set()
        expected: set[float] = set()
        for surcharge, family in self._plain_families(mention) if is_copied else self._families(mention):
            results = {round(abs(result), 6) for result in family}
            tried |= results
            misses = (abs(r - amount) for amount, reach in reaches.items() for r in results if reach.holds(amount, r))
            miss = min(misses, default=None)
            chance = _chance(tried, mention.value, reaches[mention.value.amount], miss or 0)
            if miss is not None and chance + surcharge < _HOPELESS:
                return Derivation(chance + surcharge)
            if _chance(tried, mention.value, reaches[mention.value.amount], 0) > _HOPELESS:
                break
            if len(tried) <= 4 * FEW and not surcharge:
                expected = tried
        return Derivation(1.0, tuple(sorted(expected)))

    def shown(self, mention: Mention[Value]) -> list[Value]:
        """The values that the answer has borne out, nearest first, and those of the question."""
        at, start = mention.claim.index, mention.value.start
        own = sorted(self.stated.get(at, ()), key=lambda value: abs(value.start - start))
        others = (index for away in range(1, _CLAIMS_AWAY) for index in (at - away, at + away))
        return [*own, *(value for index in others for value in self.stated.get(index, ())[::-1])][:FEW] + self._asked

    def local(self, mention: Mention[Value]) -> list[tuple[Sheet, Unit]]:
        """The units that a claim seems to rest on: those that hold its values, and those that share its words."""
        at = mention.claim.index
        nearest = ((self._evidence.holding(u), u) for u in self._evidence.nearest(mention.claim.text, _NEAREST))
        found = (*self.used.get(at, ()), *nearest, *self.used.get(at - 1, ()), *self.used.get(at + 1, ()))
        return [(sheet_of(document), unit) for document, unit in dict.fromkeys(found)][:FEW]

    def _families(self, mention: Mention[Number]) -> Iterator[tuple[float, Iterable[float]]]:
        """Each with what it adds to the chance of a match."""
        number, cued = mention.value, cues_of(mention)
        columns = self._columns(mention)
        totals = [total for column in columns for total in self._totals(mention, *column)]
        yield from ((0, family) for family in self._shown_families(mention, cued, totals))
        is_suggested = cued or self._asked_for or number.dimension in ("percent", "duration")
        surcharge = 0 if is_suggested else _UNCUED
        yield from self._table_families(mention, cued, surcharge)
        local = self.local(mention)
        rows = [operands(number, (cell.number for cell in cells)) for cells in _rows(local, mention.around)]
        own, shown = operands(number, self.stated.get(mention.claim.index, ())[:FEW]), self._operands(mention)
        nearby = list(dict.fromkeys((*own, *(given for row in rows for given in row))))[:FEW]
        if number.dimension in ("duration", ""):
            yield 0, spans_between(number, [*self.shown(mention), *self.moments(local)])
        yield 0, _in_units(number, (cell.number for cells in _rows(local, mention.around) for cell in cells))
        sums = [Operand(total, "like") for total, _ in totals][:FEW]
        pairs = [*combinations([*shown, *sums], 2), *product(nearby, [*nearby, *sums[:_NEAREST], *shown[:_NEAREST]])]
        for operations, extra in ((cued or self._asked_for or ANY, 0), (ANY, _UNCUED / 2)):
            yield surcharge + extra, (result for row in rows for result in _of_all(number, row, operations))
            yield surcharge + extra, (made for _, cells in columns for made in _down(number, cells, operations))
            yield surcharge + extra, of_pairs(number, (pair for pair in pairs if pair[0] != pair[1]), operations)
        newest = operands(number, (cell.number for _, sheet in self._sheets[:3] for cell in sheet.cells[: 2 * FEW]))
        pool = list(dict.fromkeys((*nearby, *shown, *sums[:_NEAREST], *newest)))[: 2 * FEW]
        by_period = (made for (a, _), factor in product(pool[:FEW], _CALENDAR) for made in (a * factor, a / factor))
        yield 0 if "ratio" in cued else _FAR_FETCHED, by_period
        yield surcharge, (*of_several(number, nearby, ANY), *running_sums(self._listed(mention)))
        yield _UNCUED, of_pairs(number, combinations(pool, 2), ANY)
        yield _UNCUED, (made for row in self._all_rows(columns) for made in _of_all(number, operands(number, row), ANY))
        if is_money(number.measures) or not number.measures:
            yield _FAR_FETCHED, (amount * scale for amount, _ in nearby[:_NEAREST] for scale in _UNSAID_SCALES)
        yield _UNCUED + 2 * surcharge, _in_two_steps(number, pool[: _NEAREST + 2])

    def _plain_families(self, mention: Mention[Number]) -> Iterator[tuple[float, Iterable[float]]]:
        """What needs no word to say that it is calculated: a step from the answer's own figures, or a grand total."""
        yield from ((0, family) for family in self._shown_families(mention, frozenset(), []))
        yield 0, (total for table in self._tables if len(table) > 2 for total in table.totals[0].amounts(mention.value))
        bills = (cells for _, cells in self._columns(mention)[:_NEAREST] if not cells[0].row.is_row and len(cells) > 2)
        yield 0, (sum(operand(mention.value, cell.number).amount for cell in cells) for cells in bills)

    def _shown_families(
        self, mention: Mention[Number], cued: Operations, totals: list[tuple[float, int]]
    ) -> Iterator[Iterable[float]]:
        """Calculations on what the answer itself shows, and on whole lists and columns."""
        number, nearest = mention.value, self._operands(mention)[:_NEAREST]
        own = operands(number, self.stated.get(mention.claim.index, ())[:FEW])
        is_count = number.step == 1 and (not number.measures or number.measures[0].factor >= DAY)
        if is_count:
            yield self._counts(mention, named=True)
        if number.dimension in ("duration", ""):
            yield spans_between(number, self.shown(mention))
        yield _of_all(number, own, cued or ANY)
        yield _of_all(number, nearest, cued)
        if "sum" in cued:
            yield accumulate(reversed(self._listed(mention)))
        if cued or self._asked_for or number.measures:
            yield _of_totals(number, totals, own, cued | self._asked_for)
        if is_count and not number.measures:
            yield self._counts(mention, named=False)

    def _table_families(
        self, mention: Mention[Number], cued: Operations, surcharge: float
    ) -> Iterator[tuple[float, Iterable[float]]]:
        """Calculations on the rows that a claim names, and then on totals."""
        number = mention.value
        named = [row for table in self._tables for row in table.named(mention.scopes)][:FEW]
        totals = [row for table in self._tables for row in table.totals][:FEW]
        if number.dimension != "percent":
            yield 0, (total for row in (*named, *totals) if row.is_sum for total in row.amounts(number))
        # A percentage is always worked out. Any other number that needs an operation unlike its words may be luck.
        unlike = 0 if number.dimension == "percent" else _UNCUED
        for rows in (named, totals):
            for operations, extra in ((cued or self._asked_for or ANY, surcharge), (ANY, unlike)):
                yield extra, (made for row in rows for made in along(number, row, operations))
                yield extra, between(number, rows, operations)
            yield 0, (made for row in rows for made in shares(number, row))

    @cached_property
    def _tables(self) -> list[Table]:
        sheets = self._sheets[:_NEAREST]
        return [table for document, sheet in sheets for table in tables_in(document, sheet, self._identities)][:FEW]

    def _operands(self, mention: Mention[Number]) -> list[Operand]:
        return operands(mention.value, self.shown(mention))

    def _listed(self, mention: Mention[Number]) -> list[float]:
        """The amounts of its kind that the answer gives before a number."""
        number, at = mention.value, mention.claim.index
        earlier = (value for index in range(at - _CLAIMS_AWAY, at + 1) for value in self.stated.get(index, ()))
        alike = (value for value in earlier if isinstance(value, Number) and value.dimension == number.dimension)
        return [amount for amount, role in operands(number, alike) if role == "like"][-_MOST_ROWS:]

    def moments(self, local: list[tuple[Sheet, Unit]]) -> list[Value]:
        """The dates and times nearest to these units, then those of texts with only one or two, such as today's."""
        apart = {
            id(value): (abs(other.position - unit.position), value)
            for sheet, unit in reversed(local)
            for other, value in sheet.moments[: _MOST_ROWS * FEW]
        }
        near = [value for _, value in sorted(apart.values(), key=lambda found: found[0])]
        lone = [value for _, sheet in self._sheets if len(sheet.moments) <= 2 for _, value in sheet.moments]
        return [*near[:FEW], *lone[:_NEAREST]]

    @cached_property
    def _sheets(self) -> list[tuple[Document, Sheet]]:
        """Newest first."""
        return [(document, sheet_of(document)) for document in self._evidence.documents[: -_MOST_DOCUMENTS - 1 : -1]]

    @cached_property
    def _all_columns(self) -> list[tuple[list[Document], list[Cell]]]:
        """Those of lists, the amounts of each record that is no row, and a field that several results have."""
        columns = [([d] * len(cells), cells) for d, sheet in self._sheets for cells in sheet.columns]
        across: dict[str, tuple[list[Document], list[Cell]]] = defaultdict(lambda: ([], []))
        for document, sheet in self._sheets:
            for record, cells in sheet.rows.items():
                if not record.is_row and 1 < len(cells) <= FEW and all(cell.unit.is_field for cell in cells):
                    columns.append(([document] * len(cells), cells))
            for cell in sheet.cells if len(sheet.cells) <= _MOST_ROWS * _NEAREST else ():
                if cell.unit.is_field:
                    across[cell.unit.key][0].append(document)
                    across[cell.unit.key][1].append(cell)
        return columns + [column for column in across.values() if len(set(column[0])) > 1]

    def _columns(self, mention: Mention[Number]) -> list[tuple[list[Document], list[Cell]]]:
        """Those that the claim, or else the answer, has words for come first."""
        near = with_synonyms(mention.around)

        def fit(column: tuple[list[Document], list[Cell]]) -> tuple[bool, bool]:
            key = key_terms(column[1][0].unit.key)
            return bool(key & near), bool(key & self._subject)

        amounts = (column for column in self._all_columns if not all(cell.number.may_be_year for cell in column[1]))
        return sorted(amounts, key=fit, reverse=True)[:_MOST_COLUMNS]

    def _totals(
        self, mention: Mention[Number], documents: list[Document], cells: list[Cell]
    ) -> Iterator[tuple[float, int]]:
        """Sums, each with how many it adds: of a column, of the rows that a claim names, and of price by quantity."""
        scale = 100 if cells[0].number.dimension == "percent" else 1
        amounts = [operand(mention.value, cell.number).amount * scale for cell in cells]
        yield sum(amounts), len(amounts)
        if len(cells) > _MOST_ROWS * FEW:
            return
        names = [self._identities.own(d, c.row) | key_terms(c.unit.name) for d, c in zip(documents, cells, strict=True)]
        common = frozenset.intersection(*names)
        for words in dict.fromkeys((mention.scopes[0], mention.around, self._subject)):
            shared = [len((name - common) & words) for name in names]
            for least in {1, max(shared)} - {0}:
                if 1 < len(some := [a for a, n in zip(amounts, shared, strict=True) if n >= least]) < len(amounts):
                    yield sum(some), len(some)
        rows = [sheet_of(document).rows[cell.row] for document, cell in zip(documents, cells, strict=True)]
        if cells[0].row.is_row and len({*map(len, rows)}) == 1 and len(rows[0]) <= _NEAREST:
            for at in range(rows[0].index(cells[0])):
                yield sum(amount * row[at].number.amount for amount, row in zip(amounts, rows, strict=True)), 0

    def _all_rows(self, columns: list[tuple[list[Document], list[Cell]]]) -> Iterator[list[Number]]:
        rows: dict[Record, list[Cell]] = {}
        for documents, cells in columns[:_NEAREST]:
            rows |= {c.row: sheet_of(d).rows[c.row] for d, c in zip(documents[:FEW], cells, strict=False)}
        return ([cell.number for cell in cells[:_NEAREST]] for cells in rows.values())

    def _counts(self, mention: Mention[Number], *, named: bool) -> Iterator[float]:
        """The lengths of lists, and how many rows have a value: those that the claim has a word for, or any."""
        words = with_synonyms(mention.beside)
        for _, sheet in self._sheets if named else self._sheets[:_NEAREST]:
            yield from (size for names, size in sheet.tallies[-_MOST_ROWS * FEW :] if names & words or not named)
            yield from (len(rows) for names, rows in sheet.groups[: _MOST_ROWS * FEW] if names & mention.scopes[0])
        if not named:
            yield from mention.claim.enumerations()
            yield from (count for word in mention.beside if (count := self._evidence.count(word)) > 1)


def cues_of(mention: Mention[Number]) -> Operations:
    """The operations that the words around a number speak of."""
    claim = mention.claim
    setting = f"{' '.join(claim.item.headings[-1:])} {claim.column_at(mention.value.start)}"
    return cues_in(f"{mention.before} ; {mention.after}") or cues_in(
        f"{claim.text[: mention.value.end][-400:]} {setting}"
    )


def _rows(local: list[tuple[Sheet, Unit]], words: Terms) -> list[list[Cell]]:
    """The amounts of each unit's row. Of a long row, those that a claim has words for and those nearest the unit."""
    rows = []
    for sheet, unit in local:
        record = next((record for record in unit.record.lineage()[:3] if sheet.rows.get(record)), None)
        cells = sheet.rows[record][: _MOST_ROWS * FEW] if record else sheet.cells[:FEW]
        order = {id(c): (not key_terms(c.unit.name) & words, abs(c.unit.position - unit.position)) for c in cells}
        rows.append(sorted(cells, key=lambda cell: order[id(cell)])[: _NEAREST + 1])
    return rows


def _of_all(stated: Number, given: Sequence[Operand], operations: Operations) -> Iterator[float]:
    yield from of_pairs(stated, combinations(given, 2), operations)
    yield from of_several(stated, given, operations)


def _of_totals(
    stated: Number, totals: list[tuple[float, int]], own: list[Operand], cued: Operations
) -> Iterator[float]:
    for total, count in totals:
        yield total
        if count and "ratio" in cued:
            yield total / count
        if stated.dimension == "percent" and total:
            yield from (100 * amount / total for amount, role in own if role == "like")


def _down(stated: Number, cells: list[Cell], operations: Operations) -> Iterator[float]:
    """Within one column: each row against the next and the last against the first, each row's share, and the mean."""
    given = [operand(stated, cell.number) for cell in cells]
    total = sum(amount for amount, _ in given)
    yield total / len(given)
    if len(given) <= FEW:
        pairs = combinations(given, 2) if len(given) <= _NEAREST else (*pairwise(given), (given[0], given[-1]))
        yield from of_pairs(stated, pairs, operations - {"ratio"} or operations)
        amounts = [amount for amount, _ in given]
        yield from (100 * a / total for a in (*amounts, *accumulate(amounts))) if _is_share(stated, total) else ()
        yield from (*accumulate(amounts), *(total - amount for amount in amounts)) if "sum" in operations else ()


def _is_share(stated: Number, total: float) -> bool:
    return stated.dimension == "percent" and total > 0


def _in_units(stated: Number, given: Iterable[Number]) -> Iterator[float]:
    """The evidence often leaves its unit out: milliseconds, bytes, metres."""
    factors = [size / stated.measures[0].factor for size in _UNSAID_UNITS.get(stated.dimension, ())]
    bare = list(dict.fromkeys(number.amount for number in given if not number.measures))[:FEW]
    return (amount * factor for amount in bare for factor in factors)


def _in_two_steps(stated: Number, given: Sequence[Operand]) -> Iterator[float]:
    plain = Number(0, 0, (0,))
    for pair in combinations(given, 2):
        steps = [Operand(abs(made), "like") for made in of_pairs(plain, [pair], ANY)]
        yield from of_pairs(stated, product(steps, given), ANY)


def _chance(results: set[float], stated: Number, reach: Reach, miss: float) -> float:
    """The share of the amounts near a stated one, and as round as it, that would have matched one of the results.

    A match is held only against those as close as it: with no rounding, to the last digit, or within its hedge.
    """
    amount, width = stated.amount, reach.below + reach.above
    if not width:
        return 0.0
    grid = width
    while grid * 10 <= amount * _WINDOW and amount % (10 * round(grid, 6) or 1) == 0:
        grid *= 10
    window = max(amount * _WINDOW, _NEAREST * grid)
    steps = ((result - amount) / grid for result in results if abs(result - amount) <= window)
    rounding = min(next((near for near in (_EXACT, stated.step / 2) if miss <= near), width), width / 2)
    matched = {round(step) for step in steps if abs(step - round(step)) * grid <= rounding} - {0}
    return len(matched) * grid / (2 * window)
