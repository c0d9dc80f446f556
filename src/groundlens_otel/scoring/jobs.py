"""What the queue asks of a job, and what it offers one."""

from typing import Protocol

from ..grounding.types import Answer, Finding, GroundlensScore, UnscoredReason


class Scoring(Protocol):
    """The scorer as one job sees it. A job may call it several times; past its deadline it raises UnscorableError."""

    def score(self, answer: Answer) -> GroundlensScore: ...

    def check_arguments(self, answer: Answer) -> tuple[Finding, ...]:
        """The built-in findings in the tool calls' arguments, whatever the scorer is, and its own."""


class Job(Protocol):
    """An answer that waits for its score in the background."""

    characters: int  # of the text that it keeps alive
    claimed: bool  # by whoever settles it: a worker, or a flush that ran out of time

    def evaluate(self, scoring: Scoring) -> GroundlensScore:
        """The slow part. It leaves the span alone, because the queue may have stopped waiting."""

    def settle(self, outcome: GroundlensScore | UnscoredReason) -> None:
        """Called exactly once."""
