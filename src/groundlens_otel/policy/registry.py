"""Which deciders are in force, and where their decisions are written."""

from dataclasses import dataclass
from functools import cache
from typing import Protocol

from ..internals.patching import MovedError
from ..telemetry.content import Content
from ..telemetry.metrics import Metrics
from .audit import Audit
from .decisions import Decider, Decision, LiveQuestion, denial


class Lockdown(Decider):
    def __init__(self, cause: str) -> None:
        self._cause = cause

    def decide(self, call: LiveQuestion) -> Decision:
        return denial(call.tool, "policy_unavailable", self._cause)


class _Attached(Protocol):
    audit: Audit

    def deciders(self) -> tuple[Decider, ...]: ...


@dataclass
class _InForce:
    attachment: _Attached | None = None  # the instrumentor's policies
    hooks: tuple[Decider, ...] = ()  # the interceptors, which need no instrumentor
    lockdown: Lockdown | None = None
    fault: MovedError | None = None  # why the installed gate is incomplete
    agent_id: str = ""


state = _InForce()


def in_force() -> tuple[Decider, ...]:
    """Never raises: where the policies cannot be found or upheld, one decider denies everything."""
    if (lockdown := state.lockdown) is not None:
        return (lockdown,)
    try:
        attachment = state.attachment
        deciders = state.hooks if attachment is None else attachment.deciders() + state.hooks
    except Exception as error:
        return (Lockdown(f"looking for the policy failed with {type(error).__name__}"),)
    return (Lockdown(str(state.fault)),) if deciders and state.fault else deciders


def needs_history() -> bool:
    return any(decider.needs_history for decider in in_force())


def audit() -> Audit:
    attachment = state.attachment
    return _to_global_providers() if attachment is None else attachment.audit


@cache
def _to_global_providers() -> Audit:
    return Audit(Metrics(), Content(), None, has_tool_spans=False)
