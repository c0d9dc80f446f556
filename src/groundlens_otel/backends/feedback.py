"""A verdict as a back end's own kind of score, and what comes back from there: our scores and people's labels."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..telemetry import attributes

NAME = "groundedness"
AUTHOR = "groundlens"

_LONGEST_EXPLANATION = 4000
_DETAILS = {
    "label": attributes.TRIAGE,
    "method": attributes.METHOD,
    "raw_score": attributes.RAW_SCORE,
    "role": attributes.ROLE,
    "rejected": attributes.GUARD_REJECTED,
}


@dataclass(frozen=True, slots=True)
class Feedback:
    """A score or a label on a span or, with no `span_id`, on a whole trace. Ids are hex."""

    trace_id: str
    span_id: str
    score: float | None
    label: str
    explanation: str = ""
    details: Mapping[str, str] = field(default_factory=dict)
    name: str = NAME
    by_person: bool = False

    @property
    def id(self) -> uuid.UUID:
        """The same in every process, so that a back end can tell a repeat."""
        return uuid.uuid5(uuid.NAMESPACE_URL, f"{AUTHOR}:{self.name}:{self.trace_id}:{self.span_id}")

    def as_attributes(self) -> dict[str, Any]:
        """Our own verdict, as its span would have held it."""
        values = {name: self.details[key] for key, name in _DETAILS.items() if key in self.details}
        return values | {attributes.SCORE: self.score, attributes.EXPLANATION: self.explanation}


def verdict_on(trace_id: str, span_id: str, values: Mapping[str, Any]) -> Feedback | None:
    """None unless the span is a scored model call. A node or a graph only repeats a score, and has no raw one.

    The explanation is the span's own, so it quotes no more than the span does.
    """
    try:
        score = float(values[attributes.SCORE])
    except (KeyError, TypeError, ValueError):
        return None
    if attributes.RAW_SCORE not in values or not math.isfinite(score):
        return None
    present = ((key, values[name]) for key, name in _DETAILS.items() if name in values)
    details = {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in present}
    explanation = str(values.get(attributes.EXPLANATION, ""))[:_LONGEST_EXPLANATION]
    return Feedback(trace_id, span_id, score, details.get("label", ""), explanation, details)
