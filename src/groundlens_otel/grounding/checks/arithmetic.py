"""Whether a number follows from others: a sum, a difference, a product, a share, a count or a span of time.

Among enough numbers, any amount is the sum of some two. So each family of calculations is tried only if few of its
results fall near the stated amount, which makes a match unlikely to be chance.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, product

from .binding import Binder, key_terms
from .dates import as_date
from .evidence import Document, Evidence, is_label
from .matching import Hit, Reach, clash, reach_of
from .mentions import Mention, terms
from .records import Record, Unit
from .values import Date, Number, Time, Value
from .words import stems

_MOST_OPERANDS = 12
_MOST_IN_COLUMN = 40
_MOST_UNITS = 20_000  # in one document, beyond which only its whole columns are added up
_LIKELIEST_CHANCE = 0.3
_CUES = {
    "sum": r"total|sum\b|altogether|combined|together|in all|overall|owe|comes? to|add|plus|\+|both|all |includ|across|bring|new |now\b|with |pay|due|bill|between|gesamt|zusammen|totaal|合計|总|共",
    "difference": r"differ|remain|left|more|less|fewer|extra|addition|sav[ei]|cheaper|dearer|pricier|refund|change|balance|rest\b|after|short|over\b|under\b|gap|by |up\b|down\b|[a-z]er than|net\b|profit|margin|ahead|behind|away|still|another|upgrad|increas|decreas|outstanding|free|availab|apart| - |minus|discount|exceed|need|credit",
    "share": r"averag|mean\b|each|per\b|apiece|split|share|times|ratio|rate|half|twice|a (?:day|week|month|year)|monthly|daily|weekly",
}  # fmt: skip
_CUE_PATTERNS = {name: re.compile(pattern, re.I) for name, pattern in _CUES.items()}


class Calculator:
    """Derives the numbers of one answer. `stated` are the answer's values that have been borne out so far."""

    def __init__(self, evidence: Evidence, binder: Binder, subject: frozenset[str], question: Sequence[Value]) -> None:
        self._evidence = evidence
        self._binder = binder
        self._subject = subject
        self._asked = [value for value in question if value.end > value.start][-_MOST_OPERANDS:]
        self.stated: list[Mention[Value]] = []

    def derives(self, mention: Mention[Number], *, shown_only: bool = False) -> bool:
        """With `shown_only`, every operand must be in the answer or the question, or be a whole column."""
        number = mention.value
        cues = _cues(mention)
        for family in self._families(mention, cues, shown_only):
            results = {round(abs(result), 6) for result in family}
            for amount in number.readings:
                reach = reach_of(mention, amount)
                if any(reach.holds(amount, result) for result in results) and (
                    len(results) < 12 or _chance(results, amount, reach, number.step) <= _LIKELIEST_CHANCE
                ):
                    return True
        return False

    def days(self) -> set[int]:
        """The few spans of whole days that the answer or a short evidence speaks of."""
        spans = {seconds / 86400 for seconds in self._durations()}
        return {round(days) for days in spans if days >= 1} if len(spans) <= 4 else set()

    def derives_time(self, mention: Mention[Time]) -> bool:
        """Whether a time is another one plus or minus a duration, as after a delay."""
        minutes = {round(seconds / 60) for seconds in self._durations() if seconds < 86400}
        times = [value for value in self._moments if isinstance(value, Time)]
        results = {(at + sign * span) % 1440 for time in times for at in time.readings for span in minutes for sign in (1, -1)}
        return len(results) <= 24 and not results.isdisjoint(mention.value.readings)

    def _durations(self) -> set[float]:
        known = [hit.value for hit in self._numbers] if len(self._numbers) <= _MOST_OPERANDS else []
        numbers = (v for v in (*known, *(other.value for other in self.stated)) if isinstance(v, Number))
        return {number.amount * number.measures[0].factor for number in numbers if number.dimension == "duration"}

    def _families(self, mention: Mention[Number], cues: set[str], shown_only: bool) -> Iterator[Iterable[float]]:
        number = mention.value
        nearest = sorted(self.stated, key=lambda other: abs(other.statement.index - mention.statement.index))
        shown = [other.value for other in nearest[: 2 * _MOST_OPERANDS]] + self._asked
        if number.dimension == "duration" or not number.measures:
            yield _spans(number, shown)
            if not shown_only and (cues or number.measures):
                yield _spans(number, self._moments)
        if not number.measures and number.step == 1:
            yield self._counts(mention, shown_only)
        operands = _operands(number, shown)
        counts = [value.amount for value in shown if isinstance(value, Number) and _is_multiplier(value, number)]
        rates = [value.amount / 100 for value in shown if isinstance(value, Number) and value.dimension == "percent"]
        yield _combine(number, operands[:_MOST_OPERANDS], cues, counts, rates)
        if "sum" in cues:
            yield _running_sums(_operands(number, [other.value for other in sorted(nearest[:40], key=_place)]))
        if cues:
            yield self._aggregates(mention, cues)
        if shown_only:
            return
        known = [hit.value for hit in self._numbers]
        if len(known) <= _MOST_OPERANDS:
            counts += [value.amount for value in known if isinstance(value, Number) and _is_multiplier(value, number)]
            rates += [_rate(hit) for hit in self._numbers if _rate(hit)]
            yield _combine(number, [*_operands(number, known), *operands[:4]], cues, counts, rates)
            return
        counts += self._list_sizes
        for pool in self._pools(mention) if cues else ():
            yield _combine(number, pool, cues, (), ())
            yield (amount * count for amount in pool for count in counts)
            yield (abs(a + sign * b) for a, b in product(pool, operands[:6]) for sign in _signs(cues))
        if cues:
            yield (result * count for result in _combine(number, operands[:6], cues, (), ()) for count in {1, *counts})
            yield (amount * count for amount in operands for count in counts)

    @cached_property
    def _documents(self) -> list[Document]:
        """Newest first. Instructions come last: their numbers are the least likely operands."""
        pairs = zip(self._evidence.passages[::-1], self._evidence.documents[::-1], strict=True)
        return [document for _, document in sorted(pairs, key=lambda pair: pair[0].source == "system")]

    @cached_property
    def _hits(self) -> list[Hit]:
        small = (document for document in self._documents if len(document.units) <= _MOST_UNITS)
        return [Hit(d, unit, value) for d in small for unit in d.units for value in d.values(unit)]

    @cached_property
    def _numbers(self) -> list[Hit]:
        numbers = (hit for hit in self._hits if isinstance(hit.value, Number) and not hit.value.part)
        return [hit for hit in numbers if not (is_label(hit.unit) or hit.value.vague)]  # type: ignore[union-attr]

    @cached_property
    def _moments(self) -> list[Value]:
        moments = [hit.value for hit in self._hits if isinstance(hit.value, Date | Time)]
        return moments if len(moments) <= _MOST_OPERANDS else []

    @cached_property
    def _list_sizes(self) -> list[float]:
        sizes = (group.size for document in self._documents for group in document.groups if group.is_list and group.name)
        return sorted({size for size in sizes if 1 < size < 10})

    def _pools(self, mention: Mention[Number]) -> Iterator[list[float]]:
        """Sets of unstated numbers that belong together: one column's, first those of the records the answer names."""
        around = frozenset().union(*mention.scopes)
        columns: dict[str, list[Hit]] = defaultdict(list)
        for hit in self._numbers:
            assert isinstance(hit.value, Number)
            if hit.unit.is_field:
                if not clash(mention.value, hit.value) and (hit.value.amount > 20 or not mention.value.measures):
                    columns[hit.unit.key].append(hit)
            elif hit.value.dimension == mention.value.dimension and terms(hit.unit.value) & around:
                columns[""].append(hit)
        named = [hits for key, hits in columns.items() if not key or key_terms(key.split()[-1]) & self._subject or key_terms(key) & around]
        for hits in named[:_MOST_OPERANDS]:
            if len(hits) <= _MOST_IN_COLUMN:
                yield _operands(mention.value, [hit.value for hit in hits])

    @cached_property
    def _tables(self) -> list[tuple[Document, Record, dict[str, list[Unit]]]]:
        """Each list or record with its units by key, and so its columns."""
        tables = []
        for document in self._documents:
            for group in document.groups:
                if len(group.lineage()) <= 5 and (group.is_list or len(document.units) <= _MOST_UNITS):
                    columns = defaultdict(list)
                    for unit in document.units[group.first : group.last]:
                        columns[unit.key if group.is_list else unit.name].append(unit)
                    tables.append((document, group, columns))
        return tables

    def _aggregates(self, mention: Mention[Number], cues: set[str]) -> Iterator[float]:
        """The sum or mean of a column, of the rows that a claim names, of price times quantity, or of a record."""
        around = frozenset().union(*mention.scopes)
        for document, group, columns in self._tables:
            numeric = {key: amounts for key, units in columns.items() if (amounts := self._amounts(document, units, mention))}
            for key, amounts in numeric.items():
                named = [a for a, u in zip(amounts, columns[key], strict=True) if self._binder.identity(document, u.record) & around] if len(amounts) <= 500 else []
                for some in (amounts, named):
                    if len(some) > 1:
                        yield sum(some) / (len(some) if "share" in cues else 1)
                        yield sum(some)
            if "sum" in cues and len(numeric) <= 6:
                if group.is_list:
                    pairs = (pair for pair in combinations(numeric.values(), 2) if len(pair[0]) == len(pair[1]))
                    yield from (sum(a * b for a, b in zip(*pair, strict=True)) for pair in pairs)
                elif len(self._tables) < 6:
                    yield sum(map(sum, numeric.values()))

    def _amounts(self, document: Document, units: list[Unit], mention: Mention[Number]) -> list[float]:
        amounts = []
        for unit in units if units[0].is_field and not is_label(units[0]) else ():
            value = next(iter(document.values(unit)), None)
            if not isinstance(value, Number) or value.part or clash(mention.value, value):
                return []
            amounts.append(_in_unit_of(mention.value, value) * (-1 if value.sign < 0 else 1))
        return amounts

    def _counts(self, mention: Mention[Number], shown_only: bool) -> Iterator[float]:
        """The length of a list, or how many of its rows have a word of the claim."""
        around, counted = mention.scopes[0], frozenset(stems(mention.after)[:3])
        lists = [t for t in self._tables if t[1].is_list or any(len(units) == t[1].size for units in t[2].values())]
        named = [table for table in lists if key_terms(table[1].name) & counted]
        for document, group, columns in named or ([] if shown_only else lists):
            if named or len(lists) <= 3 or not group.name:
                yield group.size
            for key, units in columns.items() if group.size <= 5000 else ():
                tally = Counter(unit.value for unit in units if unit.is_field)
                for value, count in tally.items() if len(tally) <= _MOST_IN_COLUMN else ():
                    if terms(value) & around or (value.lower() in ("true", "false") and key_terms(key) & around):
                        yield count
        if not (shown_only or named):
            yield from mention.statement.enumerations()
            yield from (len(unit.value.split(",")) for d in self._documents for word in counted for at in d.index.get(word, ())[:3] if "," in (unit := d.units[at]).value)


