"""Runs every exact check on an answer."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from ..types import Answer, Passage
from .arguments import check_call
from .claims import Claim, split_claims
from .evidence import Evidence
from .extremes import check_extremes
from .faults import Fault
from .flags import check_flags, check_status, flag_spans
from .identity import Identities
from .mentions import Statement
from .names import check_addresses, check_names, respelled_streets
from .negation import check_negation
from .outcomes import admissions, check_outcome
from .pairings import check_keyed_values, check_pairings
from .verifier import Verifier
from .words import Span, language_of, stems

_MOST_NEW_WORDS = 3  # in a clause that only puts a value into words


@dataclass(frozen=True, slots=True)
class Checked:
    """What reading alone can say of an answer."""

    claims: list[Claim]
    evidence: Evidence
    faults: list[Fault]  # in the order of the answer, then those of its tool calls
    confirmed: list[Span]  # the values that the evidence bears out, in whatever spelling
    settled: frozenset[int]  # the claims that do no more than restate such values, or own up to a failed tool
    grounded: bool  # there is more to go on than the prompt


def check(answer: Answer) -> Checked:
    """Check an answer's claims and tool calls against all of its evidence."""
    claims, evidence = split_claims(answer.response), Evidence(answer.evidence)
    language = language_of(answer.response) or language_of(f"{answer.response} {answer.question[:200]}")
    statements = [Statement(claims, index, language) for index in range(len(claims))]
    known, identities = _with_question(answer, evidence), Identities()
    grounded = any(not passage.from_prompt for passage in answer.evidence)

    verifier = Verifier(known, identities, statements, answer.question)
    faults = [*verifier.faults(), *check_outcome(statements, known)]
    faults += _check_wording(statements, known, identities, grounded=grounded)
    for statement in statements:
        faults += check_extremes(statement, known, identities, verifier.confirmed) if statement.claim.asserts else ()
    if not grounded:  # a prompt is not expected to hold all that an answer says
        faults = [replace(fault, decisive=fault.decisive and fault.contradicts) for fault in faults]
    faults.sort(key=lambda fault: (fault.finding.start, fault.finding.end))
    faults += (fault for call in answer.tool_calls for fault in check_call(call, known))

    disputed = {fault.claim for fault in faults if fault.finding.kind in ("boolean", "null")}
    flags = (flag_spans(statement, known) for statement in statements if statement.index not in disputed)
    streets = (respelled_streets(statement, known) for statement in statements)
    confirmed = sorted(chain(verifier.confirmed, *flags, *streets))
    settled = {statement.index for statement in admissions(statements, known)}
    settled.update(statement.index for statement in statements if _only_restates(statement, confirmed, known))
    settled.difference_update(fault.claim for fault in faults if fault.decisive or language == "en")
    return Checked(claims, evidence, faults, confirmed, frozenset(settled), grounded)


def _with_question(answer: Answer, evidence: Evidence) -> Evidence:
    """Explicit context stands in for the prompt, but an answer may still repeat what it was asked."""
    if answer.question.strip() and any(passage.source == "explicit" for passage in answer.evidence):
        return Evidence((Passage(answer.question, "user"), *answer.evidence))
    return evidence


def _check_wording(
    statements: Sequence[Statement], evidence: Evidence, identities: Identities, *, grounded: bool
) -> Iterator[Fault]:
    words = frozenset(word for statement in statements for word in stems(statement.text))
    # An answer may well tell users that what they said is not so.
    facts = Evidence(passage for passage in evidence.passages if passage.source != "user") if grounded else evidence
    for statement in statements:
        yield from check_addresses(statement, evidence)
        yield from check_names(statement, evidence, words)
        if statement.claim.asserts:
            yield from check_flags(statement, evidence, identities)
            yield from check_status(statement, evidence, identities)
            yield from check_pairings(statement, evidence)
            yield from check_keyed_values(statement, evidence)
            yield from check_negation(statement, facts)


def _only_restates(statement: Statement, confirmed: Sequence[Span], evidence: Evidence) -> bool:
    """Whether a claim has a value that was borne out, and each clause is little more than such values."""
    claim = statement.claim
    own = confirmed[bisect_left(confirmed, (claim.start,)) : bisect_left(confirmed, (claim.end,))]
    spans = [(start - claim.start, end - claim.start) for start, end in own]
    text = list(statement.text)
    for start, end in spans:
        text[start:end] = "\0" * (end - start)
    for start, end in statement.clauses if spans else ():
        clause = "".join(text[start:end])
        if sum(not evidence.has(word) for word in stems(clause)) > (_MOST_NEW_WORDS if "\0" in clause else 1):
            return False
    return bool(spans)
