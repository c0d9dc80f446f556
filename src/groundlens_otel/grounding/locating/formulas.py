"""What a step of arithmetic makes of a few numbers, in the unit of a stated one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, permutations, product
from typing import Literal, NamedTuple

from .. import lang
from ..parsing.opposites import DOWN, UP
from ..values.dates import as_date
from ..values.kinds import Date, Number, Time, Value, clash
from ..words import stems

DAY = 86400
Operations = frozenset[str]

_CUES = {name: re.compile(lang.either(words), re.I) for name, words in lang.table("CALCULATIONS").items()}
ANY: Operations = frozenset(_CUES)
_LARGEST_SUBSET = 6
_ANY_LEAP_YEAR = 2024


@lru_cache(maxsize=1024)
def cues_in(text: str) -> Operations:
    """The operations that some words speak of."""
    is_change = not (UP | DOWN).isdisjoint(stems(text))
    return frozenset(name for name, cue in _CUES.items() if cue.search(text) or (is_change and name == "difference"))


class Operand(NamedTuple):
    amount: float
    role: Literal["like", "rate", "other"]  # like the stated number, and in its unit; a percentage, as a fraction


def operand(stated: Number, number: Number) -> Operand:
    if number.dimension == "percent":
        return Operand(number.amount * number.measures[0].factor / 100, "rate")
    amount = number.amount * (number.sign or 1)
    if stated.dimension == "percent" and number.measures:  # a share of two amounts needs them in one unit
        return Operand(amount * number.measures[0].factor, "like")
    for ours, theirs in product(stated.measures, number.measures):
        if ours.dimension == theirs.dimension:
            return Operand(amount * theirs.factor / ours.factor, "like")
    return Operand(amount, "other" if clash(stated, number) and stated.dimension != "percent" else "like")


def operands(stated: Number, values: Iterable[Value]) -> list[Operand]:
    numbers = (value for value in values if isinstance(value, Number) and not value.part and value.amount)
    takes_years = stated.dimension in ("", "duration")
    usable = (n for n in numbers if not (n.vague and n.amount == 1) and (takes_years or not n.may_be_year))
    return [operand(stated, number) for number in usable]


def of_pairs(stated: Number, pairs: Iterable[tuple[Operand, Operand]], operations: Operations) -> Iterator[float]:
    for one, other in pairs:
        (a, first), (b, second) = (other, one) if one.role == "rate" else (one, other)
        if not (a and b):
            continue
        if stated.dimension == "percent":
            yield from _percentages(a, b, (first == "rate") + (second == "rate"), operations)
        elif second == "rate":
            yield from (100 * (a - b), a / b) if first == "rate" else (a * b, a * (1 + b), a * (1 - b), a / (1 + b))
        else:
            if first == second == "like":
                yield from (a + b,) * ("sum" in operations) + (a - b,) * ("difference" in operations)
            if not operations.isdisjoint(("sum", "ratio")):
                yield a * b
            if "ratio" in operations:
                yield from (a / b, b / a)


def _percentages(a: float, b: float, rates: int, operations: Operations) -> Iterator[float]:
    is_change, is_share = "difference" in operations, operations != {"difference"}
    if rates == 2 or (not rates and 0 < a < 1 and 0 < b < 1):
        yield from (100 * (a - b),) * is_change + (100 * (a + b),) * is_share
    if rates != 1 and is_change:
        yield from (100 * (a - b) / b, 100 * (a - b) / a)
    if rates != 1 and is_share:
        yield from (100 * a / b, 100 * b / a)
    if not rates and is_share and a + b:
        yield from (100 * a / (a + b), 100 * b / (a + b))


def of_several(stated: Number, given: Sequence[Operand], operations: Operations) -> Iterator[float]:
    """Sums and means of three or more, one less the others, and what is left of 100%."""
    is_share = stated.dimension == "percent"
    amounts = [a * (100 if is_share else 1) for a, role in given if role == ("rate" if is_share else "like")]
    amounts = amounts[:_LARGEST_SUBSET]
    if is_share:
        yield from (100 - amount for amount in (*amounts, sum(amounts)))
    for some in (some for size in range(3, len(amounts) + 1) for some in combinations(amounts, size)):
        yield from (sum(some),) * ("sum" in operations) + (2 * max(some) - sum(some),) * ("difference" in operations)
    if "ratio" in operations and len(amounts) > 1:
        yield sum(amounts) / len(amounts)


def running_sums(amounts: Sequence[float]) -> Iterator[float]:
    for first in range(len(amounts)):
        yield from (sum(amounts[first:last]) for last in range(first + 2, len(amounts) + 1))


def spans_between(stated: Number, values: Sequence[Value]) -> Iterator[float]:
    """The time between two times or two dates, in the stated unit."""
    factor = next((measure.factor for measure in stated.measures if measure.dimension == "duration"), 0)
    times = [value.readings[-1] for value in values if isinstance(value, Time)]
    if 0 < factor < DAY:
        yield from (((b - a) % 1440 or 1440) * 60 / factor for a, b in permutations(times, 2))
    days = [value.readings[0] for value in values if isinstance(value, Date)]
    year = max((day.year for day in days), default=0) or _ANY_LEAP_YEAR
    dates = (as_date(day._replace(day=day.day or 1), year) for day in days)
    for first, second in combinations(filter(None, dates), 2):
        apart = abs((second - first).days)
        if factor >= DAY:
            yield from (apart * DAY / factor, (apart + 1) * DAY / factor, apart * DAY // factor)
        elif not factor:
            yield apart // 365.25 or apart  # an age, or days that the claim calls something else
