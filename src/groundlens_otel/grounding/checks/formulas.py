"""The calculations that an answer's wording allows, and what they make of a few numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations, permutations, product

from .dates import as_date
from .matching import clash
from .measures import is_money
from .mentions import Mention
from .values import Date, Number, Time, Value

DAY = 86400
_CUES = {
    "sum": r"""total|sum\b|altogether|combined|together|in\ all|overall|owe|comes?\ to|came\ to|makes?\ *$
        |adds?\b|plus|\+|both|includ|across|bring|\bbill|between\ them|gesamt|zusammen|totaal|合計|总|共""",
    "difference": r"""differ|remain|left|leav|more|less|fewer|extra|addition|sav[ei]|refund|change|balance|rest\b|after
        |short|gap|\bby\ *$|\bup\b|down\b|[a-z]er\ than|cheaper|net\b|profit|margin|ahead|behind|away|still|another
        |upgrad|increas|decreas|outstanding|free\b|availab|apart|\ -\ |minus|discount|lead\ of|gain|\boff\b|to\ go\b
        |\bback\b|exceed|need|spare|(?:over|under)\ budget""",
    "share": r"""averag|mean\b|each|per\b|apiece|a\ head|split|share|times\ (?:as|more|the|\w+er)|ratio|half|twice
        |a\ (?:day|week|month|year)|monthly|daily|weekly|annual|yearly""",
}
_ASKS_FOR_AMOUNT = re.compile(r"\b(?:how (?:many|much|long)|when|what year)\b", re.I)
_CUE_PATTERNS = {name: re.compile(pattern, re.I | re.X) for name, pattern in _CUES.items()}


@lru_cache(maxsize=256)
def cues_in(text: str) -> frozenset[str]:
    return frozenset(name for name, pattern in _CUE_PATTERNS.items() if pattern.search(text))


def cues_of(mention: Mention[Number]) -> frozenset[str]:
    """The operations that the words around a number speak of. Wording that cannot be read allows all."""
    statement = mention.statement
    setting = f"{' '.join(statement.claim.headings[-1:])} {statement.column_at(mention.value.start)}"
    near = cues_in(mention.before) | cues_in(mention.after)
    if cues := near or cues_in(statement.text[: mention.value.end + 200][-400:] + setting):
        return cues
    return frozenset(() if statement.language == "en" else _CUES)


def cues_of_question(question: str) -> frozenset[str]:
    """The operations that a question may call for. A terse answer names none of its own."""
    return cues_in(question) or frozenset(("sum", "difference") if _ASKS_FOR_AMOUNT.search(question) else ())


@dataclass(slots=True)
class Operands:
    """Numbers sorted by the part that each could play in making a stated one."""

    amounts: list[float] = field(default_factory=list)  # in the stated number's unit
    counts: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    alike: bool = True  # every amount is of the stated number's own kind

    @classmethod
    def of(cls, stated: Number, values: Iterable[Value]) -> "Operands":
        operands = cls()
        for value in values:
            if not isinstance(value, Number) or value.part or (value.vague and value.amount == 1):
                continue
            if value.dimension == "percent":
                operands.rates.append(value.amount / 100)
                continue
            if not value.measures and 0 < value.amount < 1:
                operands.rates.append(value.amount)
            if value.amount > 0 and not (stated.measures and value.dimension == stated.dimension):
                operands.counts.append(value.amount)
            if (stated.dimension == "percent" and (value.amount >= 1 or value.measures)) or (
                stated.dimension != "percent" and not clash(stated, value)
            ):
                operands.amounts.append(in_unit_of(stated, value))
                operands.alike &= bool(value.measures)
        return operands


def in_unit_of(stated: Number, operand: Number) -> float:
    for ours, theirs in product(stated.measures, operand.measures):
        if ours.dimension == theirs.dimension:
            return operand.amount * theirs.factor / ours.factor
    return operand.amount


def signs_for(cues: frozenset[str]) -> list[int]:
    return [1] * ("sum" in cues) + [-1] * ("difference" in cues)


def results_of(stated: Number, operands: Operands, cues: frozenset[str]) -> Iterator[float]:
    """What a step or two of arithmetic makes of the operands. The more there are, the less is tried."""
    amounts = operands.amounts
    if stated.dimension == "percent":
        yield from _percentages(operands)
        return
    signs = signs_for(cues) or [1, -1] * (operands.alike and len(amounts) <= 4)
    yield from (a + sign * b for a, b in combinations(amounts, 2) for sign in signs)
    if 1 in signs and len(amounts) <= 8:
        yield from (sum(some) for size in range(3, len(amounts) + 1) for some in combinations(amounts, size))
    if -1 in signs and len(amounts) <= 5:
        yield from (2 * max(some) - sum(some) for size in (3, 4, 5) for some in combinations(amounts, size))
    pairs = [(a, count) for a, count in product(amounts, set(operands.counts)) if a != count or amounts.count(a) > 1]
    if cues or (stated.measures and len(amounts) <= 6):
        yield from (amount * count for amount, count in pairs)
    if cues and len(amounts) <= 4:
        for (amount, count), other in product(pairs, amounts):
            if other not in (amount, count):
                yield from (
                    made for sign in signs for made in (amount * count + sign * other, (amount + sign * other) * count)
                )
    for amount, rate in product(amounts, operands.rates):
        yield from (amount * rate, amount * (1 + rate), amount * (1 - rate))
    if "share" in cues and amounts:
        yield from (amount / count for amount, count in pairs)
        yield sum(amounts) / len(amounts)
        if len(amounts) <= 3 and is_money(stated.measures):  # by the month and by the year
            yield from (made for amount in amounts for made in (amount * 12, amount / 12))


def _percentages(operands: Operands) -> Iterator[float]:
    for a, b in permutations(operands.amounts, 2):
        if b > 0:
            yield from (100 * a / b, 100 * (a - b) / b, 100 * a / (a + b))
    yield from (100 - 100 * rate for rate in operands.rates)
    yield from (100 * (a + sign * b) for a, b in combinations(operands.rates, 2) for sign in (1, -1))


def running_sums(amounts: Sequence[float]) -> Iterator[float]:
    for first in range(len(amounts)):
        yield from (sum(amounts[first:last]) for last in range(first + 2, len(amounts) + 1))


def spans_between(stated: Number, values: Sequence[Value]) -> Iterator[float]:
    """The time between two times or two dates, in the stated unit."""
    factor = next((measure.factor for measure in stated.measures if measure.dimension == "duration"), 0)
    times = [value.readings[0] for value in values if isinstance(value, Time)]
    if 0 < factor < DAY:
        yield from ((b - a) % 1440 * 60 / factor for a, b in permutations(times, 2))
    days = [value.readings[0] for value in values if isinstance(value, Date)]
    year = max((day.year for day in days), default=0) or 2024
    for first, second in combinations(filter(None, (as_date(day, year) for day in days)), 2):
        apart = abs((second - first).days)
        if factor >= DAY:
            yield from (apart * DAY / factor, (apart + 1) * DAY / factor, apart * DAY // factor)
        elif not factor and apart > 365:
            yield apart // 365.25  # an age
    if factor > 300 * DAY:
        years = [v.amount for v in values if isinstance(v, Number) and not v.measures and 1000 < v.amount < 2200]
        yield from (a - b for a, b in combinations(years, 2))
