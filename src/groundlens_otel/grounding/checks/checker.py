"""Runs every exact check on an answer."""

from dataclasses import dataclass, replace

from ..types import Answer, Passage
from .arguments import check_call
from .claims import Claim, split_claims
from .evidence import Evidence
from .faults import Fault
from .flags import check_flags, check_status
from .identity import Identities
from .mentions import Statement
from .names import check_addresses, check_names
from .negation import check_negation
from .outcomes import check_outcome
from .pairings import check_pairings
from .verifier import Verifier
from .words import Span, language_of, stems


@dataclass(frozen=True, slots=True)
class Checked:
    """What reading alone can say of an answer."""

    claims: list[Claim]
    evidence: Evidence
    faults: list[Fault]  # in the order of the answer, then those of its tool calls
    confirmed: list[Span]  # the values that the evidence bears out, in whatever spelling
    grounded: bool  # there is more to go on than the prompt


def check(answer: Answer) -> Checked:
    """Check an answer's claims and tool calls against all of its evidence."""
    claims, evidence = split_claims(answer.response), Evidence(answer.evidence)
    grounded = any(not passage.from_prompt for passage in answer.evidence)
    known = _with_question(answer, evidence)
    language = language_of(answer.response) or language_of(f"{answer.response} {answer.question[:200]}")
    statements = [Statement(claims, index, language) for index in range(len(claims))]

    identities = Identities()
    facts = Evidence(p for p in answer.evidence if p.source != "user") if grounded else evidence
    words = frozenset(stems(answer.response))
    verifier = Verifier(known, identities, statements, answer.question)
    faults = [*verifier.faults(), *check_outcome(statements, known)]
    for statement in statements:
        faults += check_addresses(statement, known)
        faults += check_names(statement, known, words)
        if statement.claim.asserts:
            faults += check_flags(statement, known, identities)
            faults += check_pairings(statement, known)
            faults += check_status(statement, known, identities)
            faults += check_negation(statement, facts)
    if not grounded:
        faults = [replace(fault, decisive=fault.decisive and fault.contradicts) for fault in faults]
    faults.sort(key=lambda fault: (fault.finding.start, fault.finding.end))
    faults += (fault for call in answer.tool_calls for fault in check_call(call, known))
    return Checked(claims, evidence, faults, sorted(verifier.confirmed), grounded)


def _with_question(answer: Answer, evidence: Evidence) -> Evidence:
    """Explicit context stands in for the prompt, but an answer may still repeat what it was asked."""
    if answer.question.strip() and any(passage.source == "explicit" for passage in answer.evidence):
        return Evidence((Passage(answer.question, "user"), *answer.evidence))
    return evidence
