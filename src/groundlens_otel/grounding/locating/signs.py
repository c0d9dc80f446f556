"""Whether an amount has the sign, or a change the direction, that the evidence gives it."""

from .. import lang
from ..parsing.mentions import Mention
from ..parsing.opposites import DOWN, UP
from ..values.kinds import Number
from ..words import WORD, key_words, stem, stem_set, stems, vocabulary
from .matching import Hit

_COMPARED = dict.fromkeys(vocabulary("MORE"), 1) | dict.fromkeys(vocabulary("LESS"), -1)
_CHANGE = stem_set("CHANGE_KEY")
_DIRECTION_KEYS = vocabulary("DIRECTION_KEY")
_LEVEL = lang.pattern("<LEVEL_KEY>")
_BEFORE_LEVEL = lang.pattern("<LEVEL> +(?:<ABOUT> )?$")
_BELOW_ZERO = lang.pattern("<BELOW_ZERO>")


def has_wrong_sign(mention: Mention[Number], hit: Hit) -> bool:
    stated, known = mention.value, hit.value
    assert isinstance(known, Number)
    is_converted = stated.measures and known.measures and not set(stated.measures) & set(known.measures)
    if known.part or not stated.amount or is_converted:
        return False
    is_change = not _CHANGE.isdisjoint(stems(hit.unit.key))
    ours = stated.sign or direction_of(mention.before, mention.after)
    theirs = known.sign or _direction_in_evidence(hit) or int(is_change and hit.unit.is_field)
    is_temperature = "temperature" in (stated.dimension, known.dimension)
    if not is_change and (is_temperature or _LEVEL.search(hit.unit.key)):  # here no sign means above zero
        if known.sign < 0:
            return stated.sign >= 0 and not _BELOW_ZERO.search(mention.claim.text)
        return stated.sign < 0 and theirs >= 0 and not _BELOW_ZERO.search(hit.unit.text)
    return ours * theirs < 0


def _direction_in_evidence(hit: Hit) -> int:
    if hit.unit.is_field and " " not in hit.unit.value:
        fields = hit.document.units[hit.unit.record.first : hit.unit.record.last][:20]
        trends = [unit.value.lower() for unit in fields if unit.name.lower() in _DIRECTION_KEYS]
        return direction_of(f"{key_words(hit.unit.name)} {' '.join(trends)} ", "")
    return direction_of(*(words.lower() for words in hit.around))


def direction_of(before: str, after: str) -> int:
    """Which way the words around an amount say that it went. In "fell to 7", 7 is a level and has no direction."""
    if _BEFORE_LEVEL.search(before[-20:]):
        return 0
    preceding, following = WORD.findall(before[-80:]), WORD.findall(after[:60])
    if following and following[0] in _COMPARED:
        return _COMPARED[following[0]]
    for word in (*following[:1], *preceding[:-6:-1], *following[1:3]):
        if word == "up" or stem(word) in UP:
            return 1
        if word == "down" or stem(word) in DOWN:
            return -1
    return 0
