"""Numbers that are one slip of the pen from the right one."""

import math
from collections.abc import Sequence

from ..documents.passages import Evidence
from ..documents.terms import terms, with_synonyms
from ..parsing.claim import Claim
from ..parsing.mentions import Mention
from ..values.kinds import Number, clash
from ..values.measures import is_money
from .columns import sheet_of
from .matching import Hit, is_exact

_FEWEST_DIGITS = 3  # any two shorter numbers are near each other
_MOST_CELLS = 3000


def has_one_wrong_digit(stated: Number, amount: float) -> bool:
    """Whether a number is an amount with one digit changed, or two swapped."""
    ours, theirs = _written(stated, stated.amount), _written(stated, amount)
    if len(ours) != len(theirs) or stated.spelled or len(ours) < _FEWEST_DIGITS:
        return False
    changed = [at for at, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b]
    is_swap = len(changed) == 2 and changed[1] - changed[0] <= 2 and sorted(ours) == sorted(theirs)
    return is_swap or (len(changed) == 1 and len(ours.strip("0")) >= _FEWEST_DIGITS)


def _has_moved_point(stated: Number, amount: float) -> bool:
    """By one or two places. A thousand times more or less is mostly the same amount in another unit."""
    digits = _written(stated, stated.amount)
    is_telling = not stated.spelled and len(digits) >= _FEWEST_DIGITS and len(digits.strip("0")) > 1 and amount >= 1
    return is_telling and any(math.isclose(stated.amount, amount * factor) for factor in (0.01, 0.1, 10, 100))


def _written(stated: Number, amount: float) -> str:
    """The digits of an amount, to as many decimals as the stated number has."""
    return f"{amount:.{max(-round(math.log10(stated.step)), 0)}f}".replace(".", "")


def miscopied_number(mention: Mention[Number], claims: Sequence[Claim], evidence: Evidence) -> Hit | None:
    """A number that is one slip from this one, that is on the same matter, and that the answer does not state."""
    number, around = mention.value, with_synonyms(mention.around)
    for document in reversed(evidence.documents) if is_exact(mention) else ():
        for unit, known, row in sheet_of(document).cells[:_MOST_CELLS]:
            is_slip = has_one_wrong_digit(number, known.amount) or _has_moved_point(number, known.amount)
            if not is_slip or clash(number, known):
                continue
            if known.measures and not {*known.measures} & {*number.measures}:
                continue
            beside = document.units[row.first : row.last][:20] if unit.is_field else [unit]
            is_related = any(terms(other.text) & around for other in beside) or len(document.units) == 1
            is_stated = any(isinstance(v, Number) and known.amount in v.readings for c in claims for v in c.values)
            if (is_related or (is_money(number.measures) and number.step < 1)) and not is_stated:
                return Hit(document, unit, known)
    return None
