"""Whether an amount has the sign, or a change the direction, that the evidence gives it."""

import re

from .matching import Hit
from .mentions import Mention
from .values import Number
from .words import WORD, key_words, stem, stem_set, stems

UP = stem_set(
    """rose rise risen increased grew grown growth gained climbed jumped higher surged soared rallied advanced profit
    raised inflow earned surplus stieg gestiegen augmenté hausse subió aumentó"""
)
DOWN = stem_set(
    """fell fall fallen dropped decreased declined shrank shrunk lost loss lower slipped dipped plunged tumbled reduced
    reduction cut slid shed contracted deficit sank gesunken fiel baissé baisse bajó cayó"""
)
_COMPARED = {"more": 1, "above": 1, "ahead": 1, "less": -1, "fewer": -1, "below": -1, "behind": -1, "cheaper": -1}
_CHANGE = stem_set("change chg delta growth diff difference variance return yoy mom qoq pnl net profit trend movement")
_LEVEL = re.compile(r"\btemp|balance|\b(?:low|high)\b")
_BELOW_ZERO = re.compile(r"\b(?:owe\w*|overdra\w+|negative|debt|due|below|minus|in the red|arrears)\b", re.I)


def has_wrong_sign(mention: Mention[Number], hit: Hit) -> bool:
    stated, known = mention.value, hit.value
    assert isinstance(known, Number)
    is_converted = stated.measures and known.measures and not set(stated.measures) & set(known.measures)
    if known.part or not stated.amount or is_converted:
        return False
    is_change = not _CHANGE.isdisjoint(stems(hit.unit.key))
    ours = stated.sign or _direction(mention.before, mention.after)
    theirs = known.sign or _direction_in_evidence(hit) or int(is_change and hit.unit.is_field)
    is_temperature = "temperature" in (stated.dimension, known.dimension)
    if not is_change and (is_temperature or _LEVEL.search(hit.unit.key)):  # here no sign means above zero
        if known.sign < 0:
            return stated.sign >= 0 and not _BELOW_ZERO.search(mention.statement.text)
        return stated.sign < 0 and theirs >= 0 and not _BELOW_ZERO.search(hit.unit.text)
    return ours * theirs < 0


def _direction_in_evidence(hit: Hit) -> int:
    if hit.unit.is_field and " " not in hit.unit.value:
        fields = hit.document.units[hit.unit.record.first : hit.unit.record.last][:20]
        trends = [unit.value.lower() for unit in fields if unit.name.lower() in ("direction", "trend")]
        return _direction(f"{key_words(hit.unit.name)} {' '.join(trends)} ", "")
    return _direction(*(words.lower() for words in hit.around))


def _direction(before: str, after: str) -> int:
    """Which way the words around an amount say that it went. In "fell to 7", 7 is a level and has no direction."""
    if re.search(r"\b(?:to|from|at|auf|à) +(?:about |around |just |nearly )?$", before[-20:]):
        return 0
    if re.search(r"\b(?:put on|made|returned|positive) +$", before[-20:]):
        return 1
    preceding, following = WORD.findall(before[-80:]), WORD.findall(after[:60])
    if following and following[0] in _COMPARED and not re.match(r" more (?:affordable|efficient)", after):
        return _COMPARED[following[0]]
    for word in (*following[:1], *preceding[:-6:-1], *following[1:3]):
        if word == "up" or stem(word) in UP:
            return 1
        if word == "down" or stem(word) in DOWN:
            return -1
    return 0
