"""Decides whether a tool call may run, and holds it to that."""

from typing import Any

from opentelemetry.sdk.trace import SpanProcessor

from .errors import ToolExecutionBlockedError

__all__ = ["Attachment", "PolicySpanProcessor", "ToolExecutionBlockedError", "attach", "lift_lockdown", "lock_down"]


class PolicySpanProcessor(SpanProcessor):
    def __init__(self, **options: Any) -> None:
        raise NotImplementedError("tool policy is not built yet")


class Attachment:
    def detach(self) -> None:
        pass

    def needs_grounding(self) -> bool:
        return False


def attach(policy: object, **options: Any) -> Attachment:
    if policy is not None:
        raise NotImplementedError("tool policy is not built yet")
    return Attachment()


def lock_down(reason: str) -> None:
    raise NotImplementedError("tool policy is not built yet")


def lift_lockdown() -> None:
    pass
