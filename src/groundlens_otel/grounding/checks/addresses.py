"""Street addresses: the number and the name must stand together in the evidence."""

import re
from collections.abc import Iterator

from .. import lang
from ..documents.passages import Evidence
from ..words import stem_set, stems
from .case import Case
from .observation import Observation

_KINDS = lang.listed("STREETS").replace("/", " ").split()
STREET = re.compile(rf"(?<![\w$.,])(\d{{1,5}})[A-Za-z]? ((?:[A-Z0-9][\w.']{{0,20}} ){{1,3}}?)({'|'.join(_KINDS)})\b")
_COMMON = stem_set("STREETS") | stem_set("NOT_NAMES")
_MOST_PLACES = 200


def check_addresses(case: Case) -> Iterator[Observation]:
    for claim in case.claims:
        for street in STREET.finditer(claim.text):
            if _has_address(int(street[1]), set(stems(street[2])) - _COMMON, case.evidence):
                yield Observation(claim, street.span(), "address", "confirmed")
            else:
                nearest = next(iter(case.facts.nearest(street[0], 1)), None)
                message = f'"{street[0]}" is not an address in the evidence'
                yield Observation(claim, street.span(), "address", "invented", message, nearest, "street")


def _has_address(number: int, words: set[str], evidence: Evidence) -> bool:
    for document in evidence.documents:
        for position in document.between("", number, number)[:_MOST_PLACES]:
            unit = document.units[position]
            near = document.units[max(position - 1, 0) : position + 2] if unit.value.isdigit() else [unit]
            if words <= {word for other in near for word in other.words}:
                return True
    return False
