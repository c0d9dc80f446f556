"""One text of evidence, read into units and indexed by word and by value."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from .. import lang
from ..values.dates import as_date, from_timestamp
from ..values.kinds import Code, Date, Measure, Number, Time, Value, Weekday
from ..values.measures import MEASURES, MONEY_WORDS, declared_scales, is_money, measures_of_key
from ..values.scanning import scan
from ..words import fold, key_words, language_of, stems, vocabulary
from .mixtures import read
from .records import Builder, Record, Unit

_MOST_WORDS = 200_000  # in one index; any more are looked for in the text
_OPENING = 20_000  # characters, within which a text may declare the scale of its tables
_UNIT_KEYS = vocabulary("UNIT_KEY")
_MEASURED_KEYS = vocabulary("MEASURED_KEY")
_LABEL_KEYS = vocabulary("LABEL_KEY")
_MOMENT_KEY = lang.pattern("<MOMENT_KEY>")
_UNIX_TIMES = 5e8, 4.2e9  # from 1985 to 2103


class _Shelf:
    """Positions of units, sorted by an amount that each holds."""

    def __init__(self) -> None:
        self._amounts = array("d")
        self._positions = array("I")

    def add(self, amount: float, position: int) -> None:
        if not self._positions or (self._amounts[-1], self._positions[-1]) != (amount, position):
            self._amounts.append(amount)
            self._positions.append(position)

    def sort(self) -> None:
        order = sorted(range(len(self._amounts)), key=self._amounts.__getitem__)
        self._amounts = array("d", (self._amounts[at] for at in order))
        self._positions = array("I", (self._positions[at] for at in order))

    def between(self, low: float, high: float) -> Sequence[int]:
        return self._positions[bisect_left(self._amounts, low) : bisect_right(self._amounts, high)]


class Document:
    """One text of evidence. Nothing in it changes once it is read, so threads can share it."""

    def __init__(self, text: str, columns: tuple[str, ...] = ()) -> None:
        builder = Builder(columns=columns)
        read(text, builder)
        builder.finish()
        self.units = builder.units
        self.groups = builder.groups
        self.scales = declared_scales(text[:_OPENING])
        self.language = language_of(" ".join(unit.value for unit in self.units[:200] if not unit.is_field))
        self.index: dict[str, list[int]] = {}  # stem -> positions of the units that have it
        self.codes: dict[str, int] = {}  # Code.text -> position of the first unit that has it
        self.flags: dict[str, list[Unit]] = {}  # the fields that are true, false or null, by name
        self.abbreviations: set[str] = set()  # fields such as "JFK" and "DE"
        self.shelves: dict[str, _Shelf] = defaultdict(_Shelf)  # by dimension or kind of value; "" for bare amounts
        self.value_count = 0
        self._record_measures = self._stated_measures()
        self._field_measures = {  # from a field such as `"retention_unit": "months"`
            (unit.record, key_words(unit.name).removesuffix(" unit")): MEASURES.get(unit.value.lower(), ())
            for unit in self.units
            if unit.key.endswith(" unit")
        }
        self._key_measures = {name: measures_of_key(name) for name in {unit.name for unit in self.units}}
        key_stems = {key: stems(key) for key in {unit.key for unit in self.units}}
        for unit in self.units:
            is_amount = not unit.value.strip("0123456789.-") and not is_label(unit)
            for word in {*key_stems[unit.key], *(() if is_amount else stems(unit.value))}:
                if word in self.index or len(self.index) < _MOST_WORDS:
                    self.index.setdefault(word, []).append(unit.position)
            if unit.state:
                self.flags.setdefault(unit.name, []).append(unit)
            elif unit.key and 1 < len(unit.value) < 5 and unit.value.isalpha() and unit.value.isupper():
                self.abbreviations.add(unit.value)
            for value in self.values(unit):
                self.value_count += 1
                self._shelve(value, unit.position)
        self.shelves = dict(self.shelves)
        for shelf in self.shelves.values():
            shelf.sort()

    @cached_property
    def text(self) -> str:
        """Every key and value, folded and in lower case, for looking up what is copied letter by letter."""
        names = dict.fromkeys(record.name for record in self.groups) | dict.fromkeys(self._key_measures)
        return fold("\n".join((*(unit.value for unit in self.units), *names))).lower()

    def has(self, word: str) -> bool:
        """Whether any unit has this stem."""
        return word in self.index or (len(self.index) == _MOST_WORDS and word in self.text)

    def between(self, shelf: str, low: float, high: float) -> Sequence[int]:
        return self.shelves[shelf].between(low, high) if shelf in self.shelves else ()

    def values(self, unit: Unit) -> list[Value]:
        """The values in a unit, with the measure that its key or its record gives them, and their pieces."""
        values = list(scan(unit.value, self.language))
        if len(values) == 1 and isinstance(number := values[0], Number) and unit.key:
            if not number.measures and number.end - number.start == len(unit.value):
                values[:] = self._keyed(number, unit)
            return values + self._in_key(unit)
        if unit.is_field:  # a field's clock runs to 24 hours
            values = [
                replace(v, readings=v.readings[:1]) if isinstance(v, Time) and _is_24h(unit) else v for v in values
            ]
        pieces = [piece for value in values if not isinstance(value, Number) for piece in _pieces(value, unit.value)]
        return values + pieces + self._in_key(unit)

    def _in_key(self, unit: Unit) -> list[Value]:
        return _values_in_key(unit.name, self.language) if unit.name and unit.name != unit.value else []

    def _keyed(self, number: Number, unit: Unit) -> list[Value]:
        measures, scale = self._key_measures[unit.name]
        if not measures and (self._record_measures or self._field_measures):
            measures = self._measures_nearby(unit)
        seconds = number.amount / 1000 if number.amount > _UNIX_TIMES[1] else number.amount
        if _UNIX_TIMES[0] < seconds < _UNIX_TIMES[1] and _MOMENT_KEY.search(unit.key):
            date, time = from_timestamp(seconds, number.end)
            return [number, date, time, *_pieces(date, "")]
        if not measures and scale == 1:
            return [number]
        readings = (number.amount * scale, number.amount) if scale != 1 else number.readings
        return [replace(number, readings=readings, measures=measures)]

    def _stated_measures(self) -> dict[Record, tuple[Measure, ...]]:
        """The records with a field such as `"currency": "EUR"`."""
        fields = (unit for unit in self.units if unit.name.lower() in _UNIT_KEYS)
        return {unit.record: measures for unit in fields if (measures := MEASURES.get(unit.value.lower()))}

    def _measures_nearby(self, unit: Unit) -> tuple[Measure, ...]:
        words = set(key_words(unit.name).split())
        if measures := self._field_measures.get((unit.record, key_words(unit.name))):
            return measures
        for record in unit.record.lineage()[:4]:
            if measures := self._record_measures.get(record):
                applies = (
                    words & MONEY_WORDS if is_money(measures) else record is unit.record and words & _MEASURED_KEYS
                )
                return measures if applies else ()
        return ()

    def _shelve(self, value: Value, position: int) -> None:
        match value:
            case Number():
                for amount in value.readings:
                    self.shelves[""].add(amount, position)
                    for measure in value.measures[:3]:
                        self.shelves[measure.dimension].add(in_base(amount, value.sign, measure), position)
            case Date():
                for day in value.readings:
                    self.shelves["date"].add(day.month * 100 + day.day, position)
            case Time() | Weekday():
                for reading in value.readings:
                    self.shelves["time" if isinstance(value, Time) else "weekday"].add(reading, position)
            case Code():
                self.codes.setdefault(value.text, position)


@lru_cache(maxsize=1024)
def _values_in_key(name: str, language: str) -> list[Value]:
    values = scan(name if not name.islower() else name.replace("_", " ").title(), language)
    found = [replace(v, start=0, end=0) for value in values for v in (value, *_pieces(value, name))]
    return [replace(value, part=True) if isinstance(value, Number) else value for value in found]


def in_base(amount: float, sign: int, measure: Measure) -> float:
    """An amount in its dimension's base unit. Only a temperature keeps its sign, which its conversion needs."""
    signed = -amount if sign < 0 and measure.dimension == "temperature" else amount
    return signed * measure.factor + measure.offset


