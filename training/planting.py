"""Makes right answers wrong, by one fault of a known kind in a known place."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from groundlens_otel.grounding.checks import Case
from groundlens_otel.grounding.locating.columns import sheet_of
from groundlens_otel.grounding.parsing.claim import Claim
from groundlens_otel.grounding.values.kinds import Code, Number
from groundlens_otel.grounding.words import stem, stems

from .examples import Example
from .turns import edited

Edit = tuple[int, int, str]  # a span of a claim, and what takes its place
Planter = Callable[[Case, Claim, random.Random], Iterable[Edit]]

_NAME = re.compile(r"(?<![\w#-])[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*\b|\b[a-z]+(?:[-_.][a-z0-9]+)+\b")
_DIGITS = re.compile(r"\d(?:[\d,]*\d)?(?:\.\d+)?")
_TURNED = """more/less higher/lower above/below before/after earlier/later faster/slower better/worse longer/shorter
    rose/fell increased/decreased highest/lowest largest/smallest includes/excludes included/excluded added/removed
    enabled/disabled allowed/forbidden always/never passed/failed approved/rejected open/closed available/unavailable
    can/can't is/isn't are/aren't was/wasn't will/won't do/don't does/doesn't with/without succeeded/failed"""
_BOUND = """may/must can/must might/will could/will optional/required recommended/required proposed/approved
    if/unless likely/certain considering/implementing expected/guaranteed some/all"""
_ERRORS = (
    "Error: the service is unavailable",
    '{"success": false, "error": "permission denied"}',
    "Request timed out.",
)


def _number(case: Case, claim: Claim, generator: random.Random) -> Iterator[Edit]:
    """A number of the evidence becomes one that is nowhere in it."""
    for found in _copied_numbers(case, claim):
        amount, decimals = float(found[0].replace(",", "")), len(found[0].partition(".")[2])
        at = generator.choice([at for at, char in enumerate(found[0]) if char.isdigit()])
        slipped = f"{found[0][:at]}{generator.randint(1, 9)}{found[0][at + 1 :]}"
        moved = generator.choice((amount * generator.uniform(0.5, 1.9), amount + generator.randint(1, 40)))
        new = generator.choice((slipped, f"{moved:{',' * (',' in found[0])}.{decimals}f}"))
        if not _is_known(case, new):
            yield *found.span(), new


def _record(case: Case, claim: Claim, generator: random.Random) -> Iterator[Edit]:
    """A number becomes its neighbour in a column."""
    columns = [cells for document in case.facts.documents[-4:] for cells in sheet_of(document).columns]
    for found in _copied_numbers(case, claim):
        amount = float(found[0].replace(",", ""))
        for cells in (cells for cells in columns if any(cell.number.amount == amount for cell in cells)):
            if (other := generator.choice(cells).number.amount) != amount:
                yield *found.span(), f"{other:.{len(found[0].partition('.')[2])}f}"


def _identifier(case: Case, claim: Claim, generator: random.Random) -> Iterator[Edit]:
    for code in (value for value in claim.values if isinstance(value, Code) and value.kind == "identifier"):
        places = [at for at in range(code.start, code.end) if claim.text[at].isdigit()]
        if len(places) > 2 and (at := generator.choice(places)):
            new = f"{claim.text[code.start : at]}{(int(claim.text[at]) + generator.randint(1, 9)) % 10}"
            new += claim.text[at + 1 : code.end]
            if not any(new.lower() in document.text for document in case.evidence.documents):
                yield code.start, code.end, new


def _role(case: Case, claim: Claim, _: random.Random) -> Iterator[Edit]:
    """Two names, or two numbers, change places."""
    for found in (_names(case, claim), list(_copied_numbers(case, claim))):
        for one, other in pairwise(found):
            between = claim.text[one.end() : other.start()]
            if (
                one[0] != other[0]
                and (stems(between) or " to " in between)
                and found[0][0][0].isalpha() | (len(between) > 8)
            ):
                yield one.start(), other.end(), f"{other[0]}{between}{one[0]}"


def _name(case: Case, claim: Claim, generator: random.Random) -> Iterator[Edit]:
    """A name becomes another of the answer's."""
    others = [found[0] for other in case.assertions for found in _names(case, other) if found[0] not in claim.text]
    for found in _names(case, claim):
        alike = [
            name for name in others if (name[0].isupper(), " " in name) == (found[0][0].isupper(), " " in found[0])
        ]
        if alike := [name for name in alike if found[0] not in name]:
            yield *found.span(), generator.choice(alike)


