"""Cuts a sentence where its speech act changes, so that a courtesy beside a claim hides nothing."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from .. import lang
from ..words import stems, trimmed

Act = Literal[
    "statement", "advice", "courtesy", "question", "offer", "plan", "request", "refusal", "silence", "title", "code"
]
ASSERTING: tuple[Act, ...] = ("statement", "advice")

_JOINT = lang.pattern(r"[,;:](?= )|[，；—!]| [-–] | (?=(?:<CONTRAST>|<AND>) <SUBJECT>)| (?=<CONTRAST> )(?!wh[io])")
_LEAD = lang.pattern(r"\W*+(?:<OPENER>,? +){0,2}")
_GREETING = lang.pattern(r"(?:<GREETING>\W*+)++")
_NAME = re.compile(r"\W*+(?:[A-Z][\w.]*+ ?){1,3}\W*+")
_PREFACE = lang.pattern(r"\W*+<PREFACE>:? +")
_OPENINGS: dict[Act, re.Pattern[str]] = {
    "courtesy": lang.pattern("<COURTESY>"),
    "advice": lang.pattern("<ADVICE>"),
    "refusal": lang.pattern(r"(?:\w+ )?<REFUSAL>"),
    "offer": lang.pattern("(?:<REQUEST> )?<OFFER>"),
    "plan": lang.pattern("<PLAN>"),
    "request": lang.pattern("<REQUEST>"),
}
_SILENCE = lang.pattern("<SILENCE>|<SILENCE_AFTER>")
_QUESTION = lang.pattern("<QUESTION>")
_CONDITION = lang.pattern("<CONDITION>")
_INVITATION = lang.pattern(r"<CONDITION>.{1,120}? (?:<OFFER>|<REQUEST>)")
_STATEMENT = lang.pattern("<SUBJECT>")
_CONTRAST = lang.pattern(r"\W*+<CONTRAST>(?<!which)(?<!who)")
_LEAD_IN = lang.pattern("<LEAD_IN>")
_YES_OR_NO = lang.pattern(r"\W*+(?:<YES>|<NO>)")


def acts_of(sentence: str) -> Iterator[tuple[int, int, Act]]:
    """The parts of a folded sentence, each with its act."""
    cuts = sorted({0, len(sentence), *(joint.end() for joint in _JOINT.finditer(sentence))})
    parts: list[tuple[int, int, Act | None]] = []
    is_question = sentence.rstrip("\"')” ").endswith(("?", "؟"))
    for start, end in pairwise(cuts):
        if preface := _PREFACE.match(sentence, start, end):
            parts.append((start, preface.end(), "courtesy"))
            start = preface.end()
        previous = parts[-1] if parts else None
        parts.append((start, end, _act(sentence, start, end, previous, is_question=is_question)))
    if is_question and all(act != "question" for *_, act in parts):
        parts = [(start, end, act if act == "courtesy" else "question") for start, end, act in parts]
    merged: list[tuple[int, int, Act]] = []
    following: Act = "statement"
    for start, end, act in reversed(parts):
        following = act or following
        if merged and merged[-1][2] == following:
            end = merged.pop()[1]
        merged.append((start, end, following))
    for start, end, act in reversed(merged):
        start, end = trimmed(sentence, start, end)
        text = sentence[start:end]
        if any(map(str.isalnum, text)):
            is_empty = not (stems(text) or _YES_OR_NO.match(text)) or (text.endswith(":") and _LEAD_IN.match(text))
            yield start, end, "title" if is_empty and act in ASSERTING else act


def _act(
    sentence: str, start: int, end: int, previous: tuple[int, int, Act | None] | None, *, is_question: bool
) -> Act | None:
    """None for a condition or a bare "however", which belongs to what follows."""
    lead = _LEAD.match(sentence, start, end)
    assert lead  # every part of it is optional
    text, before = sentence[lead.end() : end], previous[2] if previous else None
    if before == "question" or (is_question and _QUESTION.match(text)):
        return "question"
    greeting = _GREETING.match(text)
    name = text[greeting.end() :] if greeting else text
    if (greeting and not name) or ((greeting or before == "courtesy") and _is_name(name)):
        return "courtesy"
    if not text or lang.pattern(r"<OPENER>\W*+").fullmatch(text):
        return None
    if _SILENCE.search(text):
        return "silence"
    if opening := next((act for act, pattern in _OPENINGS.items() if pattern.match(text)), None):
        return opening
    if _INVITATION.match(text):
        return "offer"
    if _CONDITION.match(text):
        return before if before != "courtesy" else None
    begins_anew = _STATEMENT.match(text) or _CONTRAST.match(sentence, start, end) or sentence[start - 1] in ";；—!"
    return "statement" if before in (None, "courtesy") or begins_anew else before


def _is_name(text: str) -> bool:
    """Whether this is whom a greeting is for. After "Sure,", a last word with a full stop may be the answer itself."""
    return bool(_NAME.fullmatch(text)) and not (_YES_OR_NO.match(text) or any(map(str.isdigit, text)))
