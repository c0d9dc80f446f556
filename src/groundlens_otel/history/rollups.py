"""What a node or graph takes from the model calls beneath it."""

from typing import Any

from ..grounding.types import GroundlensScore
from ..telemetry import attributes
from ..telemetry.verdicts import rollup_attributes

# A guard's outcomes after which the reader has a text that no model wrote: a fallback, or a reviewer's.
SUBSTITUTED = ("replaced", "edited", "rejected")


class Rollup:
    """The worst verdict, and that on the last answer. Verdicts may be added in any order."""

    __slots__ = ("_final_at", "final", "worst")

    def __init__(self) -> None:
        self.worst: GroundlensScore | None = None
        self.final: GroundlensScore | None = None
        self._final_at = -1

    def add(self, score: GroundlensScore | None, role: str, ended_at: int, rejected: bool = False) -> None:
        """A last answer that has no score leaves the run with no final verdict, not with an earlier answer's."""
        if rejected:
            return
        if score is not None and (self.worst is None or score.rank < self.worst.rank):
            self.worst = score
        if role == "answer" and ended_at >= self._final_at:
            self.final, self._final_at = score, ended_at

    def add_outcome(self, guard_outcome: str | None, ended_at: int) -> None:
        if guard_outcome in SUBSTITUTED:
            self.add(None, "answer", ended_at)

    def merge(self, other: "Rollup") -> None:
        self.add(other.worst, "working", 0)
        if other._final_at >= 0:
            self.add(other.final, "answer", other._final_at)

    def attributes(self, is_graph: bool) -> dict[str, Any]:
        values = {} if self.worst is None else rollup_attributes(self.worst)
        if is_graph and self.final is not None:
            values[attributes.FINAL_TRIAGE] = self.final.triage
            values[attributes.FINAL_SCORE] = float(self.final.normalized)
        return values
