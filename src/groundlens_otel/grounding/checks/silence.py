"""A claim that the evidence does not say something, where it does."""

from collections.abc import Iterator

from .. import lang
from ..parsing.clauses import LIGHT, NEGATION
from ..words import stem_set, stems
from .case import Case
from .observation import Observation, Status

_SILENCE = lang.pattern("<SILENCE>|(?P<after><SILENCE_AFTER>)")
_OPEN_QUESTION = lang.pattern(r"\W*<WHY_OR_WHICH>")
_OF_THE_TEXT = stem_set("OF_THE_TEXT")
_NO_VALUE = lang.pattern("<NO_VALUE>")
_NEAREST = 3
_TO_SUSPECT = 0.6  # the share of the topic's words that one sentence or field must have


def check_silence(case: Case) -> Iterator[Observation]:
    for claim in (claim for claim in case.claims if claim.act == "silence"):
        if not (found := _SILENCE.search(claim.text)):
            continue
        topic = claim.text[: found.start()] if found["after"] else claim.text[found.end() :]
        is_open = _OPEN_QUESTION.match(topic)  # the evidence may have its words, and not its answer
        words = frozenset(stems(topic)) - _OF_THE_TEXT - LIGHT
        if not words:  # "The text does not say."
            topic, words = case.question, frozenset(stems(case.question)) - LIGHT
        # What the rest of the answer reports is the setting, and not what is said to be missing.
        is_new = bool(words.difference(*(stems(other.text) for other in case.assertions)))
        for unit in case.facts.nearest(topic, _NEAREST) if is_new else ():
            share = len(words & unit.words) / len(words)
            says_nothing = unit.state == "null" or _SILENCE.search(unit.value) or _NO_VALUE.search(unit.value)
            if share >= _TO_SUSPECT and not (says_nothing or unit.value.endswith("?")):
                is_sure = share == 1 and not is_open and (len(words) > 1 or not NEGATION.search(unit.value))
                span, message = claim.trim(0, len(claim.text)), f'"{claim.written()}" is not so; it says {unit.text}'
                status: Status = "contradicted" if is_sure else "unverified"
                yield Observation(claim, span, "silence", status, message, unit, strength=share)
                break
