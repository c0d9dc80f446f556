"""Whether a value follows from others: a sum, a difference, a product, a share, a count or a span of time.

Among enough numbers, any amount is the sum of some two. So calculations are tried from the likeliest on, and only
while few of their results fall near the stated amount, which makes a match unlikely to be chance.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice, product

from .columns import Tables
from .evidence import Document, Evidence, is_label
from .formulas import DAY, Operands, cues_of, cues_of_question, results_of, running_sums, signs_for, spans_between
from .identity import Identities, Terms, codes_in, key_terms
from .matching import Hit, Reach, clash, reach_of
from .measures import is_money
from .mentions import Mention
from .scanning import scan
from .values import Date, Number, Time, Value
from .words import stem_set

_SUMS_OF_MONEY = stem_set("price amount total cost")
_FEW = 12  # operands; of so few, every pair is tried
_VERY_FEW = 4
_MOST_IN_COLUMN = 40
_MOST_VALUES = 3000  # in one document; beyond this, only whole columns are added up
_LIKELIEST_CHANCE = 0.1
_PARTY_SIZES = (2, 3, 4)  # a total may be for a few people or items that only an earlier turn counted


class Calculator:
    """Derives the values of one answer. `stated` holds those that have been borne out so far."""

    def __init__(
        self, evidence: Evidence, identities: Identities, subject: Terms, question: str, language: str
    ) -> None:
        self._evidence = evidence
        self._identities = identities
        self._subject = subject
        self._question = question
        self._asked = [value for value in scan(question, language) if value.end > value.start][-_FEW:]
        self._tables = Tables(self._documents, identities)
        self.stated: dict[int, list[Value]] = defaultdict(list)  # by claim

    def derives(self, mention: Mention[Number], *, shown_only: bool = False) -> bool:
        """With `shown_only`, each operand must be in the answer or the question, or in a column or record it names."""
        if not shown_only and self._is_multiple(mention):
            return True
        reaches = {amount: reach_of(mention, amount) for amount in mention.value.readings}
        tried: set[float] = set()
        for family in self._families(mention, shown_only):
            results = {round(abs(result), 6) for result in family}
            if _is_telling(tried | results, mention.value.amount, reaches[mention.value.amount]):
                if any(reach.holds(amount, result) for amount, reach in reaches.items() for result in results):
                    return True
                tried |= results
        return False

    def _is_multiple(self, mention: Mention[Number]) -> bool:
        """Whether a total is a count in its own sentence times a number in the evidence."""
        counts = Operands.of(mention.value, self.stated.get(mention.statement.index, [])[:_FEW]).counts
        each = [mention.value.amount / count for count in counts if count > 1] if "sum" in cues_of(mention) else []
        return any(document.between("", amount, amount) for amount in each for document in self._documents)

    def derives_time(self, mention: Mention[Time]) -> bool:
        """Whether a time is another one plus or minus a duration, as after a delay."""
        minutes = {round(seconds / 60) for seconds in self._durations(mention) if seconds < DAY}
        times = [at for value in self._moments if isinstance(value, Time) for at in value.readings]
        results = {(at + sign * span) % 1440 for at in times for span in minutes for sign in (1, -1)}
        return len(results) <= 2 * _FEW and not results.isdisjoint(mention.value.readings)

    def days(self, mention: Mention[Value]) -> set[int]:
        """The few spans of whole days that the answer, or evidence on the same matter, speaks of."""
        spans = {round(seconds / DAY) for seconds in self._durations(mention) if seconds >= DAY}
        return spans if len(spans) <= 4 else set()

    def _durations(self, mention: Mention[Value]) -> set[float]:
        is_few = len(self._numbers) <= _FEW
        spans = (hit for hit in self._numbers if getattr(hit.value, "dimension", "") == "duration")
        known = [hit.value for hit in islice(spans, _MOST_IN_COLUMN) if is_few or hit.unit.words & mention.scopes[0]]
        numbers = (value for value in (*known, *self._shown(mention)) if isinstance(value, Number))
        return {number.amount * number.measures[0].factor for number in numbers if number.dimension == "duration"}

    def _shown(self, mention: Mention[Value]) -> list[Value]:
        """The values that the answer has borne out, nearest first, and those of the question."""
        at = mention.statement.index
        claims = (index for away in range(30) for index in dict.fromkeys((at - away, at + away)))
        return [value for index in claims for value in self.stated.get(index, [])[-2 * _FEW :]][
            : 2 * _FEW
        ] + self._asked

    def _families(self, mention: Mention[Number], shown_only: bool) -> Iterator[Iterable[float]]:
        number, cues, shown = mention.value, cues_of(mention), self._shown(mention)
        if number.dimension in ("duration", ""):
            yield spans_between(number, shown)
            if not shown_only and (cues or number.measures):
                yield spans_between(number, self._moments)
            if number.step == 1 and (not number.measures or number.measures[0].factor >= DAY):
                yield self._tables.counts(
                    mention, named_only=shown_only or bool(number.measures and not number.spelled)
                )
        operands = Operands.of(number, shown)
        del operands.amounts[_FEW:]
        nearest = Operands(operands.amounts[:3], operands.counts[:2], operands.rates[:2], operands.alike)
        yield results_of(number, nearest, cues)
        above = range(mention.statement.index - 40, mention.statement.index + 1)
        earlier = Operands.of(number, (v for at in above for v in self.stated.get(at, [])[-_FEW:])).amounts[-40:]
        if "sum" in cues:
            yield accumulate(reversed(earlier))
        yield from self._over_named_records(mention, operands, cues)
        if cues or len(self._numbers) <= (_FEW if shown_only else _MOST_IN_COLUMN):
            yield from self._tables.totals(mention, cues, shown_only=shown_only)
        if "sum" in cues:
            yield running_sums(earlier)
        yield results_of(number, operands, cues)
        if not shown_only:
            yield from self._unshown(mention, operands, cues)

    def _over_named_records(
        self, mention: Mention[Number], shown: Operands, cues: frozenset[str]
    ) -> Iterator[list[float]]:
        """A column summed over the records whose codes stand by the number: one price for two flights."""
        codes = codes_in(frozenset().union(*mention.scopes)) or codes_in(
            self._subject if "sum" in cues else frozenset()
        )
        for hits in self._columns(mention).values() if codes else ():
            named = {
                frozenset(found): hit.value
                for hit in reversed(hits)
                if (found := codes & self._identities.of(hit.document, hit.unit.record))
            }
            total = sum(Operands.of(mention.value, named.values()).amounts)
            counts = {*shown.counts, *self._tables.list_sizes, *_PARTY_SIZES} if "sum" in cues else []
            yield [total] * (len(named) > 1) + [total * count for count in counts if count < 10]

    def _unshown(self, mention: Mention[Number], shown: Operands, cues: frozenset[str]) -> Iterator[Iterable[float]]:
        """Calculations on numbers that the answer does not repeat."""
        number = mention.value
        if len(self._numbers) <= _FEW:
            operands = Operands.of(number, (hit.value for hit in self._numbers))
            operands.amounts += [amount for amount in shown.amounts[:4] if amount not in operands.amounts]
            operands.counts += shown.counts
            operands.rates += shown.rates
            if len(self._numbers) <= _VERY_FEW:
                cues |= cues_of_question(self._question) if cues <= {"share"} else frozenset()
            yield results_of(number, operands, cues)
            return
        counts = {*shown.counts, *self._tables.list_sizes}
        if not cues and number.step < 1:  # a figure with decimals seldom matches by chance
            cues = frozenset(("sum", "difference"))
        for hits in list(self._columns(mention).values())[:_FEW] if cues else ():
            if len(hits) <= _MOST_IN_COLUMN:
                amounts = Operands.of(number, (hit.value for hit in hits)).amounts
                yield results_of(number, Operands(amounts), cues - {"share"})
                yield (amount * count for amount, count in product(amounts, counts))
                yield (amount / count for amount, count in product(amounts, counts) if "share" in cues)
                yield (a + sign * b for a, b in product(amounts, shown.amounts[:6]) for sign in signs_for(cues))
        if "difference" in cues:
            yield (total - amount for total, amount in product(self._tables.sums(number), shown.amounts[:3]))
        if cues:
            steps = [*shown.amounts, *results_of(number, Operands(shown.amounts[:6]), cues)]
            yield (amount * count for amount, count in product(steps, counts))

    def _columns(self, mention: Mention[Number]) -> dict[str, list[Hit]]:
        """The numbers that belong together and that the answer has words for: each column's, and those of prose."""
        stated, around = mention.value, frozenset().union(*mention.scopes)
        implied = _SUMS_OF_MONEY if is_money(stated.measures) else frozenset()
        columns = {
            key: usable
            for key, hits in self._by_key.items()
            if key
            and ((name := key_terms(hits[0].unit.name)) & self._subject or key_terms(key) & around or name & implied)
            if (usable := [hit for hit in hits if isinstance(hit.value, Number) and not clash(stated, hit.value)])
        }
        prose = [hit for hit in self._by_key.get("", ()) if getattr(hit.value, "dimension", "") == stated.dimension]
        near = {(d, at) for d in {hit.document for hit in prose} for word in around for at in d.index.get(word, ())}
        return {**columns, "": [hit for hit in prose if (hit.document, hit.unit.position) in near]}

    @cached_property
    def _documents(self) -> list[Document]:
        return list(dict.fromkeys(reversed(self._evidence.documents)))

    @cached_property
    def _hits(self) -> list[Hit]:
        units = ((d, unit) for d in self._documents if d.value_count <= _MOST_VALUES for unit in d.units)
        hits = (Hit(document, unit, value) for document, unit in units for value in document.values(unit))
        return list(islice(hits, 3 * _MOST_VALUES))

    @cached_property
    def _numbers(self) -> list[Hit]:
        return [
            hit
            for hit in self._hits
            if isinstance(hit.value, Number) and not (hit.value.part or hit.value.vague or is_label(hit.unit))
        ]

    @cached_property
    def _by_key(self) -> dict[str, list[Hit]]:
        columns = defaultdict(list)
        for hit in self._numbers:
            columns[hit.unit.key if hit.unit.is_field else ""].append(hit)
        return columns

    @cached_property
    def _moments(self) -> list[Value]:
        """The evidence's dates, times and years, of whichever kinds it has few."""
        dates, times = ([hit.value for hit in self._hits if isinstance(hit.value, kind)] for kind in (Date, Time))
        years = [h.value for h in self._hits if isinstance(h.value, Number) and 1000 < h.value.amount < 2200]
        return [value for values in (dates, times, years) if len(values) <= _FEW for value in values]


def _is_telling(results: set[float], amount: float, reach: Reach) -> bool:
    """Whether few of the amounts near this one would have matched a result just as well."""
    width = reach.below + reach.above
    if len(results) < _FEW or not width:
        return True
    window = max(amount * 0.3, 5 * width)
    matched = {round(result / width) for result in results if abs(result - amount) <= window}
    return len(matched) * width / (2 * window) <= _LIKELIEST_CHANCE