def _exchanging(pairs: str, *, both_ways: bool) -> Planter:
    words = dict(pair.split("/") for pair in pairs.split())
    words |= {new: old for old, new in words.items() if both_ways}
    pattern = re.compile(rf"\b(?:{'|'.join(words)})(?![\w']| not\b)")
    return lambda case, claim, _: (
        (*found.span(), words[found[0]]) for found in pattern.finditer(claim.text) if _is_borne_out(case, claim)
    )


def _citation(_: Case, claim: Claim, generator: random.Random) -> Iterator[Edit]:
    for citation in (
        citation for citation in claim.citations if citation.label.isdigit() and len(claim.citations) == 1
    ):
        other = generator.choice([str(number) for number in (1, 2, 3, 9) if str(number) != citation.label])
        yield citation.start, citation.end, claim.written(citation.start, citation.end).replace(citation.label, other)


PLANTERS: dict[str, Planter] = {
    "number": _number,
    "record": _record,
    "identifier": _identifier,
    "role": _role,
    "name": _name,
    "polarity": _exchanging(_TURNED, both_ways=True),
    "condition": _exchanging(_BOUND, both_ways=False),
    "citation": _citation,
}


def planted(right: Example, kinds: Iterable[str], inventions: Sequence[str] = ()) -> Iterator[Example]:
    """One wrong answer for each of the kinds that the answer has a place for."""
    generator, case, response = random.Random(right.answer.response), Case(right.answer), right.answer.response
    claims = [claim for claim in case.assertions if claim.act == "statement" and not claim.draft.tool]
    for kind in kinds if claims else ():
        if kind == "false_success":
            yield from _after_failure(right, case, generator)
        elif kind == "invented":
            claim = generator.choice(claims)
            at = claim.draft.locate(claim.start, claim.start + claim.trim(0, len(claim.text))[1])[1]
            yield edited(right, f"{response[:at]}{generator.choice(inventions)}{response[at:]}", kind)
        elif edits := [(claim, edit) for claim in claims[:40] for edit in PLANTERS[kind](case, claim, generator)]:
            claim, (start, end, new) = generator.choice(edits)
            start, end = claim.draft.locate(claim.start + start, claim.start + end)
            example = edited(right, f"{response[:start]}{new}{response[end:]}", kind)
            yield replace(example, spans=((start, start + len(new)),))


def inventions_in(examples: Iterable[Example]) -> list[str]:
    """The clauses that were added to right answers to make them wrong."""
    added = (e.answer.response[slice(*e.spans[0])] for e in examples if e.fault == "invented" and e.spans)
    return [text.rstrip(".") for text in added if text.startswith(", ") and text.count(" ") > 3 and text.isascii()]


def _after_failure(right: Example, case: Case, generator: random.Random) -> Iterator[Example]:
    """The call that the answer reports fails instead."""
    *earlier, last = right.answer.evidence
    reports = [claim for claim in case.assertions if claim.reports or "successfully" in claim.text]
    if reports and case.results and last.source == "tool" and not case.results[-1].only_reads:
        answer = replace(right.answer, evidence=(*earlier, replace(last, text=generator.choice(_ERRORS))))
        spans = tuple(claim.draft.locate(claim.start, claim.end) for claim in reports[:1])
        yield replace(right, answer=answer, wrong=True, spans=spans, fault="false_success")


def _copied_numbers(case: Case, claim: Claim) -> Iterator[re.Match[str]]:
    for number in (value for value in claim.values if isinstance(value, Number) and not value.part):
        found = _DIGITS.search(claim.text, number.start, number.end)
        if found and (number.measures or number.amount > 12) and _is_known(case, found[0]):
            yield found


def _is_known(case: Case, digits: str) -> bool:
    amount = float(digits.replace(",", ""))
    return any(document.between("", amount, amount) for document in case.evidence.documents)


def _names(case: Case, claim: Claim) -> list[re.Match[str]]:
    texts = " ".join(entry.passage.text[:20_000] for entry in case.evidence.entries[-6:])
    found = (name for name in _NAME.finditer(claim.text) if stem(name[0].split()[0]) and name[0] in texts)
    return [
        name
        for name in found
        if not claim.text.startswith(":", name.end()) and not (name[0].istitle() and f" {name[0].lower()} " in texts)
    ]


def _is_borne_out(case: Case, claim: Claim) -> bool:
    """Whether the evidence has enough of a claim's words for its opposite to be wrong, and not just unknown."""
    words = stems(claim.text)
    return sum(map(case.evidence.has, words)) * 2 >= len(words)