def is_label(unit: Unit) -> bool:
    """Whether a field's digits name something, as an order number or a year does, and do not measure it."""
    return unit.key.rpartition(" ")[2] in _LABEL_KEYS


def _is_24h(unit: Unit) -> bool:
    return not re.search("[ap]\\.?m", unit.value, re.I)


def _pieces(value: Value, text: str) -> Iterator[Value]:
    """What else a value bears out: a date its year and its weekday, an identifier its digits."""
    amounts: list[float] = []
    if isinstance(value, Date):
        amounts = [field for field in value.readings[0] if field]
        if weekdays := tuple(date.weekday() for day in value.readings if (date := as_date(day))):
            yield Weekday(value.start, value.start, weekdays)
    elif isinstance(value, Time):
        hour, minute = divmod(value.readings[0], 60)
        amounts = [hour, hour % 12 or 12, minute]
    elif isinstance(value, Code):
        written = text[value.start : value.end][:200]
        if degrees := re.fullmatch(r"(\d{1,3})([CF])", written):  # a seat, or a temperature
            yield Number(value.start, value.end, (float(degrees[1]),), measures=MEASURES[degrees[2].lower()])
        amounts = [
            float(digits) for digits in re.findall(r"[0-9]{1,30}", written) + re.findall(r"[0-9]+\.[0-9]+", written)
        ]
    for amount in dict.fromkeys(amounts):
        yield Number(value.start, value.end, (float(amount),), part=True)
