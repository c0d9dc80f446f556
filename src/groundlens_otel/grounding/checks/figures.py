"""Each number, date and time: is it in the evidence where the claim puts it, or does it follow from the evidence?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from .. import lang
from ..documents.passages import RESULTS
from ..documents.terms import Terms, key_terms, terms, with_synonyms
from ..locating import moments
from ..locating.arithmetic import FEW, Calculator, Derivation, cues_of
from ..locating.binding import Binder, is_counterpart, names_field, rivals_in_prose
from ..locating.codes import is_tail_of_code
from ..locating.formulas import cues_in
from ..locating.identity import naming_fields
from ..locating.matching import Hit, has_wrong_period, hits_for, in_other_unit, is_exact, weekday_beside
from ..locating.miscopies import has_one_wrong_digit, miscopied_number
from ..locating.signs import has_wrong_sign
from ..parsing.clauses import NEGATION
from ..parsing.mentions import Mention
from ..values.kinds import Code, Date, Number, Time, Value, Weekday
from ..values.measures import is_money
from ..words import key_words, stem
from .case import Case
from .observation import Observation, Status

_KINDS = {Number: "number", Date: "date", Weekday: "date", Time: "time"}
_MOST_DOUBTS = 100  # more would not change the verdict
_ROUNDS = 3  # a total may rest on a subtotal that comes after it
_BY_CHANCE = 0.15  # a calculation confirms a number if a wrong one would have matched less often than this
_BY_CHANCE_IF_DISPLACED = 0.05  # or than this, if the evidence has another value for it
_BY_LUCK = 0.33  # from this chance on, a match shows too little to spare the answer a review
_SMALL = 12  # up to this, a bare number is mostly a count of things that the answer has picked out itself
_EXCEPTION = lang.pattern("<NEGATION>|<EXCEPTION>")
_EXAMPLE = lang.pattern("<EXAMPLE>")


class _Doubt(NamedTuple):
    """What is wrong with a value, unless it turns out to have been calculated."""

    mention: Mention[Any]
    observation: Observation
    is_displaced: bool = False  # the evidence has another value for the very thing that the claim names


def check_figures(case: Case) -> Iterator[Observation]:
    return _Figures(case).observations()


class _Figures:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._binder = Binder(case.facts, case.identities, case.subject)
        language = case.claims[0].language if case.claims else ""
        operands = case.evidence if case.reports_action else case.evidence.only(*RESULTS, "system", "user", "model")
        self._calculator = Calculator(operands, case.identities, case.subject, case.question, language)
        self._scales = sorted({scale for document in case.evidence.documents for scale in document.scales})
        self._calculates = False  # the answer has been seen to

    def observations(self) -> Iterator[Observation]:
        doubts: list[_Doubt] = []
        claims = (claim for claim in self._case.claims if claim.act != "code")
        for mention in (Mention(c, value) for c in claims for value in c.values if not isinstance(value, Code)):
            if mention.is_reference:
                yield _observed(mention, "confirmed", cause="pointer")
            elif doubt := self._doubt(mention := self._as_found(mention)):
                doubts.append(doubt)
                if len(doubts) == _MOST_DOUBTS:
                    break
            else:
                yield self._confirmed(mention)
        derivations: dict[Mention[Any], Derivation] = {}
        for _ in range(_ROUNDS):
            remaining = []
            for doubt in doubts:
                derivations[doubt.mention] = derivation = self._derive(doubt)
                if derivation.chance < (_BY_CHANCE_IF_DISPLACED if doubt.is_displaced else _BY_CHANCE):
                    self._calculates = True
                    yield self._confirmed(doubt.mention, "calculated")
                    if derivation.chance:
                        lucky = _observed(doubt.mention, "hint", cause="by_chance")
                        yield replace(lucky, strength=derivation.chance / _BY_CHANCE)
                else:
                    remaining.append(doubt)
            doubts, has_changed = remaining, len(remaining) < len(doubts)
            if not has_changed:
                break
        for doubt in doubts:
            yield from self._weighed(doubt, derivations[doubt.mention])

    def _as_found(self, mention: Mention[Any]) -> Mention[Any]:
        spellings = (mention, *self._rescaled(mention))
        return next((own for own in spellings if len(spellings) > 1 and hits_for(own, self._case.evidence)), mention)

    def _rescaled(self, mention: Mention[Any]) -> Iterator[Mention[Number]]:
        """A number as a table "in millions" would have it."""
        number = mention.value
        for scale in self._scales if isinstance(number, Number) else ():
            if number.rounded and number.amount >= scale / 10:
                smaller = replace(number, readings=(number.amount / scale,), step=number.step / scale, rounded=False)
                yield Mention(mention.claim, smaller)

    def _confirmed(self, mention: Mention[Any], cause: str = "") -> Observation:
        self._calculator.stated[mention.claim.index].append(mention.value)
        return _observed(mention, "confirmed", cause=cause)

    def _derive(self, doubt: _Doubt) -> Derivation:
        mention = doubt.mention
        if doubt.observation.kind == "sign":
            return Derivation()
        if isinstance(mention.value, Number):
            derive = partial(self._calculator.derive, is_disputed=doubt.observation.flags)
            return min(map(derive, (mention, *self._rescaled(mention))), key=lambda made: made.chance)
        may_follow = not doubt.is_displaced or isinstance(mention.value, Time)
        return Derivation(float(not (may_follow and moments.follows(mention, self._case.evidence, self._calculator))))

    def _weighed(self, doubt: _Doubt, derivation: Derivation) -> Iterator[Observation]:
        """A doubt that no calculation has settled, with hints at how likely it is that one was made."""
        mention, observation = doubt.mention, doubt.observation
        value, claim = mention.value, mention.claim
        if derivation.chance < (_BY_CHANCE if observation.flags else 1):
            is_far_fetched = derivation.chance >= _BY_LUCK and observation.status != "hint" and claim.asserts
            status: Status = "unverified" if observation.flags or is_far_fetched else "hint"
            message = f"{observation.message}, though it may have been calculated"
            yield replace(
                observation, status=status, message=message, cause="may_follow", strength=1 - derivation.chance
            )
            return
        is_amount = isinstance(value, Number) and (
            observation.cause in ("named", "counterpart") or observation.kind == "unit"
        )
        if is_amount and observation.flags and (self._calculates or (derivation.chance < 1 and cues_of(mention))):
            observation = replace(observation, status="unverified")  # it may be worked out in a way that was not tried
        if not claim.asserts and observation.status != "hint":  # an offer or a question may propose a new value
            is_example = _EXAMPLE.search(claim.text[: value.start])
            is_taken_as_known = (
                re.search(r"\b(?:the|your) (?:\w+ ){0,3}$", mention.before) or observation.cause == "slip"
            )
            if is_example or not (is_taken_as_known or (observation.flags and claim.act in ("request", "title"))):
                return
        if isinstance(value, Number) and observation.kind == "number":
            slip = next((e for e in derivation.expected if has_one_wrong_digit(value, e)), None)
            if slip is not None and not observation.flags:
                message = f'"{mention.text}" does not follow from the evidence, which gives {slip:g}'
                observation = replace(observation, message=message, cause="miscalculated")
            traits = {"cued": cues_of(mention), "hedged": not is_exact(mention), "measured": value.measures}
            traits |= {"share": value.dimension == "percent", "fine": len(f"{value.amount:g}".strip("0.")) > 2}
            yield from (_observed(mention, "hint", cause=cause) for cause, holds in traits.items() if holds)
        yield observation

    def _doubt(self, mention: Mention[Any]) -> _Doubt | None:
        value, evidence = mention.value, self._case.evidence
        if isinstance(value, Number) and is_tail_of_code(mention, evidence):
            return None
        if isinstance(value, Weekday) and (weekday := weekday_beside(mention, evidence)) is not None:
            wrong = _observed(mention, "contradicted", "is not the weekday of that date", cause="weekday")
            return None if weekday == value.readings[0] else _Doubt(mention, wrong, True)
        if not (hits := hits_for(mention, evidence)):
            return self._absent(mention)
        if all(evidence.source_of(hit.document) == "action" for hit in hits):
            # An argument says what was done and what a result is about, but is no measurement of the world.
            is_measurement = isinstance(value, Number) and value.dimension not in ("", "duration")
            if self._case.reports_action or not (is_measurement and mention.claim.asserts):
                return None
            return self._absent(mention, is_argument=True)
        self._calculator.used[mention.claim.index] += (hit[:2] for hit in hits[:2])
        if isinstance(value, Number) and is_exact(mention) and all(has_wrong_sign(mention, hit) for hit in hits):
            problem = f"has the wrong sign or direction; {self._quote(hits[0])}"
            return _Doubt(mention, _observed(mention, "contradicted", problem, hits[0], "sign"))
        if isinstance(value, Number) and all(has_wrong_period(mention, hit) for hit in hits):
            problem = f"is for another period; {self._case.says(hits[0].document)} {hits[0].unit.text}"
            return _Doubt(mention, _observed(mention, "contradicted", problem, hits[0], "unit", "period"), True)
        return self._misplaced(mention, hits)

    def _misplaced(self, mention: Mention[Any], hits: Sequence[Hit]) -> _Doubt | None:
        value = mention.value
        is_loose = isinstance(value, Number) and (value.part or value.vague)
        if is_loose or (isinstance(value, Weekday) and not _is_one_day(mention, hits)):
            return None
        if not mention.claim.asserts or NEGATION.search(mention.before):
            return None
        rival = self._binder.displaced_by(mention, hits) or self._binder.displaced_in_prose(mention, hits)
        if rival is None:
            return None
        is_sure = all(is_counterpart(mention, rival, hit) for hit in hits[:1]) and not _is_worked_out(mention, rival)
        # A date that heads its row is what the claim is about, and not something said of it.
        is_sure = is_sure and not (isinstance(value, Date) and rival.unit.position == rival.unit.record.first)
        cause = "counterpart" if is_sure else "field" if rival.unit.is_field else "prose"
        is_share = isinstance(value, Number) and value.dimension == "percent"  # shares add up to 100 in any order
        problem = self._contrast(mention, rival)
        observation = _observed(mention, "contradicted" if is_sure else "hint", problem, rival, "record", cause)
        return _Doubt(mention, observation, is_share or not _is_worked_out(mention, rival))

    def _absent(self, mention: Mention[Any], *, is_argument: bool = False) -> _Doubt | None:
        value, facts = mention.value, self._case.facts
        for hit in in_other_unit(mention, facts) if isinstance(value, Number) and not value.vague else ():
            if _is_mistaken_unit(mention, hit, terms(self._case.question)):
                problem = f"is in the wrong unit; {self._quote(hit)}"
                return _Doubt(mention, _observed(mention, "contradicted", problem, hit, "unit"), True)
        if isinstance(value, Weekday) and _EXCEPTION.search(mention.claim.text):
            return None  # "closed on Monday" follows from the days that are listed
        if isinstance(value, Date | Weekday) and mention.text.isalpha() and self._case.evidence.has(stem(mention.text)):
            return None  # the word is there, though it was not read as a date
        field = None if isinstance(value, Weekday) else next(iter(self._binder.expected(mention)), None)
        is_meant = field and (names_field(mention, field.unit) or self._binder.names_row(mention, field))
        if field and is_meant and not _is_worked_out(mention, field) and not _is_figure_of_speech(mention, field):
            problem = self._contrast(mention, field)
            is_sure = names_field(mention, field.unit) or not mention.claim.item.columns
            observation = _observed(mention, "contradicted" if is_sure else "unverified", problem, field, cause="named")
            return _Doubt(mention, observation, is_sure)
        if isinstance(value, Number) and value.vague and value.amount == 1:
            return None  # "one of them", "a week"
        if isinstance(value, Number) and (value.vague or not value.amount):  # "a third", "$0" for what is free
            return _Doubt(mention, _observed(mention, "hint", "is not in the evidence", cause="vague"))
        if isinstance(value, Number) and (original := miscopied_number(mention, self._case.claims, facts)):
            problem = self._contrast(mention, original)
            return _Doubt(mention, _observed(mention, "contradicted", problem, original, cause="slip"))
        field = field if field and self._binder.speaks_of(mention, field) else None
        rival = field or next(rivals_in_prose(mention, facts), None)
        is_small = isinstance(value, Number) and value.amount <= _SMALL and value.step == 1 and not value.measures
        is_loose = isinstance(value, Weekday) or (mention.text.isalpha() and not isinstance(value, Number))
        is_faint = is_small or (is_loose and not (rival and self._case.is_brief))
        cause = "argument" if is_argument else "field" if field else "prose" if rival else "absent"
        problem = self._contrast(mention, rival) if rival else "is not in the evidence"
        observation = _observed(mention, "hint" if is_faint else "unverified", problem, rival)
        return _Doubt(mention, replace(observation, cause=f"faint_{cause}" if is_faint else cause))

    def _quote(self, hit: Hit) -> str:
        written = hit.unit.value[hit.value.start : hit.value.end]
        return f"{self._case.says(hit.document)} {hit.unit.text if hit.unit.is_field or not written else written}"

    def _contrast(self, mention: Mention[Value], rival: Hit) -> str:
        """For example: is not the economy price of HAT083; the tool result says 100"""
        unit, record = rival.unit, rival.unit.record
        if not unit.is_field:
            return f"differs from the evidence; {self._quote(rival)}"
        field, holder = key_words(unit.name), key_words(record.name)
        if holder.endswith("s") and holder != field and not record.is_list:
            field = f"{field} {holder.removesuffix('s')}"
        names = (name for above in record.lineage()[:3] for name in naming_fields(rival.document, above))
        owner = next(
            (f" of {name.value}" for name in names if name is not unit and terms(name.value) & mention.around), ""
        )
        return f"is not the {field}{owner}; {self._case.says(rival.document)} {unit.value}"


def _observed(
    mention: Mention[Value], status: Status, problem: str = "", hit: Hit | None = None, kind: str = "", cause: str = ""
) -> Observation:
    kind, message = kind or _KINDS[type(mention.value)], f'"{mention.text}" {problem}'
    return Observation(mention.claim, mention.span, kind, status, message, hit.unit if hit else None, cause)


def _is_mistaken_unit(mention: Mention[Number], hit: Hit, asked: Terms) -> bool:
    """Whether the same figure in another unit is the same quantity, and not a coincidence."""
    ours, theirs = mention.value, hit.value
    assert isinstance(theirs, Number)
    is_related = bool(hit.unit.words & with_synonyms(mention.around | asked))
    if ours.dimension == theirs.dimension or (is_money(ours.measures) and is_money(theirs.measures)):
        is_everyday = ours.dimension == "duration" or is_money(ours.measures)  # two small ones are often alike
        return is_related or ours.amount > _SMALL or not is_everyday
    return is_related and "percent" not in (ours.dimension, theirs.dimension)


def _is_one_day(mention: Mention[Weekday], hits: Sequence[Hit]) -> bool:
    """False for a weekday that is in a range, or that only follows from a date."""
    values = (mention.value, *(hit.value for hit in hits))
    is_range = any(isinstance(value, Weekday) and len(value.readings) > 1 for value in (*values, *mention.neighbours))
    return not is_range and all(value.end > value.start for value in values)


def _is_figure_of_speech(mention: Mention[Value], field: Hit) -> bool:
    """Whether this is "half" or "a third", or a "one" that is not followed by what the field counts."""
    value = mention.value
    is_vague = isinstance(value, Number) and value.vague
    return is_vague and not (mention.text.lower() in ("one", "zero") and terms(mention.after[:30]) & field.unit.words)


def _is_worked_out(mention: Mention[Value], field: Hit) -> bool:
    """Whether a claim calls its value something that the field is not: the total price, where that is a price."""
    if not isinstance(value := mention.value, Number):
        return bool(lang.pattern("<NOW>").search(mention.before) or cues_in(mention.before))
    counts_rows = value.spelled and field.unit.record.is_row and re.match(r" [^\W\d]{3}", mention.after)
    known = field.value
    is_share = value.dimension == "percent" and isinstance(known, Number) and known.amount > 1 and not known.measures
    is_share = is_share and not (
        len(field.document.units) <= FEW and key_terms(field.unit.name) <= terms(mention.before)
    )
    words = f"{mention.before} ; {mention.after} ; {mention.claim.column_at(value.start)}"
    return bool(counts_rows or is_share or cues_in(words) - cues_in(field.unit.key))