def _place(mention: Mention[Value]) -> tuple[int, int]:
    return mention.statement.index, mention.value.start


def _cues(mention: Mention[Number]) -> set[str]:
    """The operations that a claim's wording allows. Wording that cannot be read allows all."""
    statement = mention.statement
    if statement.language != "en" and len(statement.text.split()) != 2:
        return set(_CUES)
    near = f"{mention.before} {mention.after}"
    wider = f"{statement.text} {' '.join(statement.claim.headings[-1:])} {statement.column_at(mention.value.start)}"
    for text in (near, wider):
        if cues := {name for name, pattern in _CUE_PATTERNS.items() if pattern.search(text)}:
            return cues
    return set()


def _signs(cues: set[str]) -> list[int]:
    return [1] * ("sum" in cues) + [-1] * ("difference" in cues)


def _in_unit_of(stated: Number, operand: Number) -> float:
    for ours, theirs in product(stated.measures, operand.measures):
        if ours.dimension == theirs.dimension:
            return operand.amount * theirs.factor / ours.factor
    return operand.amount


def _operands(stated: Number, values: Iterable[Value]) -> list[float]:
    numbers = (value for value in values if isinstance(value, Number) and not (value.part or value.vague))
    if stated.dimension == "percent":
        return [number.amount for number in numbers]
    return [_in_unit_of(stated, number) for number in numbers if not clash(stated, number)]


