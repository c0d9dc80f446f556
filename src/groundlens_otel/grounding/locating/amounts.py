"""Whether a sum of money or a dose in a tool call is one that the evidence gives, or is near at hand from it."""

from itertools import islice, product

from ..documents.passages import Evidence
from ..values.kinds import Number
from ..values.measures import MONEY_WORDS, is_money
from .columns import Cell, sheet_of
from .formulas import operand

_MOST_OPERANDS = 200
_LARGEST_COUNT = 100
_HALF_A_CENT = 0.005


def is_known_amount(number: Number, evidence: Evidence) -> bool:
    """The working is not shown, and was often done in an earlier turn, so two steps of it are allowed."""
    is_sum = is_money(number.measures) or not number.measures
    unit = number.measures[0].factor if number.measures else 1
    targets = [amount * unit for amount in number.readings]
    plain = [*number.readings] * (unit == 1 or not is_sum) + targets * is_sum
    cells = [cell for d in reversed(evidence.documents) for cell in islice(sheet_of(d).cells, 25 * _MOST_OPERANDS)]
    alike = [cell for cell in cells if (_is_sum(cell) if is_sum else cell.number.dimension == number.dimension)]
    if not number.amount or not (is_sum or alike):
        return True
    in_base = Number(0, 0, (0,), measures=tuple(measure._replace(factor=1) for measure in number.measures))
    for cell in cells:
        is_bare = not cell.number.measures
        if is_bare and any(abs(known - amount) < _HALF_A_CENT for known in cell.number.readings for amount in plain):
            return True
        # An API that gives `"amount": 4900` takes it back in the same way.
        is_copied = cell.unit.is_field and cell.unit.value.isdigit() and cell.number.amount == number.amount
        if is_copied and (is_bare or is_sum) and (unit == 1 or number.amount >= _LARGEST_COUNT):
            return True
    sums = list(dict.fromkeys(_in_whole_units(in_base, cell.number) for cell in alike))[:_MOST_OPERANDS]
    factors = _factors(cells) | ({2.0} if is_sum else set())
    steps = {round(abs(a + sign * b), 2) for a, b in product([0, *sums], sums) for sign in (1, -1)}
    steps |= {round(made, 2) for a, factor in product(sums, factors) for made in (a * factor, a / factor)}
    steps |= {
        round(sum(cell.number.amount for cell in column), 2)
        for d in evidence.documents
        for column in sheet_of(d).columns
    }
    if not is_sum:
        return any(abs(target - a * f) <= target / 100 for target in targets for a in sums for f in (1, *factors))
    earlier = {made for t in targets for made in (t, *(abs(t + s * a) for a in sums for s in (1, -1)))}
    earlier |= {target / factor for target, factor in product(targets, factors - {2.0})}
    return not steps.isdisjoint(round(candidate, 2) for candidate in earlier)


def _in_whole_units(stated: Number, known: Number) -> float:
    if is_money(known.measures):
        return known.amount * known.measures[0].factor
    return abs(operand(stated, known).amount)


def _is_sum(cell: Cell) -> bool:
    is_bare_result = not cell.unit.key and len(cell.unit.value) <= cell.number.end - cell.number.start + 1
    return is_money(cell.number.measures) or not MONEY_WORDS.isdisjoint(cell.unit.key.split()) or is_bare_result


def _factors(cells: list[Cell]) -> set[float]:
    """The counts and rates that a sum might be multiplied by."""
    factors: set[float] = set()
    for cell in cells:
        number = cell.number
        if number.dimension == "percent" or 0 < number.amount < 1:
            rate = number.amount / 100 if number.dimension == "percent" else number.amount
            factors |= {rate, 1 + rate, abs(1 - rate)}
        elif number.amount < _LARGEST_COUNT and not _is_sum(cell):
            factors.add(number.amount)
    return set(sorted(factors - {0})[:_MOST_OPERANDS])
