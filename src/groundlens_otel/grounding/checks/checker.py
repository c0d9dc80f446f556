"""Runs every exact check on an answer."""

import re
from dataclasses import dataclass

from ..types import Answer, Finding
from .claims import Claim, split_claims
from .evidence import Evidence, read_evidence
from .faults import Fault
from .words import Span


@dataclass(frozen=True, slots=True)
class Checked:
    claims: list[Claim]
    evidence: Evidence
    faults: list[Fault]
    confirmed: list[Span]
    grounded: bool


def check(answer: Answer) -> Checked:
    claims, evidence = split_claims(answer.response), read_evidence(answer.evidence)
    known = {number for passage in answer.evidence for number in re.findall(r"\d+", passage.text)}
    faults, confirmed = [], []
    for at, claim in enumerate(claims):
        for found in re.finditer(r"\d+", claim.text):
            start, end = claim.start + found.start(), claim.start + found.end()
            if found[0] in known:
                confirmed.append((start, end))
            else:
                faults.append(
                    Fault(Finding(start, end, "number", found[0]), at, False, f'"{found[0]}" is not in the evidence')
                )
    return Checked(claims, evidence, faults, confirmed, any(not p.from_prompt for p in answer.evidence))
