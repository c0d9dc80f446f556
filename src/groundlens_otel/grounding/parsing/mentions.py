"""A value in a claim, with the words around it that say what it is about."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Generic, TypeVar

from .. import lang
from ..documents.terms import Terms
from ..values.kinds import Code, Number, Value
from ..words import Span, stems
from .claim import NEAR, NEIGHBOURS, Claim

V = TypeVar("V", bound=Value, covariant=True)

_POINTER = lang.pattern(r"<POINTER>[ \d,&-]*+(?:<AND> )?$|[\[#](?:\d+, ?)*$")
_LENGTH_OF_ANSWER = lang.pattern("[ -]<POINTER_AFTER>")
_SERIES = lang.pattern(r" ?(?:,|,? ?<AND>|<TO>|-|–|/|vs\.?) ?")
_LARGEST_POINTER = 20
_WORDS_BESIDE = 3


@dataclass(eq=False)
class Mention(Generic[V]):
    claim: Claim
    value: V

    @property
    def text(self) -> str:
        return self.claim.written(*self.span)

    @property
    def span(self) -> Span:
        return self.value.start, self.value.end

    @cached_property
    def around(self) -> Terms:
        return frozenset().union(*self.scopes)

    @cached_property
    def before(self) -> str:
        """The words of its phrase that come before it, in lower case."""
        start = self.claim.phrases[self.claim.phrase_at(self.value.start)][0]
        return self.claim.text[max(start, self.value.start - NEAR) : self.value.start].lower()

    @cached_property
    def after(self) -> str:
        end = self.claim.phrases[self.claim.phrase_at(self.value.start)][1]
        return self.claim.text[self.value.end : min(end, self.value.end + NEAR)].lower()

    @cached_property
    def scopes(self) -> list[Terms]:
        return self.claim.scopes(self.value.start, self.value.end)

    @cached_property
    def neighbours(self) -> list[Value]:
        """The few values on either side of it in its claim."""
        values = self.claim.values
        at = bisect_left(values, self.value.start, key=lambda value: value.start)
        return [value for value in values[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS] if value is not self.value]

    @cached_property
    def others(self) -> list[Value]:
        """The other values of its phrase."""
        start, end = self.value.start - len(self.before), self.value.end + len(self.after)
        return [value for value in self.neighbours if start <= value.start < end]

    @cached_property
    def beside(self) -> Terms:
        """The few words on either side of it, up to the next value, and its column's header."""
        text, value = self.claim.text, self.value
        amounts = [other for other in self.others if not isinstance(other, Code)]
        start = max((o.end for o in amounts if o.end <= value.start), default=value.start - len(self.before))
        end = min((o.start for o in amounts if o.start >= value.end), default=value.end + len(self.after))
        column = self.claim.column_at(value.start)
        before, after = stems(text[start : value.start]), stems(text[value.end : end])
        return frozenset((*before[-_WORDS_BESIDE:], *after[: _WORDS_BESIDE + 1], *stems(column)))

    @property
    def is_in_series(self) -> bool:
        """Whether it is one of "$9 and $29", where the words around belong to both."""
        text, value = self.claim.text, self.value
        alike = [other for other in self.neighbours if type(other) is type(value)]
        gaps = (text[min(other.end, value.end) : max(other.start, value.start)] for other in alike)
        return "respectively" in text or any(map(_SERIES.fullmatch, gaps))

    @property
    def is_reference(self) -> bool:
        """Whether a number points into the answer or its sources, and says nothing of the world: "Option 2", "[1]"."""
        text, value = self.claim.text, self.value
        if not isinstance(value, Number) or value.measures:
            return False
        before, after = text[max(value.start - 40, 0) : value.start].lower(), text[value.end : value.end + 20]
        if _LENGTH_OF_ANSWER.match(after) and (not self.claim.asserts or text.endswith(":")):
            return True
        is_label = re.fullmatch(r" *(?:[a-z]+ ){1,2}", before) and re.match(" *:", after)
        is_marker = (
            re.search(r"(?:^|[ (])$", before) and after.startswith(") ") and before.count("(") == before.endswith("(")
        )
        is_rank = bool(self.claim.item.columns) and value.amount == self._row_number and not before.strip("| ")
        return is_rank or (value.amount <= _LARGEST_POINTER and bool(_POINTER.search(before) or is_label or is_marker))

    @property
    def _row_number(self) -> int:
        claims, item = self.claim.claims, self.claim.item
        above = (claims[at].item.columns is item.columns for at in range(self.claim.index, -1, -1))
        return sum(1 for _ in takewhile(bool, above))
