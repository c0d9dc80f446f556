"""Finds the places in the evidence that hold a value, however it is spelled there."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import NamedTuple, cast

from .. import lang
from ..documents.document import Document, in_base
from ..documents.passages import Evidence
from ..documents.records import Unit
from ..parsing.claim import NEAR
from ..parsing.mentions import Mention
from ..values.dates import agree, as_date
from ..values.kinds import Date, Number, Time, Value, Weekday, clash
from ..values.measures import is_money
from ..words import fold, key_words, phrases, stem

MOST_HITS = 100  # in one document; a value that common cannot be told from its other uses

_ABOUT = lang.pattern("(?:<ABOUT>|[~≈]) *$")
_ABOUT_AFTER = lang.pattern(" ?<ABOUT_AFTER>")
_AT_LEAST = lang.pattern("(?:<AT_LEAST>|>) *$")
_AT_MOST = lang.pattern("(?:<AT_MOST>|<) *$")
_FRACTION_KEY = lang.pattern("<FRACTION_KEY>")
_ANY_PERCENT = re.compile(r"%|cent|proz|pct|rate|share|points|[^\x00-\x7f]", re.I)
_ANY_PERIOD = "|".join(f"(?P<{name}>{lang.either(words)})" for name, words in lang.table("PERIODS").items())
_PERIOD = lang.pattern(rf"(?:<PER> |/ ?|\b(?=\w+ly\b|annual))(?:{_ANY_PERIOD})")
_PERIOD_AFTER = re.compile(rf" ?(?:[a-z]+ )??{_PERIOD.pattern}")

# How far the true amount may be from a stated one, as shares of it.
_WIDEST_ROUNDING = 0.1  # "3" is not 2.6
_WIDEST_SCALED_ROUNDING = 0.2  # though "3 million" may be 2.6 million
_ROUND_FIGURE = 0.02  # "850,000"
_CONVERTED = 0.04  # "2 years" is not 26 months, though it is what they round to
_HEDGED = 0.03, 0.3  # "about": at least and at most, by how round the figure is
_BOUNDED = 0.05, 0.5  # "over" and "under", likewise


class Hit(NamedTuple):
    document: Document
    unit: Unit
    value: Value

    @property
    def around(self) -> tuple[str, str]:
        """The words of its phrase before it and after it."""
        before = fold(self.unit.value[max(self.value.start - NEAR, 0) : self.value.start])
        after = fold(self.unit.value[self.value.end : self.value.end + NEAR])
        return before[phrases(before)[-1][0] :], after[: phrases(after)[0][1]]


@dataclass(frozen=True, slots=True)
class Reach:
    """The amounts that a written number may stand for, as distances below and above it."""

    below: float
    above: float

    def holds(self, stated: float, actual: float) -> bool:
        return stated - self.below <= actual <= stated + self.above


def reach_of(mention: Mention[Number], amount: float) -> Reach:
    """A number is exact to its last digit, unless it is hedged or written as a round figure."""
    number, before = mention.value, mention.before[-30:]
    slack = amount * 1e-9
    exact = min(number.step / 2, amount * (_WIDEST_ROUNDING if number.step <= 1 else _WIDEST_SCALED_ROUNDING)) + slack
    round_step = number.step
    while amount and round_step < 1e15 and round(amount / number.step) % round(round_step * 10 / number.step) == 0:
        round_step *= 10
    if 1000 < amount < 2100 and amount % 10 == 0 and re.match(r"'?s\b", mention.after):  # the 1920s
        return Reach(0, 9 if amount % 100 else 99)
    if _ABOUT.search(before) or _ABOUT_AFTER.match(mention.after):
        loose = max(min(round_step / 2, amount * _HEDGED[1]), amount * _HEDGED[0]) + slack
        return Reach(loose, loose)
    bound = max(min(round_step, amount * _BOUNDED[1]), amount * _BOUNDED[0])
    if _AT_LEAST.search(before) or mention.after.startswith("+"):
        return Reach(slack, bound)
    if _AT_MOST.search(before):
        return Reach(bound, slack)
    if number.rounded and amount >= 10_000:
        exact = max(exact, min(round_step / 2, amount * _ROUND_FIGURE))
    return Reach(exact, exact)


def hits_for(mention: Mention[Value], evidence: Evidence) -> list[Hit]:
    """Where the evidence has a number, a date, a weekday or a time. Newest first."""
    return [hit for document in reversed(evidence.documents) for hit in islice(_hits_in(mention, document), MOST_HITS)]


def _hits_in(mention: Mention[Value], document: Document) -> Iterable[Hit]:
    match value := mention.value:
        case Number():
            return _number_hits(cast("Mention[Number]", mention), document)
        case Date():
            ranges = [(d.month * 100 + d.day, d.month * 100 + (d.day or 31)) for d in value.readings]
            found = _candidates(document, (document.between("date", low, high) for low, high in ranges), 10 * MOST_HITS)
            return (
                hit
                for hit in found
                if isinstance(hit.value, Date) and any(agree(a, b) for a in value.readings for b in hit.value.readings)
            )
        case Time() | Weekday():
            shelf, readings = ("time", value.readings) if isinstance(value, Time) else ("weekday", value.readings[:1])
            found = _candidates(document, (document.between(shelf, reading, reading) for reading in readings))
            return (hit for hit in found if isinstance(hit.value, type(value)) and {*readings} & {*hit.value.readings})
    return ()


def _candidates(document: Document, positions: Iterable[Iterable[int]], most: int = MOST_HITS) -> Iterator[Hit]:
    for position in dict.fromkeys(chain.from_iterable(islice(some, most) for some in positions)):
        unit = document.units[position]
        for value in document.values(unit):
            yield Hit(document, unit, value)


def _number_hits(mention: Mention[Number], document: Document) -> Iterator[Hit]:
    number = mention.value
    for amount in number.readings if "" in document.shelves else ():
        reach = reach_of(mention, amount)
        low, high = amount - reach.below, amount + reach.above
        positions = [document.between("", amount, amount), document.between("", low, high)]
        if number.dimension == "percent" or amount < 1:
            positions += [document.between("", low / 100, high / 100), document.between("", low * 100, high * 100)]
        elif is_money(number.measures):
            positions.append(document.between("", amount * 100 - 0.01, amount * 100 + 0.01))
        for measure in number.measures[:3]:
            bounds = sorted(
                in_base(bound, number.sign, measure)
                for bound in (low - 0.5 * (measure.dimension == "temperature"), high)
            )
            positions.append(document.between(measure.dimension, *bounds))
        for hit in _candidates(document, positions):
            if isinstance(hit.value, Number) and _equals(mention, amount, reach, hit.value, hit.unit):
                yield hit


def _equals(mention: Mention[Number], amount: float, reach: Reach, known: Number, unit: Unit) -> bool:
    stated = mention.value
    if known.part and not stated.part:
        return amount in known.readings and (_may_be_part(mention) or bool(known.measures))
    may_be_fraction = unit.is_field and known.amount < 1 and not re.search("%|percent", unit.text)  # `pct: 0.01`
    if stated.dimension == known.dimension == "percent" and may_be_fraction and reach.holds(amount, known.amount * 100):
        return True
    if stated.measures and known.measures:
        return any(_converts(stated, amount, reach, known, reading) for reading in known.readings) or (
            _in_minor_units(stated, amount, known, unit) and not clash(stated, known)
        )
    if any(reach.holds(amount, reading) for reading in known.readings):
        is_no_percentage = stated.dimension == "percent" and (
            known.amount < 1 and _FRACTION_KEY.search(unit.key) if unit.key else not _ANY_PERCENT.search(unit.value)
        )
        return not (known.vague and stated.measures and not known.measures) and not is_no_percentage
    if stated.dimension == "percent":
        is_fraction = known.step < 1 or known.amount == 1
        return is_fraction and known.amount < 10 and reach.holds(amount, known.amount * 100)
    if known.dimension == "percent":
        return stated.step < 1 and reach.holds(amount, known.amount / 100)
    return _in_minor_units(stated, amount, known, unit)


def _in_minor_units(stated: Number, amount: float, known: Number, unit: Unit) -> bool:
    """Payment APIs give `"amount": 1999` for 19.99, and do not say so."""
    in_cents = is_money(stated.measures) and known.step == 1 and abs(known.amount - amount * 100) < 0.01
    return in_cents and stated.step < 1 and "amount" in unit.key and unit.value.lstrip("-").isdigit()


def _converts(stated: Number, amount: float, reach: Reach, known: Number, reading: float) -> bool:
    for ours, theirs in product(stated.measures, known.measures):
        if ours.dimension != theirs.dimension:
            continue
        converted = abs((in_base(reading, known.sign, theirs) - ours.offset) / ours.factor)
        if ours.dimension == "temperature" and ours != theirs:
            is_equal = abs(converted - amount) <= max(reach.above, 0.5)
        else:
            is_hedged = reach.above > stated.step * 0.51
            is_close = ours == theirs or is_hedged or abs(converted - amount) <= amount * _CONVERTED
            is_equal = is_close and reach.holds(amount, converted)
        if is_equal:
            return True
    return False


def _may_be_part(mention: Mention[Number]) -> bool:
    """Whether a number may be a piece of a date or a code. "3 seats" may not."""
    number = mention.value
    if number.measures:
        return False
    following = re.match(r" ([a-z]+)", mention.after)
    counts = mention.claim.language == "en" and following and stem(following[1])
    return not counts or number.amount > 99 or bool(re.search(r"[\d/.:-]$", mention.before))


def has_wrong_period(mention: Mention[Number], hit: Hit) -> bool:
    """Whether an amount is by the year in the claim and by the month, say, in the evidence."""
    ours = _PERIOD_AFTER.match(mention.after)
    theirs = _PERIOD_AFTER.match(hit.unit.value[hit.value.end :][:40].lower()) or _PERIOD.search(
        key_words(hit.unit.name)
    )
    return bool(ours and theirs and ours.lastgroup != theirs.lastgroup)


def in_other_unit(mention: Mention[Number], evidence: Evidence) -> list[Hit]:
    """Where the evidence has the same figure in a unit that makes it another amount."""
    number = mention.value
    documents = reversed(evidence.documents) if number.measures else ()
    found = (_candidates(d, [d.between("", number.amount, number.amount)]) for d in documents)
    return [
        hit
        for hit in islice(chain.from_iterable(found), 10 * MOST_HITS)
        if isinstance(hit.value, Number) and hit.value.measures and hit.value.amount == number.amount
    ]


def is_exact(mention: Mention[Number]) -> bool:
    """False for "about 40" and "over 40"."""
    return not any(hedge.search(mention.before[-30:]) for hedge in (_ABOUT, _AT_LEAST, _AT_MOST))


def weekday_beside(mention: Mention[Value], evidence: Evidence) -> int | None:
    """The true weekday of the date that stands next to a weekday."""
    for date in mention.neighbours:
        gap = mention.claim.text[min(date.end, mention.value.end) : max(date.start, mention.value.start)]
        if (
            isinstance(date, Date)
            and re.fullmatch(r"[ ,.(]*(?:\w{2,3} )?", gap)
            and not lang.pattern("<AND>|<TO>").search(gap)
        ):
            known = [hit.value for hit in hits_for(Mention(mention.claim, date), evidence)]
            years = {day.year for value in (date, *known) if isinstance(value, Date) for day in value.readings} - {0}
            if len(years) == len(date.readings) == 1 and (day := as_date(date.readings[0], years.pop())):
                return day.weekday()
    return None
