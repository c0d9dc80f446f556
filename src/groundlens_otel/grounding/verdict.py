"""From the doubts about an answer to its score, its triage and its findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .checks import Observation
from .checks.observation import excerpt
from .doubts import COUNTED, Doubt
from .parsing.claim import Claim
from .types import REVIEW_BELOW, GroundlensScore

# A value below this flags. The fit scales the models' doubts to it, so that a calibration outlives a new fit.
THRESHOLD = 0.68

_HIGHEST_REVIEW = REVIEW_BELOW - 0.01
_WORTH_A_FINDING = 1 / 2  # of the hazard that a whole answer may have and still be trusted
_LONGEST_EXPLANATION = 600


def hazard_of(doubts: Sequence[Doubt], weights: Mapping[str, float]) -> float:
    """-log of the answer's value."""
    by_kind = ([d.hazard(weights) for d in doubts if d.is_exact == is_exact] for is_exact in (True, False))
    return sum(sum(sorted(hazards)[-COUNTED:]) for hazards in by_kind)


def verdict(
    doubts: Sequence[Doubt],
    weights: Mapping[str, float],
    threshold: float,
    trusted_hazard: float,
    method: str,
    all_clear: str,
) -> GroundlensScore:
    hazard, flagging = hazard_of(doubts, weights), -math.log(threshold)
    trusted = trusted_hazard * flagging / -math.log(THRESHOLD)
    # Under a lenient calibration a fault is still never trusted, and an invented argument still flags.
    if any(not isinstance(doubt.observation.subject, Claim) for doubt in doubts):
        hazard = max(hazard, 2 * flagging)
    normalized = _normalized(hazard, trusted, flagging)
    if any(doubt.observation.status != "hint" for doubt in doubts):
        normalized = min(normalized, _HIGHEST_REVIEW - (REVIEW_BELOW - 0.5) * min(hazard / flagging, 1) * 0.8)
    flagged = hazard > flagging
    if normalized >= REVIEW_BELOW:
        return GroundlensScore(math.exp(-hazard), normalized, False, method, all_clear, (), all_clear)
    told = _to_tell(doubts, weights, trusted * _WORTH_A_FINDING, flagging, flagged=flagged)
    more = f" ({len(told) - 1} more in the findings)" if len(told) > 1 else ""
    findings = sorted((found.finding for found in told), key=lambda finding: (finding.tool is not None, finding.start))
    explanation, redacted = excerpt(told[0].message, _LONGEST_EXPLANATION) + more, told[0].redacted + more
    return GroundlensScore(math.exp(-hazard), normalized, flagged, method, explanation, tuple(findings), redacted)


def _normalized(hazard: float, trusted: float, flagging: float) -> float:
    """1 for no hazard, REVIEW_BELOW where trust ends, 0.5 where flags begin, and on towards 0."""
    if hazard <= trusted:
        return 1 - (1 - REVIEW_BELOW) * hazard / trusted
    if hazard <= flagging:
        return REVIEW_BELOW - (REVIEW_BELOW - 0.5) * (hazard - trusted) / (flagging - trusted)
    return 0.5 * flagging / hazard


def _to_tell(
    doubts: Sequence[Doubt], weights: Mapping[str, float], least: float, flagging: float, *, flagged: bool
) -> list[Observation]:
    """The observations that become findings, the gravest first, each with the status that the verdict gives it."""
    ranked = sorted(doubts, key=lambda doubt: (not doubt.observation.flags, -doubt.hazard(weights)))
    faulted = {doubt.observation.subject for doubt in doubts if doubt.observation.flags}
    told: dict[tuple[object, ...], Observation] = {}
    for at, doubt in enumerate(ranked):
        observation, hazard = doubt.observation, doubt.hazard(weights)
        is_grave = hazard > flagging or (flagged and at == 0)
        if observation.status == "hint" and (observation.subject in faulted or (hazard < least and at)):
            continue
        if not (flagged and (observation.flags or is_grave)):
            observation = replace(observation, status="unverified")
        elif not observation.flags:
            observation = replace(observation, status="contradicted" if doubt.is_contradiction else "invented")
        told.setdefault((observation.subject, observation.span), observation)
    return list(told.values())
