"""Checks each number, date, time and code of an answer: is it in the evidence, and is it where the claim puts it?"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from .arithmetic import Calculator
from .binding import Binder, is_counterpart, names_field, rivals_in_prose
from .codes import has_code, is_tail_of_code, similar_code
from .dates import as_date
from .evidence import Evidence
from .faults import Fault, contrast, fault, quote, says
from .formulas import cues_in
from .identity import Identities
from .matching import Hit, has_wrong_period, hits_for, in_other_unit, is_shifted_date
from .measures import is_money
from .mentions import Mention, Statement, terms
from .negation import NEGATION
from .records import Unit
from .signs import has_wrong_sign
from .values import Code, Date, Number, Time, Value, Weekday
from .words import Span, stem

_KINDS = {Number: "number", Date: "date", Weekday: "date", Time: "time"}
_CODE_KINDS = {"identifier": "identifier", "path": "identifier", "url": "url", "email": "address"}
_ENOUGH_FAULTS = 100  # to stop at; more would not change the verdict
_TOTAL_KEY = re.compile("amount|total|sum|balance|result", re.I)
_EXCEPTION = re.compile(r"\b(?:except|but|closed|shut|not|no|other than|apart from)\b|n't", re.I)
_NEAR_A_TIME = re.compile(r"\b(?:before|after|around|about|by) $")  # "just before noon"
_EXAMPLE = re.compile(r"\b(?:e\.g\.|for example|for instance|such as|(?<!you )(?<!would )(?<!'d )like|format)\W", re.I)


class _Doubt(NamedTuple):
    """What is wrong with a value, unless it turns out to have been calculated."""

    mention: Mention[Any]
    fault: Fault | None
    is_displaced: bool = False  # the evidence has another value for the very thing that the claim names


class Verifier:
    def __init__(
        self, evidence: Evidence, identities: Identities, statements: Sequence[Statement], question: str
    ) -> None:
        language = statements[0].language if statements else ""
        question = question[-2000:]
        subject = terms(question).union(*(terms(s.claim.text) for s in statements))
        self._evidence = evidence
        self._statements = statements
        self._binder = Binder(evidence, identities, subject)
        self._calculator = Calculator(evidence, identities, subject, question, language)
        self.confirmed: list[Span] = []

    def faults(self) -> list[Fault]:
        faults: list[Fault] = []
        doubts: list[_Doubt] = []
        for mention in (Mention(statement, value) for statement in self._statements for value in statement.values):
            if mention.is_reference:
                self._confirm(mention)
            elif doubt := self._doubt(mention):
                doubts.append(doubt)
            else:
                self._confirm(mention, is_operand=True)
            if len(doubts) == _ENOUGH_FAULTS:
                faults, doubts = faults + self._unexplained(doubts), []
                if sum(found.decisive for found in faults) >= _ENOUGH_FAULTS:
                    break
        return faults + self._unexplained(doubts)

    def _unexplained(self, doubts: list[_Doubt]) -> list[Fault]:
        remaining = [doubt for doubt in doubts if not self._follows(doubt)]
        if len(remaining) < len(doubts):  # a total may rest on a subtotal that comes after it
            remaining = [doubt for doubt in remaining if not self._follows(doubt)]
        return [doubt.fault for doubt in remaining if doubt.fault]

    def _confirm(self, mention: Mention[Value], *, is_operand: bool = False) -> None:
        offset = mention.statement.claim.start
        self.confirmed.append((offset + mention.value.start, offset + mention.value.end))
        if is_operand:
            self._calculator.stated[mention.statement.index].append(mention.value)

    def _follows(self, doubt: _Doubt) -> bool:
        mention, is_displaced = doubt.mention, doubt.is_displaced
        if doubt.fault is None or doubt.fault.finding.kind == "sign":
            return False
        match mention.value:
            case Number():
                follows = self._calculator.derives(mention, shown_only=is_displaced)
            case Date() | Weekday():
                follows = not is_displaced and is_shifted_date(
                    mention.value, self._evidence, self._calculator.days(mention)
                )
            case Time():
                follows = self._calculator.derives_time(mention)
            case _:
                follows = False
        if follows:
            self._confirm(mention, is_operand=True)
        return follows

    def _doubt(self, mention: Mention[Any]) -> _Doubt | None:
        value = mention.value
        if isinstance(value, Code):
            return None if has_code(value, self._evidence) else _Doubt(mention, self._invented_code(mention))
        if isinstance(value, Number) and is_tail_of_code(mention, self._evidence):
            return None
        if isinstance(value, Weekday) and (weekday := self._weekday_beside(mention)) is not None:
            message = f'"{mention.text}" is not the weekday of that date'
            return (
                None if weekday == value.readings[0] else _Doubt(mention, _fault(mention, "date", message, None), True)
            )
        if not (hits := hits_for(mention, self._evidence)):
            return self._absent(mention)
        if isinstance(value, Number) and all(has_wrong_sign(mention, hit) for hit in hits):
            message = f'"{mention.text}" has the wrong sign or direction; {quote(self._evidence, hits[0])}'
            return _Doubt(mention, _fault(mention, "sign", message, hits[0].unit))
        if isinstance(value, Number) and all(has_wrong_period(mention, hit) for hit in hits):
            message = (
                f'"{mention.text}" is for another period; {says(self._evidence, hits[0].document)} {hits[0].unit.text}'
            )
            return _Doubt(mention, _fault(mention, "unit", message, hits[0].unit), True)
        return self._misplaced(mention, hits)

    def _weekday_beside(self, mention: Mention[Value]) -> int | None:
        """The true weekday of the date that stands next to a weekday."""
        for date in mention.neighbours:
            gap = mention.statement.text[min(date.end, mention.value.end) : max(date.start, mention.value.start)]
            if isinstance(date, Date) and re.fullmatch(r"[ ,.(]*(?:the |den |le |el )?", gap):
                known = [hit.value for hit in hits_for(Mention(mention.statement, date), self._evidence)]
                years = {day.year for value in (date, *known) if isinstance(value, Date) for day in value.readings} - {
                    0
                }
                if len(years) == len(date.readings) == 1 and (day := as_date(date.readings[0], years.pop())):
                    return day.weekday()
        return None

    def _misplaced(self, mention: Mention[Any], hits: Sequence[Hit]) -> _Doubt | None:
        value = mention.value
        is_span_of_days = isinstance(value, Weekday) and not (self._evidence.is_short and _is_one_day(mention, hits))
        is_loose = is_span_of_days or (isinstance(value, Number) and (value.part or value.vague))
        if is_loose or not mention.statement.claim.asserts or NEGATION.search(mention.before):
            return None
        rival = self._binder.displaced_by(mention, hits) or self._binder.displaced_in_prose(mention, hits)
        if rival is None:
            return None
        is_sure = self._evidence.is_short or any(is_counterpart(rival, hit) for hit in hits)
        is_share = isinstance(value, Number) and value.dimension == "percent"  # shares add up to 100 in any order
        is_displaced = is_share or not _is_worked_out(mention, rival)
        message = contrast(self._evidence, mention, rival)
        return _Doubt(mention, _fault(mention, "record", message, rival.unit, decisive=is_sure), is_displaced)

    def _absent(self, mention: Mention[Any]) -> _Doubt:
        value, evidence = mention.value, self._evidence
        around = frozenset().union(*mention.scopes)
        for hit in in_other_unit(mention, evidence) if isinstance(value, Number) and not value.vague else ():
            if self._evidence.is_short or hit.unit.words & around:
                message = f'"{mention.text}" is in the wrong unit; {quote(evidence, hit)}'
                return _Doubt(mention, _fault(mention, "unit", message, hit.unit), True)
        field = None if isinstance(value, Weekday) else next(iter(self._binder.expected(mention)), None)
        is_meant = field and (names_field(mention, field.unit) or self._binder.names_row(mention, field))
        is_named = bool(field and is_meant and not _is_worked_out(mention, field))
        field = field if field and (is_named or self._binder.speaks_of(mention, field)) else None
        if isinstance(value, Date | Weekday) and mention.text.isalpha() and evidence.has(stem(mention.text)):
            return _Doubt(mention, None)  # the word is there, though it was not read as a date
        if isinstance(value, Weekday) and _EXCEPTION.search(mention.statement.text):
            return _Doubt(mention, None)  # "closed on Monday" follows from the days that are listed
        is_figure = is_named and mention.text.lower() in ("one", "zero", "0")
        if isinstance(value, Number) and (value.vague or not value.amount) and not is_figure:
            return _Doubt(mention, None)  # "one of them", or "$0" for something that is not charged
        rival = field or next(rivals_in_prose(mention, evidence), None)
        message = contrast(evidence, mention, rival) if rival else f'"{mention.text}" is not in the evidence'
        nearest = rival.unit if rival else next(iter(evidence.nearest(mention.statement.text, 1)), None)
        is_sure = self._is_sure(mention, has_rival=rival is not None)
        found = _fault(mention, _KINDS[type(value)], message, nearest, decisive=is_sure, contradicts=rival is not None)
        return _Doubt(mention, found, is_named or self._is_miscopied(mention))

    def _is_miscopied(self, mention: Mention[Value]) -> bool:
        """Whether a number is one digit off a recent result or total that the answer nowhere states."""
        if not isinstance(mention.value, Number) or len(written := f"{mention.value.amount:g}") < 3:
            return False
        for document in self._evidence.documents[-3:]:
            for unit in document.units if len(document.units) < 100 else ():
                if len(document.units) == 1 or _TOTAL_KEY.search(unit.name):
                    known = unit.value.removeprefix("-").removesuffix(".0")
                    is_near = len(known) == len(written) and sum(map(str.__ne__, known, written)) == 1
                    if is_near and not any(known in statement.text.replace(",", "") for statement in self._statements):
                        return True
        return False

    def _is_sure(self, mention: Mention[Value], *, has_rival: bool) -> bool:
        """Whether an absent value is enough to flag the answer."""
        value, statement = mention.value, mention.statement
        if not statement.claim.asserts:
            if _EXAMPLE.search(statement.text[: value.start]):
                return False
            if isinstance(value, Number):  # "Shall I show 5 more?" proposes; "Shall I refund the $80?" asserts
                return is_money(value.measures) or value.dimension == "percent" or (value.amount > 99 and has_rival)
            is_instruction = has_rival and self._evidence.is_short and statement.text.startswith("Please")
            return is_instruction or bool(re.search(r"\b(?:the|your) (?:\w+ ){0,3}$", mention.before))
        if isinstance(value, Time) and _NEAR_A_TIME.search(mention.before) and mention.text.isalpha():
            return False
        is_faint = isinstance(value, Weekday) or (isinstance(value, Number) and value.spelled)
        return self._evidence.is_short or not is_faint or (has_rival and " a week" not in mention.after)

    def _invented_code(self, mention: Mention[Code]) -> Fault:
        code, statement = mention.value, mention.statement
        similar = similar_code(code, self._evidence)
        is_example = not statement.claim.asserts and _EXAMPLE.search(statement.text[: code.start])
        # "5G" and "Q3" are as likely to be words as codes.
        is_code = (
            similar
            or code.kind != "identifier"
            or "_" in mention.text
            or (len(code.text) > 4 and sum(map(str.isdigit, code.text)) > 1)
        )
        message = f'"{mention.text}" is not in the evidence' + (f"; the nearest is {similar.text}" if similar else "")
        is_sure = bool(is_code and not is_example)
        is_miscopy = similar is not None and not re.fullmatch(r"[\d.]+\.\d+", code.text)  # versions all look alike
        return _fault(mention, _CODE_KINDS[code.kind], message, similar, decisive=is_sure, contradicts=is_miscopy)


def _is_one_day(mention: Mention[Weekday], hits: Sequence[Hit]) -> bool:
    """False for a weekday that is in a range, or that only follows from a date."""
    values = (mention.value, *(hit.value for hit in hits))
    is_range = any(isinstance(value, Weekday) and len(value.readings) > 1 for value in (*values, *mention.neighbours))
    return not is_range and all(value.end > value.start for value in values)


def _is_worked_out(mention: Mention[Value], field: Hit) -> bool:
    """Whether a claim calls its value something that the field is not: the total price, where that is a price."""
    if not isinstance(value := mention.value, Number):
        return bool(re.search(r"\b(?:new|now|next|return|revised|due|by)\b", mention.before))
    counts_rows = value.spelled and field.unit.record.is_row and re.match(r" [a-z]+s\b", mention.after)
    is_share = value.dimension == "percent" and isinstance(field.value, Number) and field.value.amount > 1
    return bool(counts_rows or is_share or (cues_in(mention.before) | cues_in(mention.after)) - cues_in(field.unit.key))


def _fault(mention: Mention[Value], kind: str, message: str, unit: Unit | None, **weight: bool) -> Fault:
    return fault(mention.statement, (mention.value.start, mention.value.end), kind, message, unit, **weight)
