"""Numbers, times and reasons, as people read them."""

from collections.abc import Mapping
from datetime import UTC, datetime

from ..rebuild import PolicyDecision
from .cost import Spend

UNSCORED_REASONS = {
    "overloaded": "The scoring queue was full, or this call waited in it for too long.",
    "shutdown": "The application exited before this call was scored.",
    "model_unavailable": "The scoring model could not be loaded. Fetch it with groundlens-otel download.",
    "too_large": "Its content or evidence is past a size limit, or was cut short in the export.",
    "no_text": "There is no text to check: the reply was empty, or the export lacks the prompt or the reply.",
    "skipped": "Its role is set to skip.",
    "error": "The scorer failed on this call.",
}
EVIDENCE_KINDS = {
    "explicit": "checked against explicit context",
    "tool": "checked against tool results",
    "retrieval": "checked against retrieved documents",
    "prompt": "checked against the prompt only",
    "none": "no evidence to check against",
}
GUARD_ACTIONS = {
    "retry": "The guard kept this from its reader, and asked the model again.",
    "replace": "The guard kept this from its reader, who got the fallback.",
    "pause": "The guard held this back for a person to review.",
    "raise": "The guard kept this from its reader, and raised an error.",
    "pass": "The guard let this through without a score.",
    "approve": "A reviewer approved the answer.",
    "edit": "A reviewer edited the answer.",
    "reject": "A reviewer rejected the answer.",
}
# How an answer that the guard caught ended. It may also have `passed`, or have left `unscored`.
GUARD_OUTCOMES = {
    "repaired": "repaired",
    "reworked": "sent back to its tools",
    "replaced": "replaced by the fallback",
    "raised": "stopped with an error",
    "paused": "held for review",
    "approved": "approved by a reviewer",
    "edited": "edited by a reviewer",
    "rejected": "rejected by a reviewer",
}
MEANINGS = {
    "trusted": "every claim is borne out",
    "review": "a claim could be neither confirmed nor faulted",
    "flagged": "a claim is contradicted, or very likely invented",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: float) -> str:
    if milliseconds == 0:
        return "0 ms"
    if milliseconds < 1:
        return f"{milliseconds * 1000:.0f} µs"
    if milliseconds < 999.5:
        return f"{milliseconds:.{1 if milliseconds < 10 else 0}f} ms"
    if milliseconds < 120_000:
        return f"{milliseconds / 1000:.{2 if milliseconds < 10_000 else 1}f} s"
    minutes = milliseconds / 60_000
    return f"{minutes:.1f} min" if minutes < 120 else f"{minutes / 60:,.1f} h"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.4f}" if amount >= 1e-4 else "<$0.0001"


def cost(spend: Spend) -> str:
    """A model without a price is never counted as free."""
    if not spend.unpriced:
        return dollars(spend.dollars)
    return f"{dollars(spend.dollars)} + unknown" if spend.priced else "unknown"


def moment(nanoseconds: int) -> str:
    return f"{datetime.fromtimestamp(nanoseconds // 10**9, UTC):%Y-%m-%d %H:%M:%S} UTC" if nanoseconds else ""


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def guarding(outcomes: Mapping[str, int]) -> str:
    """What became of the answers that the guard caught. Empty if it caught none."""
    ends = [
        f"{counted(count, 'answer')} {words}" for name, words in GUARD_OUTCOMES.items() if (count := outcomes.get(name))
    ]
    return f"Guard: {', '.join(ends)}." if ends else ""


def ruling(decision: PolicyDecision) -> tuple[str, str]:
    """The state that a decision leaves its call in, and the words for it."""
    if decision.only_observed:
        return "observed", "would be blocked" if decision.outcome == "deny" else "would need approval"
    if decision.blocked:
        return "blocked", f"blocked: approval {decision.approval}" if decision.approval else "blocked"
    if decision.waiting:
        return "paused", "paused for approval"
    return "allowed", "approved" if decision.approval else "allowed"
