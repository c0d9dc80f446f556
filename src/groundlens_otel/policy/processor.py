"""The public face of a policy."""

import os
from collections.abc import Awaitable, Callable, Iterable
from typing import Self

from opentelemetry.context import Context
from opentelemetry.sdk.trace import Span

from . import registry
from .decisions import ApprovalRequest, Decision, Judge, LiveQuestion, Outcome
from .errors import PolicyError
from .records import logger
from .rules import Rule, RuleSet, tool_names
from .waiting import APPROVAL_SECONDS, call_within, seconds

Approver = Callable[[ApprovalRequest], bool | Awaitable[bool]]
Names = str | Iterable[str] | None


class _Policy(Judge):
    def __init__(self, rules: RuleSet, approver: Approver | None, timeout: float, agent_id: str) -> None:
        if approver is not None and not callable(approver):
            raise PolicyError(f"approver is a function, not {approver!r}")
        self.rules, self._approver, self._agent_id = rules, approver, agent_id
        self._timeout = seconds("approval_timeout", timeout)
        self.observes, self.replies = rules.mode == "observe", rules.on_deny == "reply"
        self.needs_grounding = any(rule.reads_grounding for rule in rules.rules)
        self.may_wait = self.needs_grounding or approver is not None

    def decide(self, call: LiveQuestion) -> Decision:
        call.agent_id = self._agent_id or registry.agent_id()
        return self.rules.decide(call)

    def seek_approval(self, call: LiveQuestion, pending: Decision) -> Decision | None:
        if (approver := self._approver) is None:
            return None
        request = pending.request(call)
        answer = call_within(lambda: approver(request), self._timeout, call.event_loop)
        return pending.answered(call.tool, "approved" if answer is True else "rejected")


class PolicySpanProcessor(registry.JudgeHolder):
    """Rules for tool calls. Pass it to `instrument(policy=...)`, or add it to the instrumented provider.

    `deny`, `pending` and `allow` take tool names or globs. With `allow`, the default outcome becomes deny.
    A pending call pauses the graph, unless `approver` is given: it gets an `ApprovalRequest`, and approves by
    returning True within `approval_timeout` seconds.

    A processor cannot stop a tool, and sees no unsampled span. The instrumentor's gate asks this object directly.
    """

    _judge: _Policy

    def __init__(
        self,
        *,
        deny: Names = None,
        pending: Names = None,
        allow: Names = None,
        default: str | None = None,
        mode: str = "enforce",
        on_deny: str = "halt",
        approver: Approver | None = None,
        approval_timeout: float = APPROVAL_SECONDS,
        agent_id: str = "",
    ) -> None:
        lists: dict[Outcome, Names] = {"deny": deny, "pending": pending, "allow": allow}
        rules = [Rule(f"{key}_list", tool_names(names), key) for key, names in lists.items() if names is not None]
        self._judge = _Policy(RuleSet(rules, default, mode, on_deny), approver, approval_timeout, agent_id)
        self._warned = False

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        approver: Approver | None = None,
        approval_timeout: float = APPROVAL_SECONDS,
        agent_id: str = "",
    ) -> Self:
        """Raises ValueError, with the file, line and cause, for anything that is not a valid policy."""
        from .files import read_policy

        judge = _Policy(read_policy(path), approver, approval_timeout, agent_id)
        processor = cls(default="deny")
        processor._judge = judge
        return processor

    def __str__(self) -> str:
        """The rules, one a line."""
        return "\n".join(self._judge.rules.lines())

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if not self._warned and not registry.enforces(self._judge):
            self._warned = True
            logger.error(
                "This PolicySpanProcessor enforces nothing: no gate is installed for its tracer provider. "
                "Call GroundlensInstrumentor().instrument(policy=...) before any tool runs."
            )

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True
