"""Whether a date or a time follows from another one and a span of time."""

import datetime
from collections.abc import Iterable, Iterator
from itertools import product

from .. import lang
from ..documents.passages import Evidence
from ..parsing.mentions import Mention
from ..values.dates import as_date
from ..values.kinds import Date, Day, Number, Time, Value, Weekday
from .arithmetic import FEW, Calculator
from .formulas import DAY

_DAYS_AWAY = {
    word.replace("_", " "): int(days) for days, words in lang.table("DAYS_AWAY").items() for word in words.split()
} | {":00+1": 1}
_MONTH = 2629800
_YEARS = (2024, 2025)  # a date with no year may lie in a leap year or not
_MOST_SPANS = 5


def follows(mention: Mention[Date | Weekday | Time], evidence: Evidence, calculator: Calculator) -> bool:
    stated, local, shown = mention.value, calculator.local(mention), calculator.shown(mention)
    amounts = (
        c.number for sheet, unit in local for c in sheet.cells[:200] if abs(c.unit.position - unit.position) < FEW
    )
    spans = _seconds((*shown, *amounts))
    if isinstance(stated, Time):
        minutes = [round(seconds / 60) for seconds in spans if seconds < DAY][:_MOST_SPANS]
        times = [
            at for value in (*shown, *calculator.moments(local)) if isinstance(value, Time) for at in value.readings
        ]
        results = {(at + sign * span) % 1440 for at, span, sign in product(times[:FEW], minutes, (1, -1))}
        return not results.isdisjoint(stated.readings)
    shifts = {days for word, days in _DAYS_AWAY.items() if any(word in d.text for d in evidence.documents)}
    spans = [seconds for seconds in spans if seconds >= DAY][:_MOST_SPANS]
    if isinstance(stated, Weekday):
        days = [(stated.readings[0] - shift) % 7 for shift in shifts]
        return any(document.between("weekday", day, day) for document in evidence.documents for day in days)
    bases = (base for day in stated.readings for base in _bases(day, shifts, spans))
    return any(_is_known(base, evidence) for base in bases)


def _seconds(values: Iterable[Value]) -> list[float]:
    spans = (value for value in values if isinstance(value, Number) and value.dimension == "duration")
    return list(dict.fromkeys(span.amount * span.measures[0].factor for span in spans))


def _bases(day: Day, shifts: set[int], spans: list[float]) -> Iterator[Day]:
    """The days from which this one is one of the shifts, in days, or one of the spans away."""
    for span, sign in product(spans, (1, -1)):
        if span % _MONTH == 0:
            year, month = divmod(day.year * 12 + day.month - 1 + sign * int(span // _MONTH), 12)
            yield Day(year if day.year else 0, month + 1, day.day)
    shifts = shifts | {sign * round(span / DAY) for span in spans for sign in (1, -1) if span < 12 * _MONTH}
    for date, shift in product(filter(None, (as_date(day, year) for year in _YEARS)), shifts):
        base = date - datetime.timedelta(shift)
        yield Day(base.year if day.year else 0, base.month, base.day)


def _is_known(day: Day, evidence: Evidence) -> bool:
    low, high = day.month * 100 + day.day, day.month * 100 + (day.day or 31)
    places = ((d, position) for d in evidence.documents for position in d.between("date", low, high)[:FEW])
    dates = (value for d, position in places for value in d.values(d.units[position]) if isinstance(value, Date))
    return any(not day.year or known.year in (0, day.year) for date in dates for known in date.readings)
