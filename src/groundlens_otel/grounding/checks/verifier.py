"""Checks each number, date, time and code of an answer: is it in the evidence, and is it where the claim puts it?"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from .arithmetic import Calculator
from .binding import Binder, is_alike, names_field
from .dates import as_date
from .evidence import Evidence
from .faults import Fault, fault, says
from .matching import Hit, has_code, hits_for, in_other_unit, is_shifted_date, is_tail_of_code, similar_code
from .mentions import Mention, Statement, terms
from .polarity import NEGATION, has_wrong_sign
from .records import Unit
from .scanning import scan
from .values import Code, Date, Number, Time, Value, Weekday
from .words import Span, key_words, stems

_KINDS = {Number: "number", Date: "date", Weekday: "date", Time: "time"}
_CODE_KINDS = {"identifier": "identifier", "path": "identifier", "url": "url", "email": "address"}
# Numbers that point into the answer or the prompt, and say nothing of the world.
_REFERENCE = re.compile(
    r"\b(?:options?|steps?|passages?|parts?|points?|items?|legs?|segments?|choices?|sources?|documents?|methods?|tips?|no\.)"
    r" *(?:\d+(?:,| and| or|-| &)* *)*$|[\[#] *$"
)
_EXAMPLE = re.compile(r"\b(?:e\.g\.|for example|for instance|such as|like|format)\W", re.I)
_NAME_KEY = re.compile(r"name|title|\bid\b|number|code|label|plan|product|sku")


class Verifier:
    def __init__(self, evidence: Evidence, binder: Binder, statements: Sequence[Statement], question: str) -> None:
        self._evidence = evidence
        self._binder = binder
        self._mentions: list[Mention[Any]] = [
            Mention(statement, value)
            for statement in statements
            for value in statement.values
            if not (isinstance(value, Number) and value.part and value.measures)
        ]
        subject = frozenset(word for statement in statements for word in stems(statement.text))
        asked = scan(question[-2000:], statements[0].language if statements else "")
        self._calculator = Calculator(evidence, binder, subject, asked)
        self.confirmed: list[Span] = []

    def faults(self) -> list[Fault]:
        doubts = []
        for mention in self._mentions:
            if doubt := self._doubt(mention):
                doubts.append((mention, *doubt))
            else:
                self._confirm(mention)
        for _ in range(2):  # a total may rest on a subtotal that comes after it
            doubts = [doubt for doubt in doubts if not self._follows(doubt[0], shown_only=doubt[2])]
        return [found for _, found, _ in doubts if found]

    def _confirm(self, mention: Mention[Value]) -> None:
        start = mention.statement.claim.start
        self.confirmed.append((start + mention.value.start, start + mention.value.end))
        if not self._is_reference(mention):
            self._calculator.stated.append(mention)

    def _follows(self, mention: Mention[Any], *, shown_only: bool) -> bool:
        if isinstance(mention.value, Number):
            follows = self._calculator.derives(mention, shown_only=shown_only)
        elif isinstance(mention.value, Date | Weekday):
            follows = self._is_implied_day(mention, shown_only)
        else:
            follows = isinstance(mention.value, Time) and not shown_only and self._calculator.derives_time(mention)
        if follows:
            self._confirm(mention)
        return follows

    def _is_implied_day(self, mention: Mention[Date | Weekday], is_contradicted: bool) -> bool:
        if isinstance(mention.value, Weekday) and (true_day := self._weekday_beside(mention)) is not None:
            return true_day == mention.value.readings[0]
        return is_shifted_date(mention.value, self._evidence, () if is_contradicted else self._calculator.days())

    def _weekday_beside(self, mention: Mention[Value]) -> int | None:
        """The true weekday of the date that stands next to a weekday."""
        for date in mention.statement.values:
            if isinstance(date, Date) and (0 <= date.start - mention.value.end <= 6 or 0 <= mention.value.start - date.end <= 2):
                known = [hit.value for hit in hits_for(Mention(mention.statement, date), self._evidence)]
                years = {day.year for value in (date, *known) if isinstance(value, Date) for day in value.readings} - {0}
                if len(years) == len(date.readings) == 1 and (day := as_date(date.readings[0], years.pop())):
                    return day.weekday()
        return None

    def _doubt(self, mention: Mention[Any]) -> tuple[Fault | None, bool] | None:
        """What is wrong with a value unless it was calculated, and whether the evidence has another in its place."""
        value = mention.value
        if isinstance(value, Code):
            return None if has_code(value, self._evidence) else (self._invented_code(mention), False)
        if self._is_reference(mention) or (isinstance(value, Number) and is_tail_of_code(mention, self._evidence)):
            return None
        if isinstance(value, Weekday) and self._weekday_beside(mention) not in (None, value.readings[0]):
            return self._fault(mention, "date", f'"{mention.text}" is not the weekday of that date', None, True), True
        hits = hits_for(mention, self._evidence)
        if not hits:
            return self._absent(mention)
        if isinstance(value, Number) and all(has_wrong_sign(mention, hit) for hit in hits):
            message = f'"{mention.text}" has the wrong sign or direction; {self._quote(hits[0])}'
            return self._fault(mention, "sign", message, hits[0].unit, True), True
        if not mention.statement.claim.asserts or isinstance(value, Weekday) or NEGATION.search(mention.before):
            return None
        if isinstance(value, Number) and (value.part or value.vague):
            return None
        if rival := self._binder.displaced_by(mention, hits):
            return self._fault(mention, "record", self._contrast(mention, rival), rival.unit, True), True
        if rival := self._binder.displaced_in_prose(mention, hits):
            return self._fault(mention, "record", self._contrast(mention, rival), rival.unit, True, decisive=len(mention.scopes[0]) > 1), True
        return None

    @staticmethod
    def _is_reference(mention: Mention[Value]) -> bool:
        value = mention.value
        if not isinstance(value, Number) or value.measures or value.amount > 20:
            return False
        before = mention.statement.text[max(value.start - 40, 0) : value.start].lower()
        is_label = re.fullmatch(r" *(?:[a-z]+ ){0,2}", before) and re.match(r" *(?::|\) |$)", mention.statement.text[value.end :]) and (before.strip() or ")" in mention.after)
        return bool(_REFERENCE.search(before) or (is_label and not mention.statement.text.endswith(".")) or (before.endswith("(") and mention.after.startswith(") ")))

    def _absent(self, mention: Mention[Any]) -> tuple[Fault | None, bool]:
        value, kind = mention.value, _KINDS[type(mention.value)]
        if isinstance(value, Number) and (others := [h for h in in_other_unit(mention, self._evidence) if self._is_about(mention, h)]):
            message = f'"{mention.text}" is in the wrong unit; {self._quote(others[0])}'
            return self._fault(mention, "unit", message, others[0].unit, True), True
        expected = self._binder.expected(mention)[:1] if not isinstance(value, Weekday) else []
        is_named = bool(expected) and names_field(mention, expected[0].unit)
        rival = expected[0] if expected else self._rival_in_prose(mention)
        if isinstance(value, Number) and (value.vague or not value.amount) and not (is_named and not value.part and mention.text.lower() in ("one", "zero", "0")):
            return None, False
        message = self._contrast(mention, rival) if rival else f'"{mention.text}" is not in the evidence'
        nearest = rival.unit if rival else next(iter(self._evidence.nearest(mention.statement.text, 1)), None)
        return self._fault(mention, kind, message, nearest, rival is not None, decisive=self._is_sure(mention, rival)), is_named

    def _is_about(self, mention: Mention[Value], hit: Hit) -> bool:
        return len(self._evidence.units) < 20 or bool(hit.unit.words & frozenset().union(*mention.scopes))

    def _is_sure(self, mention: Mention[Value], rival: Hit | None) -> bool:
        """Whether an absent value is enough to flag the answer."""
        value, statement = mention.value, mention.statement
        if not statement.claim.asserts:
            if _EXAMPLE.search(statement.text[: value.start]):
                return False
            if isinstance(value, Number):  # "Shall I show 5 more?" proposes; "Shall I refund the $80?" asserts
                return value.dimension.isupper() or value.dimension == "percent" or (value.amount > 99 and not value.measures)
            return rival is not None and not statement.text.rstrip().endswith("?")
        if isinstance(value, Number):
            return rival is not None or not (value.spelled and not value.measures) or len(self._evidence.units) < 10
        return rival is not None or not isinstance(value, Weekday) or len(self._evidence.units) < 10

    def _rival_in_prose(self, mention: Mention[Value]) -> Hit | None:
        """A like value in a sentence that has most of the claim's words."""
        words = mention.scopes[0] or frozenset().union(*mention.scopes[:2])
        for unit in self._evidence.nearest(mention.statement.text, 3):
            shared = len(words & terms(unit.text))
            if not unit.value.endswith("?") and shared >= max(len(words) / 2, 1):
                document = self._evidence.holding(unit)
                for value in document.values(unit):
                    if is_alike(mention.value, value):
                        return Hit(document, unit, value)
        return None

    def _invented_code(self, mention: Mention[Code]) -> Fault:
        code, statement = mention.value, mention.statement
        similar = similar_code(code, self._evidence)
        is_example = not statement.claim.asserts and _EXAMPLE.search(statement.text[: code.start])
        is_sure = similar is not None or code.kind != "identifier" or (len(code.text) > 4 and sum(map(str.isdigit, code.text)) > 1)
        message = f'"{mention.text}" is not in the evidence' + (f"; the nearest is {similar.text}" if similar else "")
        return self._fault(mention, _CODE_KINDS[code.kind], message, similar, similar is not None, decisive=is_sure and not is_example)

    def _contrast(self, mention: Mention[Value], rival: Hit) -> str:
        """ "$239" is not the economy price of HAT083; the tool result says 100"""
        unit = rival.unit
        if not unit.is_field:
            return f'"{mention.text}" is not what the evidence has; {self._quote(rival)}'
        around = frozenset().union(*mention.scopes)
        field = key_words(unit.name)
        if len(path := unit.record.path) and field != path[-1] and not unit.record.is_list and unit.record.name and not any(map(str.isdigit, path[-1])):
            field = f"{field} {path[-1].removesuffix('s')}"
        owner = next((f" of {name.value}" for name in self._names_of(rival) if terms(name.value) & around), "")
        return f'"{mention.text}" is not the {field}{owner}; {says(self._evidence, rival.document)} {unit.value}'

    @staticmethod
    def _names_of(hit: Hit) -> Iterator[Unit]:
        for record in hit.unit.record.lineage()[:3]:
            fields = [u for u in hit.document.units[record.first : record.last][:40] if u.record is record and u.is_field and u is not hit.unit]
            yield from sorted((u for u in fields if any(map(str.isalpha, u.value))), key=lambda u: not _NAME_KEY.search(u.key))

    def _quote(self, hit: Hit) -> str:
        return f"{says(self._evidence, hit.document)} {hit.unit.text if hit.unit.is_field else hit.unit.value[hit.value.start : hit.value.end]}"

    @staticmethod
    def _fault(mention: Mention[Value], kind: str, message: str, unit: Unit | None, contradicts: bool, *, decisive: bool = True) -> Fault:
        span = mention.value.start, mention.value.end
        return fault(mention.statement, span, kind, message, unit, decisive=decisive, contradicts=contradicts)
