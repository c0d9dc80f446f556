"""A change "from A to B" must go the way that its verb says, and the way that time runs in the evidence."""

from collections.abc import Iterator
from itertools import combinations

from .. import lang
from ..locating.columns import row_of
from ..locating.matching import Hit, hits_for
from ..locating.signs import direction_of
from ..parsing.claim import Claim
from ..parsing.mentions import Mention
from ..values.kinds import Date, Number, clash
from .case import Case
from .observation import Observation

_FROM = lang.pattern(r"<FROM> +(?:<ABOUT> )?$")
_TO = lang.pattern(r"<TO> +(?:<ABOUT> )?$")
_LONGEST_GAP = 60  # characters between the two ends of a change


def check_trends(case: Case) -> Iterator[Observation]:
    for claim in case.assertions:
        amounts = [v for v in claim.values[:12] if isinstance(v, Number) and not (v.part or v.may_be_year or v.spelled)]
        for one, other in combinations(amounts, 2):
            before, between = claim.text[: one.start], claim.text[one.end : other.start]
            if len(between) > _LONGEST_GAP or clash(one, other) or one.measures[:1] != other.measures[:1]:
                continue
            if (opening := _FROM.search(before)) and _TO.search(between):
                yield from _checked(case, claim, one, other, before[: opening.start()])
            elif (opening := _TO.search(before)) and _FROM.search(between):
                yield from _checked(case, claim, other, one, before[: opening.start()])


def _checked(case: Case, claim: Claim, first: Number, last: Number, lead: str) -> Iterator[Observation]:
    span = min(first.start, last.start), max(first.end, last.end)
    change = last.amount * (last.sign or 1) - first.amount * (first.sign or 1)
    said = direction_of(f"{lead[claim.phrases[claim.phrase_at(span[0])][0] :].lower()} ", "")
    if said * change < 0 and not (first.sign or last.sign):
        message = f'"{claim.written(*span)}" is a {"rise" if change > 0 else "fall"}, and is called the opposite'
        yield Observation(claim, span, "sign", "contradicted", message, cause="trend")
        return
    starts, ends = (hits_for(Mention(claim, number), case.facts) for number in (first, last))
    orders = [(_when(a), _when(b), a) for a in starts[:3] for b in ends[:3] if a.unit.key == b.unit.key != ""]
    if said and orders and all(a and b and a > b for a, b, _ in orders):
        message = f'"{claim.written(*span)}" runs backwards: in the evidence, the first is the later figure'
        yield Observation(claim, span, "sign", "contradicted", message, orders[0][2].unit, "backwards")


def _when(hit: Hit) -> tuple[int, ...]:
    """The date or the year of a value's row, if it has one."""
    row = row_of(hit.unit)
    for unit in hit.document.units[row.first : row.last][:20] if row.is_row else ():
        for value in hit.document.values(unit)[:1] if unit is not hit.unit else ():
            if isinstance(value, Date) and value.readings[0].year:
                return value.readings[0]
            if isinstance(value, Number) and value.may_be_year:
                return (int(value.amount),)
    return ()
