""" "May" turned into "must", a proposal into a decision, and a condition dropped."""

from collections.abc import Iterator

from .. import lang
from ..documents.records import Unit
from ..locating.statements import is_statement
from ..parsing.claim import Claim
from ..parsing.clauses import CONDITION, Clause, modalities_in
from ..words import fold, key_words, stems
from .case import Case
from .observation import Observation, Status

# What a claim says, where the evidence says the other and not that.
_CONFLICTS = (("required", "optional"), ("optional", "required"), ("settled", "tentative"))
_MODAL = lang.pattern("|".join(lang.either(words) for words in lang.table("MODALITIES").values()))
_NO_CONDITION = lang.pattern("<NO_CONDITION>")
_MODALITIES = {name: lang.either(words) for name, words in lang.table("MODALITIES").items()}
_STRENGTHS = {
    "obliged": (lang.pattern("<OBLIGED>"), lang.pattern(f"{_MODALITIES['optional']}|{_MODALITIES['tentative']}")),
    "sweeping": (lang.pattern("<SWEEPING>"), lang.pattern("<SOME>|<CONDITION>|<EXCEPTION>")),
}
_NEAREST, _FEW = 4, 2
_TO_SUSPECT, _TO_BE_SURE = 0.4, 0.9  # shares of the clause's words that the sentence of the evidence has


def check_modality(case: Case) -> Iterator[Observation]:
    for claim in case.assertions:
        for clause in claim.clauses:
            text = claim.text[clause.start : clause.end]
            about = _MODAL.sub(" ", text)
            yield from _overstated(case, claim, clause, about)
            if len(words := frozenset(stems(about))) < 2:
                continue
            shares = {
                u: len(words & u.words) / len(words) for u in case.facts.nearest(about, _NEAREST) if is_statement(u)
            }
            if (share := max(shares.values(), default=0)) >= _TO_SUSPECT:
                yield from _compared(claim, clause, [unit for unit in shares if shares[unit] == share], share)


def _overstated(case: Case, claim: Claim, clause: Clause, about: str) -> Iterator[Observation]:
    """A "must" or an "all" that none of the nearest sentences has. It tells more if one has a "may" or a "some"."""
    for cause, (strong, weak) in _STRENGTHS.items():
        if (found := strong.search(claim.text, clause.start, clause.end)) and not clause.denied:
            units = case.facts.nearest(about, _FEW)
            evidence = key_words(fold(" ".join(unit.text for unit in units)))
            is_weaker = bool(weak.search(evidence))
            if units and not strong.search(evidence):
                message = f'"{found[0]}" goes further than the evidence: {units[0].text}'
                yield Observation(
                    claim, found.span(), "modality", "hint", message, units[0], cause, 0.4 + 0.6 * is_weaker
                )


def _compared(claim: Claim, clause: Clause, units: list[Unit], share: float) -> Iterator[Observation]:
    span, evidence = claim.trim(clause.start, clause.end), fold(" ".join(unit.text for unit in units))
    ours, theirs = modalities_in(claim.text), modalities_in(evidence)

    def observed(status: Status, cause: str, problem: str) -> Observation:
        message = f'"{claim.written(*span)}" {problem}: {units[0].text}'
        return Observation(claim, span, "modality", status, message, units[0], cause, share)

    for said, given in _CONFLICTS:
        if said in clause.modalities and given in theirs and said not in theirs and given not in ours:
            is_sure = share >= _TO_BE_SURE and not (clause.denied or CONDITION.search(f"{claim.text} {evidence}"))
            is_plain = not lang.pattern("<WEAK_MODAL>").search(claim.text if said != "required" else evidence)
            status: Status = "contradicted" if is_sure and is_plain else "hint"
            yield observed(status, said, f"is {said}, where the evidence has it as {given}")
            return
    if "tentative" in theirs and not ours and not clause.denied:
        yield observed("hint", "unhedged", "is more certain than the evidence")
    elif CONDITION.search(evidence) and not CONDITION.search(claim.text):
        yield observed("hint", "always" if _NO_CONDITION.search(claim.text) else "condition", "leaves out a condition")