def _is_multiplier(value: Number, stated: Number) -> bool:
    return value.amount > 1 and not value.part and value.dimension not in (stated.dimension or "-", "percent")


def _rate(hit: Hit) -> float:
    assert isinstance(hit.value, Number)
    if hit.value.dimension == "percent":
        return hit.value.amount / 100
    return hit.value.amount if 0 < hit.value.amount < 1 or "rate" in hit.unit.key else 0


def _combine(
    stated: Number, operands: Sequence[float], cues: set[str], counts: Sequence[float], rates: Sequence[float]
) -> Iterator[float]:
    """What one step makes of the operands."""
    pairs = list(combinations(operands, 2))
    if stated.dimension == "percent":
        for a, b in pairs + [(b, a) for a, b in pairs]:
            yield from (100 * a / b, 100 * (a - b) / b, 100 * a / (a + b)) if b > 0 and a >= 0 else ()
        yield from (100 - 100 * rate for rate in rates)
        yield from (100 * (a + sign * b) for a, b in combinations(rates, 2) for sign in (1, -1))
        return
    yield from (a + sign * b for a, b in pairs for sign in _signs(cues) or [1] * (len(operands) <= 4))
    if "sum" in cues and len(operands) <= 8:
        yield from (sum(some) for size in range(3, len(operands) + 1) for some in combinations(operands, size))
    if "difference" in cues and len(operands) <= 5:
        yield from (2 * max(some) - sum(some) for size in (3, 4) for some in combinations(operands, size))
    products = [amount * count for amount, count in product(operands, dict.fromkeys(counts)) if amount != count or operands.count(amount) > 1]
    if len(operands) <= 6 or cues:
        yield from products
    if len(operands) <= 4 and cues:
        yield from (made + sign * amount for made, amount in product(products, operands) for sign in _signs(cues))
    yield from (amount * factor for amount, rate in product(operands, rates) for factor in (rate, 1 + rate, 1 - rate))
    if "share" in cues:
        yield from (amount / count for amount, count in product(operands, counts))
        yield from [sum(operands) / len(operands)] if operands else ()
    if stated.measures and len(operands) <= 3 and re.search("[A-Z]", stated.dimension):
        yield from (amount * 12 for amount in operands if "share" in cues)


