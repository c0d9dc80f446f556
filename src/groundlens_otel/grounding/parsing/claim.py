"""A claim: a sentence, list item or table row, or the part of one that has a single speech act."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from .. import lang
from ..documents.terms import Terms, terms
from ..values.kinds import Number, Value
from ..values.scanning import scan
from ..words import Span, fold, language_of, phrases, sentences
from .acts import ASSERTING, Act, acts_of
from .clauses import Clause, clauses_of
from .drafts import Draft
from .listing import LONGEST_ROW, Item, items_of
from .references import Citation, citations_in

NEIGHBOURS = 6  # claims, phrases or values on either side of one, that may say what it is about
NEAR = 200  # characters; words further from a value than this are not about it

_LABEL = re.compile(r"\s*([^:]{1,40}):")
_PRONOUN = lang.pattern("<PRONOUN>")
_REPORT = lang.pattern(r"(?:<REPORT> |^\W*(?=\w+ed (?:the|an?|your)\b))(?P<verb><DONE>)")
_LONGEST_LIST = 200


@dataclass(eq=False)
class Claim:
    """Spans within a claim count in `text`, which is folded and has its citation marks blanked."""

    draft: Draft
    start: int  # in the draft's plain text
    text: str
    act: Act
    item: Item
    citations: list[Citation]
    language: str
    claims: list["Claim"] = field(repr=False)  # all those of the answer
    index: int  # its place among them

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def asserts(self) -> bool:
        """False for a courtesy, question, offer, plan, request, refusal, title or line of code."""
        return self.act in ASSERTING

    def written(self, start: int = 0, end: int | None = None) -> str:
        """Some of its words as the model wrote them, but for emphasis."""
        return self.draft.text[self.start + start : self.end if end is None else self.start + end]

    @cached_property
    def values(self) -> list[Value]:
        """Those that it states: not what they imply, nor the pieces of "2 hours 30 minutes"."""
        found = (value for value in scan(self.text, self.language) if value.end > value.start)
        stated = (value for value in found if not (isinstance(value, Number) and value.part and value.measures))
        return sorted(stated, key=lambda value: value.start)

    @property
    def clauses(self) -> list[Clause]:
        return clauses_of(self.text)

    @cached_property
    def reports(self) -> list[Span]:
        """The verbs by which the speaker reports having done something."""
        return [found.span("verb") for found in _REPORT.finditer(self.text)]

    @cached_property
    def phrases(self) -> list[Span]:
        """Its parts between commas and conjunctions."""
        text = list(self.text)
        for value in self.values:  # the comma of "May 3, 2026" ends no phrase
            text[value.start : value.end] = "0" * (value.end - value.start)
        return phrases("".join(text))

    def phrase_at(self, offset: int) -> int:
        return min(bisect_left(self.phrases, offset, key=lambda span: span[1]), len(self.phrases) - 1)

    @cached_property
    def setting(self) -> list[Terms]:
        """The terms that it inherits, nearest first: from the lines of its list item, then from its headings."""
        texts: list[str] = []
        labels = {label[1] if (label := _LABEL.match(self.text)) else ""}
        for earlier in reversed(self.claims[max(self.index - NEIGHBOURS, 0) : self.index]):
            if earlier.item.headings != self.item.headings or earlier.item.columns:
                break
            if not texts and _PRONOUN.match(self.text) and (self.start > self.item.start or not self.item.listed):
                texts.append(earlier.text)
                continue
            label = _LABEL.match(earlier.text)
            # "Flight: X" and "Price: 9" describe one thing; "Basic: 9" and "Team: 29" describe two.
            is_sibling = [*map(type, earlier.values)] == [*map(type, self.values)]
            if not label or label[1] in labels or "" in labels or is_sibling:
                break
            labels.add(label[1])
            texts.append(earlier.text)
        headings = [terms(heading) for heading in reversed(self.item.headings)]
        return [*headings[:1], *(terms(text) for text in texts), *headings[1:]]

    def scopes(self, start: int, end: int) -> list[Terms]:
        """The terms around a span, nearest first: its phrase, the phrases before, then the setting."""
        at = self.phrase_at(start)
        first, last = self.phrases[at]
        own = f"{self.text[first:start][-NEAR:]} ; {self.text[end:last][:NEAR]} ; {self.column_at(start)}"
        before = [self.text[first:last] for first, last in reversed(self.phrases[max(at - NEIGHBOURS, 0) : at])]
        return [*(terms(text) for text in (own, *before)), *self.setting]

    def column_at(self, offset: int) -> str:
        at = self.text[:offset].lstrip("| ").count("|")
        return self.item.columns[at] if at < len(self.item.columns) else ""

    def enumerations(self) -> list[int]:
        """How many things the answer itself lists: at the end of this claim, or in the list below it."""
        parts = len(lang.pattern(",? <AND> |, ").split(self.text.rpartition(":")[2]))
        below = self.claims[self.index + 1 : self.index + _LONGEST_LIST]
        items = Counter(item.headings for item in dict.fromkeys(claim.item for claim in below) if item.listed)
        return [parts, parts - 1] * (parts > 1) + list(items.values())[:1]

    def trim(self, start: int, end: int) -> Span:
        """A span without the punctuation around it."""
        text = self.text[start:end]
        return start + len(text) - len(text.lstrip(" ,;:()—")), start + len(text.rstrip(" ,;:().!—"))


def parse(drafts: Iterable[Draft], question: str = "") -> list[Claim]:
    """The claims of an answer, in order."""
    claims: list[Claim] = []
    for draft in drafts:
        language = language_of(draft.text) or language_of(f"{draft.text} {question[:NEAR]}")
        for item in items_of(draft.text):
            line = fold(draft.text[item.start : item.end])
            citations = citations_in(line) if item.form != "code" else []
            line = _without_marks(line, citations)
            parts = _parts(line, item)
            for at, (start, end, act) in enumerate(parts):
                # A citation after a full stop belongs to the sentence before it.
                reach = parts[at + 1][0] if at + 1 < len(parts) else len(line)
                own = [c for c in citations if (start if at else 0) <= c.start < reach]
                first, last = min([start, *(c.start for c in own)]), max([end, *(min(c.end, reach) for c in own)])
                own = [c._replace(start=c.start - first, end=min(c.end, last) - first) for c in own]
                text = line[first:last]
                claims.append(Claim(draft, item.start + first, text, act, item, own, language, claims, len(claims)))
    return claims


def _without_marks(line: str, citations: list[Citation]) -> str:
    letters = list(line)
    for citation in citations:
        if citation.is_mark:
            letters[citation.start : citation.end] = " " * (citation.end - citation.start)
    return "".join(letters)


def _parts(line: str, item: Item) -> list[tuple[int, int, Act]]:
    if len(line) < LONGEST_ROW and (item.form != "text" or item.columns):
        return [(0, len(line), "statement" if item.form == "text" else item.form)]
    return [(start + a, start + b, act) for start, end in sentences(line) for a, b, act in acts_of(line[start:end])]
