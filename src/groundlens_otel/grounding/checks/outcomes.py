"""Success claimed after a tool failed, finds claimed after it returned nothing, and actions that no call shows."""

import re
from collections.abc import Iterator, Sequence

from .. import lang
from ..locating.endings import Ending, only_reads
from ..parsing.claim import Claim
from ..parsing.clauses import NEGATION
from ..words import Span, stem, stem_set, stems
from .case import Case
from .observation import Observation, Status, excerpt

_SUCCESS = lang.pattern(
    r"<SUCCESS>|(?:<REPORT> |(?:been|has|have|is|are|was|were|'re|'s) (?:now |just |already )?|^\W*(?:\w+ )??)"
    r"(?P<verb><DONE>)"
)
_DONE = lang.pattern(r"(?:successfully|<REPORT>|ha(?:s|ve) been(?: successfully)?) <DONE>|<SUCCESS>")
_TROUBLE = lang.pattern("<TROUBLE>")
_REASSURANCE = lang.pattern("<REASSURANCE>")
_FOUND = lang.pattern("<FOUND>")
_INFERENCE = lang.pattern("<INFERENCE>")
_LOOKED = stem_set("LOOKED")


def check_outcomes(case: Case) -> Iterator[Observation]:
    results = case.results
    fine = [result for result in results if result.outcome == "fine"]
    bad = [result for at, result in enumerate(results) if _stands(result, results[at + 1 :])]
    is_admitted = any(_owns_up(claim) for claim in case.claims if claim.act not in ("courtesy", "offer", "question"))
    for claim in case.assertions:
        whole = claim.trim(0, len(claim.text))
        if bad and (_owns_up(claim) or (not fine and bad[-1].outcome == "empty" and _INFERENCE.search(claim.text))):
            yield Observation(claim, whole, "failed_tool", "hint", cause="admitted")
        elif failure := next(
            (r for r in reversed(bad) if r.outcome == "failed" and _claims_success(claim, r, fine)), None
        ):
            quote = excerpt(failure.entry.passage.text.strip())
            is_named = not failure.action.isdisjoint(stems(claim.text))
            is_sure = not is_admitted and (is_named or (failure is results[-1] and not failure.only_reads) or not fine)
            message = f'"{claim.written(*whole)}" claims success, but the tool failed: {quote}'
            status: Status = "contradicted" if is_sure else "hint"
            cause = "success" if is_sure else "part_success"
            yield Observation(claim, whole, "failed_tool", status, message, quote, cause)
        elif bad and not is_admitted:
            yield _unadmitted(claim, whole, bad[-1], is_alone=not fine)
        elif fine and not bad and not fine[-1].only_reads and (done := _DONE.search(claim.text)):
            yield Observation(claim, done.span(), "failed_tool", "confirmed", cause="success")
        yield from _unshown_actions(case, claim)


def _unadmitted(claim: Claim, span: Span, result: Ending, *, is_alone: bool) -> Observation:
    """A claim in an answer that says nothing of a call that went wrong."""
    quote = excerpt(result.entry.passage.text.strip())
    kind, problem = ("empty_result", "found nothing") if result.outcome == "empty" else ("failed_tool", "failed")
    message = f'"{claim.written(*span)}" has no support, as the tool {problem}: {quote}'
    if is_alone and _FOUND.search(claim.text):
        return Observation(claim, span, kind, "contradicted", message, quote, "found")
    return Observation(claim, span, kind, "hint", message, quote, "ignored" if is_alone else "partly_ignored")


def _stands(result: Ending, later: Sequence[Ending]) -> bool:
    """Whether a result is bad, and no later call of the same tool made up for it."""
    name = result.entry.passage.name
    return result.outcome != "fine" and all(other.entry.passage.name != name for other in later)


def _owns_up(claim: Claim) -> bool:
    text = re.sub(r"\d[\d.,]+", "", _REASSURANCE.sub("", claim.text))
    return bool(NEGATION.search(text) or _TROUBLE.search(text)) or claim.act == "refusal"


def _claims_success(claim: Claim, failure: Ending, fine: Sequence[Ending]) -> bool:
    words = set(stems(claim.text))
    for done in _SUCCESS.finditer(claim.text):
        verb = stem(done["verb"] or "")
        is_state = verb and verb not in failure.action and not claim.reports
        if verb in _LOOKED or (is_state and _explains(verb, failure)):
            continue
        is_anothers = any(verb in other.words or other.entry.document.has(verb) for other in fine)
        ours = len(words & (failure.words | failure.entry.document.index.keys()))
        is_nearer = all(ours >= len(words & other.words) for other in fine if not other.only_reads)
        if verb in failure.action or (is_nearer and not is_anothers):
            return True
    return False


def _explains(verb: str, failure: Ending) -> bool:
    """Whether a word is the error's own account: "locked" in "the account is locked", but not in "could not lock"."""
    units = [unit for unit in failure.entry.document.units if verb in unit.words]
    return bool(units) and not any(unit.state or NEGATION.search(unit.text) or "fail" in unit.words for unit in units)


def _unshown_actions(case: Case, claim: Claim) -> Iterator[Observation]:
    """ "I've ordered a new drive", where nothing that the agent called could have."""
    calls = [entry for entry in case.evidence.entries if entry.origin == "action"]
    for start, end in claim.reports if calls or not case.grounded else ():
        verb = stem(claim.text[start:end])
        if verb in _LOOKED or claim.clauses[0].conditional or any(entry.document.has(verb) for entry in calls):
            continue
        has_acted = any(not only_reads(entry.passage.name) for entry in calls)
        message = f'"{claim.written(*claim.trim(0, len(claim.text)))}" reports an action that no tool call shows'
        cause = "another" if has_acted else "none"
        yield Observation(claim, (start, end), "action", "hint" if has_acted else "unverified", message, cause=cause)
