"""A value or a phrase in an answer, with the words around it that say what it is about."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

from .claims import Claim
from .dates import as_date, days_in
from .scanning import scan
from .values import Code, Date, Number, Value
from .words import Span, clauses, fold, stems

V = TypeVar("V", bound=Value, covariant=True)

_LABEL = re.compile(r"\s*([^:]{1,40}):")
_PRONOUN = re.compile(r"(?:It|Its|They|Their|He|She|His|Her|This|That)\b")
_INITIAL = re.compile(r"(?<=[a-z] )[A-HJ-Z]\b(?!')|^[A-Z]$")
_REFERENCE = re.compile(
    r"\b(?:options?|steps?|passages?|parts?|points?|items?|legs?|segments?|choices?|sources?|documents?|methods?|tips?|no\.)"
    r"[ \d,&-]*+(?:(?:and|or) )?$|[\[#](?:\d+, ?)*$"
)
_SHORT_ANSWER = 300
_NEIGHBOURS = 6
NEAR = 200  # characters; words further from a value than this are not about it


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    """What can point to a record: words, the letter of "Plan A", and dates and weekdays however they are spelled."""
    found = {letter.lower() for letter in _INITIAL.findall(text)}
    for value in days_in(fold(text)):
        if isinstance(value, Date):
            if text[value.start] == "\0":
                continue
            text = text[: value.start] + "\0" * (value.end - value.start) + text[value.end :]
            found.update(f"@{day.month}-{day.day}" for day in value.readings)
            found.update(f"@{day.year}" for day in value.readings if day.year)
            found.update(f"@weekday{date.weekday()}" for day in value.readings if (date := as_date(day)))
        elif value.end > value.start:
            found.update(f"@weekday{day}" for day in value.readings)
    words = stems(text)
    return frozenset((*found, *words, *(f"@{word}" for word in words if len(word) == 4 and word.isdigit())))


def _is_stated(value: Value) -> bool:
    """False for what is only implied, and for the pieces of "2 hours 30 minutes"."""
    return value.end > value.start and not (isinstance(value, Number) and value.part and value.measures)


class Statement:
    """A claim, read into clauses and values."""

    def __init__(self, claims: Sequence[Claim], index: int, language: str) -> None:
        self._claims = claims
        self.index = index
        self.claim = claims[index]
        self.language = language
        self.text = fold(self.claim.text)
        self.values = [value for value in scan(self.claim.text, language) if _is_stated(value)]
        self.values.sort(key=lambda value: value.start)

    @property
    def in_short_answer(self) -> bool:
        """A long answer has many chances to look like a mismatch without being one."""
        return self._claims[-1].end < _SHORT_ANSWER

    @cached_property
    def clauses(self) -> list[Span]:
        text = list(self.text)
        for value in self.values:  # the comma of "May 3, 2026" ends no clause
            text[value.start : value.end] = "0" * (value.end - value.start)
        return clauses("".join(text))

    def clause_at(self, offset: int) -> int:
        return min(bisect_left(self.clauses, offset, key=lambda span: span[1]), len(self.clauses) - 1)

    @cached_property
    def setting(self) -> list[frozenset[str]]:
        """The terms that this claim inherits, nearest first: from the lines of its list item, then its headings."""
        texts: list[str] = []
        labels = {label[1] if (label := _LABEL.match(self.text)) else ""}
        for earlier in reversed(self._claims[max(self.index - _NEIGHBOURS, 0) : self.index]):
            if earlier.headings != self.claim.headings or earlier.columns:
                break
            if not self.claim.listed and not texts and _PRONOUN.match(self.text):
                texts.append(earlier.text)
            elif (label := _LABEL.match(fold(earlier.text))) and label[1] not in labels and "" not in labels:
                if not self._is_about_same_thing(earlier):
                    break
                labels.add(label[1])
                texts.append(earlier.text)
            else:
                break
        headings = [terms(heading) for heading in reversed(self.claim.headings)]
        return [*headings[:1], *(terms(text) for text in texts), *headings[1:]]

    def _is_about_same_thing(self, earlier: Claim) -> bool:
        """The lines "Flight: X" and "Price: 9" describe one thing; "Basic: 9" and "Team: 29" describe two."""
        kinds = [type(value) for value in scan(earlier.text, self.language)]
        return kinds != [type(value) for value in self.values]

    def enumerations(self) -> list[int]:
        """How many things the answer itself lists: after a colon in this sentence, or in the list below it."""
        listing = self.text.rpartition(":")[2].strip()
        sizes = (
            [len(re.split(r",? and |, ", listing)) + extra for extra in (0, -1)]
            if re.search(", | and ", listing)
            else []
        )
        items = Counter(claim.headings for claim in self._claims[self.index + 1 : self.index + 200] if claim.listed)
        return sizes + list(items.values())[:1]

    def trim(self, start: int, end: int) -> Span:
        """A clause without the punctuation around it."""
        text = self.text[start:end]
        return start + len(text) - len(text.lstrip(" ,;:()—")), start + len(text.rstrip(" ,;:().!—"))

    def column_at(self, offset: int) -> str:
        at = self.text[:offset].lstrip("| ").count("|")
        return self.claim.columns[at] if at < len(self.claim.columns) else ""

    def scopes(self, start: int, end: int) -> list[frozenset[str]]:
        """The terms around a span, nearest first: its clause, the clauses before, then the setting."""
        at = self.clause_at(start)
        first, last = self.clauses[at]
        own = f"{self.text[first:start][-NEAR:]} ; {self.text[end:last][:NEAR]} ; {self.column_at(start)}"
        before = [self.text[first:last] for first, last in reversed(self.clauses[max(at - _NEIGHBOURS, 0) : at])]
        return [*(terms(text) for text in (own, *before)), *self.setting]


@dataclass(eq=False)
class Mention(Generic[V]):
    statement: Statement
    value: V

    @property
    def text(self) -> str:
        return self.statement.claim.text[self.value.start : self.value.end]

    @cached_property
    def before(self) -> str:
        """The words of its clause that come before it, in lower case."""
        start = self.statement.clauses[self.statement.clause_at(self.value.start)][0]
        return self.statement.text[max(start, self.value.start - NEAR) : self.value.start].lower()

    @cached_property
    def after(self) -> str:
        end = self.statement.clauses[self.statement.clause_at(self.value.start)][1]
        return self.statement.text[self.value.end : min(end, self.value.end + NEAR)].lower()

    @cached_property
    def scopes(self) -> list[frozenset[str]]:
        return self.statement.scopes(self.value.start, self.value.end)

    @cached_property
    def neighbours(self) -> list[Value]:
        """The few values on either side of it in its claim."""
        values = self.statement.values
        at = bisect_left(values, self.value.start, key=lambda value: value.start)
        return [value for value in values[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS] if value is not self.value]

    @cached_property
    def others(self) -> list[Value]:
        """The other values of its clause."""
        start, end = self.value.start - len(self.before), self.value.end + len(self.after)
        return [value for value in self.neighbours if start <= value.start < end]

    @cached_property
    def beside(self) -> frozenset[str]:
        """The few words on either side of it, up to the next value, and its column's header."""
        text, value = self.statement.text, self.value
        amounts = [other for other in self.others if not isinstance(other, Code)]
        start = max((o.end for o in amounts if o.end <= value.start), default=value.start - len(self.before))
        end = min((o.start for o in amounts if o.start >= value.end), default=value.end + len(self.after))
        column = self.statement.column_at(value.start)
        return frozenset((*stems(text[start : value.start])[-3:], *stems(text[value.end : end])[:4], *stems(column)))

    @property
    def is_in_series(self) -> bool:
        """Whether it is one of "$9 and $29", where the words around belong to both."""
        text, value = self.statement.text, self.value
        alike = [other for other in self.neighbours if type(other) is type(value)]
        gaps = (text[min(other.end, value.end) : max(other.start, value.start)] for other in alike)
        return "respectively" in text or any(re.fullmatch(r" ?(?:,|,? ?and|or|to|-|–|/|vs\.?) ?", gap) for gap in gaps)

    @property
    def is_reference(self) -> bool:
        """Whether a number points into the answer or its sources, and says nothing of the world: "Option 2", "[1]"."""
        text, value = self.statement.text, self.value
        if not isinstance(value, Number) or value.measures:
            return False
        before, after = text[max(value.start - 40, 0) : value.start].lower(), text[value.end : value.end + 20]
        if re.match(r"[ -](?:word|sentence|bullet)", after) and re.search("summar|overview|answer|here", text, re.I):
            return True
        is_label = re.fullmatch(r" *(?:[a-z]+ ){1,2}", before) and re.match(" *:", after)
        is_marker = (
            re.search(r"(?:^|[ (])$", before) and after.startswith(") ") and before.count("(") == before.endswith("(")
        )
        return value.amount <= 20 and bool(_REFERENCE.search(before) or is_label or is_marker)
