"""An item put in the wrong list: "the vegan dishes are soup and fish pie", where the pie is among the others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .. import lang
from ..documents.records import Unit
from ..parsing.clauses import CONDITION, NEGATION
from ..parsing.opposites import root_of
from ..words import fold, stems
from .case import Case
from .observation import Observation, Status

_LIST = re.compile(r"(?:^|(?<=[.;] ))(?P<label>[^:.;,]{1,60}): (?P<items>[^:.;]+)")
_SEPARATOR = lang.pattern(",? <AND> |, ")
_OTHER_LISTS = lang.pattern("<CONTRAST>|<COMPARISON>|;")
_NEAREST = 6
_LONGEST_LABEL = 3  # words


class _List(NamedTuple):
    label: frozenset[str]
    items: list[str]
    unit: Unit


def check_lists(case: Case) -> Iterator[Observation]:
    for claim in case.assertions:
        text = claim.text
        if NEGATION.search(text) or CONDITION.search(text) or _OTHER_LISTS.search(text):
            continue
        words, lists = frozenset(stems(text)), list(_lists(case, text))
        for meant in (found for found in lists if found.label and found.label <= words):
            own = {word for item in meant.items for word in stems(item)}
            for other in lists:
                is_unnamed = (
                    other.label - meant.label
                    and len(other.label) <= _LONGEST_LABEL
                    and not (other.label - meant.label) & words
                )
                is_alike = other.unit.record.parent is meant.unit.record.parent or other.label & meant.label
                for item in other.items if is_unnamed and is_alike and own & words - meant.label else ():
                    if (at := text.lower().find(item.lower())) >= 0 and set(stems(item)) - own - meant.label:
                        message = f'"{item}" is in another list; the evidence says {other.unit.text}'
                        span = at, at + len(item)
                        is_sure = other.label & meant.label and len(meant.label) > 1
                        status: Status = "contradicted" if is_sure else "hint"
                        yield Observation(claim, span, "record", status, message, other.unit, "list")
                        return


def _lists(case: Case, text: str) -> Iterator[_List]:
    """Lists of two or more short items near a claim: after a label in prose, or under a key."""
    for unit in case.facts.nearest(text, _NEAREST):
        if unit.record.is_list and unit.record.name and unit.is_field:
            units = case.facts.holding(unit).units[unit.record.first : unit.record.last][:50]
            yield _List(frozenset(stems(unit.key)), [other.value for other in units], unit)
        for found in _LIST.finditer(fold(unit.value if ": " in unit.value else unit.text)):
            items = [item.strip() for item in _SEPARATOR.split(found["items"])]
            if len(items) > 1 and all(0 < len(item.split()) <= 3 for item in items):
                yield _List(frozenset(map(root_of, found["label"].split())), items, unit)