def _running_sums(operands: Sequence[float]) -> Iterator[float]:
    for first in range(len(operands)):
        yield from (sum(operands[first:last]) for last in range(first + 2, len(operands) + 1))


def _spans(stated: Number, values: Sequence[Value]) -> Iterator[float]:
    """The time between two times or two dates, in the stated unit."""
    factor = next((measure.factor for measure in stated.measures if measure.dimension == "duration"), 0)
    times = [value.readings[0] for value in values if isinstance(value, Time)]
    for a, b in combinations(times, 2) if 0 < factor < 86400 else ():
        yield from ((b - a) % 1440 * 60 / factor, (a - b) % 1440 * 60 / factor)
    days = [value.readings[0] for value in values if isinstance(value, Date)]
    year = max((day.year for day in days), default=0) or 2024
    for first, second in combinations(filter(None, (as_date(day, year) for day in days)), 2):
        apart = abs((second - first).days)
        if factor >= 86400:
            yield from (apart * 86400 / factor, (apart + 1) * 86400 / factor, apart * 86400 // factor)
        elif not factor and apart > 365:
            yield apart // 365.25  # an age


def _chance(results: set[float], amount: float, reach: Reach, step: float) -> float:
    """The share of the amounts near this one that would have matched a result just as well."""
    width = max(reach.below + reach.above, step)
    window = max(amount * 0.3, 5 * width)
    return len({round(result / width) for result in results if abs(result - amount) <= window}) * width / (2 * window)
