"""What policy raises."""

from concurrent.futures import Future
from typing import Any


class PolicyError(ValueError):
    """A policy that cannot be put in force."""


class ToolExecutionBlockedError(PermissionError, RuntimeError):
    """A tool call that policy refused.

    LangGraph's default RetryPolicy retries no PermissionError, and its server shows clients a RuntimeError's message.
    """

    def __init__(self, reason: str = "", *, tool: str = "", rule: str = "") -> None:
        self.tool, self.rule, self.reason = tool, rule, reason or blocked_message(tool, rule)
        super().__init__(self.reason)


class ConditionError(Exception):
    """A condition with no answer for this call. The message quotes no argument."""


class InvalidInputError(Exception):
    """The tool's own schema refuses the input, so there is nothing to decide: the tool will say so itself."""


class NotScoredYetError(Exception):
    """A condition reads `grounding`, and is to be evaluated again once `scores` is done."""

    def __init__(self, scores: Future[Any]) -> None:
        self.scores = scores


def blocked_message(tool: str, rule: str, cause: str = "") -> str:
    return f"Tool '{tool}' is blocked by policy rule '{rule}'{cause and ': '}{cause}."


def pending_message(tool: str) -> str:
    return f"Tool '{tool}' requires human approval before execution."
