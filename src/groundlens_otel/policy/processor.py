"""The public face of a policy, and how the instrumentor puts one in force."""

import inspect
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self, cast

from opentelemetry.context import Context
from opentelemetry.sdk.trace import Span, SpanProcessor

from ..internals.sdk import processors_of
from ..telemetry.content import Content
from ..telemetry.metrics import Metrics
from . import install
from .audit import Audit, logger
from .decisions import ApprovalRequest, Decider, Decision, LiveQuestion, Outcome
from .errors import PolicyError
from .registry import Lockdown, in_force, state
from .rules import Rule, RuleSet, tool_names
from .waiting import APPROVAL_SECONDS, call_within, seconds

Approver = Callable[[ApprovalRequest], object]
Names = str | Iterable[str] | None


class _Policy(Decider):
    def __init__(self, rules: RuleSet, approver: Approver | None, timeout: float, agent_id: str) -> None:
        if approver is not None and not callable(approver):
            raise PolicyError(f"approver is a function, not {approver!r}")
        self.rules, self._approver, self._agent_id = rules, approver, agent_id
        self._timeout = seconds("approval_timeout", timeout)
        self.observes, self.replies = rules.mode == "observe", rules.on_deny == "reply"
        self.needs_grounding, self.needs_history = rules.reads("grounding"), rules.reads("history")
        self.untrusted = rules.untrusted
        self.has_approver = approver is not None

    def decide(self, call: LiveQuestion) -> Decision:
        call.agent_id = self._agent_id or state.agent_id
        return self.rules.decide(call)

    def says_the_same_as(self, other: Decider) -> bool:
        return isinstance(other, _Policy) and self._content() == other._content()

    def _content(self) -> object:
        """A module that is run again makes its approver anew, so a function counts by its code and what it holds."""
        approver: Any = self._approver
        if inspect.isfunction(approver):
            held = [cell.cell_contents for cell in approver.__closure__ or ()]
            approver = (approver.__code__, approver.__defaults__, approver.__kwdefaults__, held)
        reasons = [rule.reason for rule in self.rules.rules]
        return self.rules.lines(), reasons, self.observes, self.replies, approver, self._timeout, self._agent_id

    def seek_approval(self, call: LiveQuestion, pending: Decision) -> object:
        approver = partial(cast(Approver, self._approver), pending.request(call))
        return call_within(approver, self._timeout, call.event_loop)


class PolicySpanProcessor(SpanProcessor):
    """Rules for tool calls. Pass it to `instrument(policy=...)`, or add it to the instrumented provider.

    `deny`, `pending` and `allow` take tool names or globs. With `allow`, the default outcome becomes deny.
    A pending call pauses the graph, unless `approver` is given: it gets an `ApprovalRequest`, and approves by
    returning True within `approval_timeout` seconds. It may also edit or reject, as a person can.

    A processor cannot stop a tool, and sees no unsampled span. The instrumentor's gate asks this object directly.
    """

    def __new__(cls, *args: Any, **options: Any) -> Self:
        """Have the gate ready for it. This is not in `__init__`, which a copy skips."""
        policy = super().__new__(cls)
        install.policies.add(policy)
        install.fit_gate()
        if state.fault is not None:
            logger.error("%s, so a policy denies every tool.", state.fault)
        return policy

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
        self._decider = _Policy(RuleSet(rules, default, mode, on_deny), approver, approval_timeout, agent_id)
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
        from .policy_file import read_policy

        decider = _Policy(read_policy(path), approver, approval_timeout, agent_id)
        processor = cls(default="deny")
        processor._decider = decider
        return processor

    def __str__(self) -> str:
        """The rules, one a line."""
        return "\n".join(self._decider.rules.lines())

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if not self._warned and not any(each is self._decider or isinstance(each, Lockdown) for each in in_force()):
            self._warned = True
            logger.error(
                "This PolicySpanProcessor enforces nothing: no gate is installed for its tracer provider. "
                "Call GroundlensInstrumentor().instrument(policy=...) before any tool runs."
            )

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True


class Attachment:
    """The instrumentor's hold on the gate."""

    def __init__(self, policy: PolicySpanProcessor | None, tracer_provider: Any, audit: Audit) -> None:
        self._policy, self._provider, self.audit = policy, tracer_provider, audit
        self._seen: tuple[object, tuple[Decider, ...]] = (None, ())

    def deciders(self) -> tuple[Decider, ...]:
        """The SDK never tells a processor that it was added, so look each time. It replaces its tuple on a change."""
        processors = processors_of(self._provider)
        seen, deciders = self._seen
        if processors is not seen or not isinstance(processors, tuple):
            policies = (each for each in (self._policy, *processors) if isinstance(each, PolicySpanProcessor))
            deciders = tuple(dict.fromkeys(policy._decider for policy in policies))
            self._seen = (processors, deciders)
        return deciders

    def needs_grounding(self) -> bool:
        return bool(install.policies) and any(decider.needs_grounding for decider in in_force())

    def holds(self, policy: object) -> bool:
        """Whether a policy that says the same is in force, as when the module that sets it up is run again."""
        wanted = _loaded(policy)
        return wanted is not None and any(map(wanted._decider.says_the_same_as, self.deciders()))

    def detach(self) -> None:
        with install.lock:
            if state.attachment is self:
                state.attachment = None
                install.fit_gate()


def attach(
    policy: PolicySpanProcessor | str | os.PathLike[str] | None,
    *,
    tracer_provider: Any,
    logger_provider: Any,
    metrics: Metrics,
    content: Content,
    can_score: bool,
) -> Attachment:
    """Enforce `policy`, and any that is or comes to be on the provider. If this raises, every tool is denied."""
    with install.lock:
        try:
            attachment = Attachment(_loaded(policy), tracer_provider, Audit(metrics, content, logger_provider))
            deciders = attachment.deciders() if install.policies else ()
            if not can_score and any(decider.needs_grounding for decider in deciders):
                raise PolicyError('The policy has a rule on grounding, which needs scores, but scorer is "off"')
            state.attachment = attachment
            install.fit_gate()
            if deciders and state.fault is not None:
                state.attachment = None
                raise state.fault
        except Exception as error:
            install.lock_down(f"the policy could not be put in force ({type(error).__name__})")
            raise
        install.lift_lockdown()
    return attachment


def _loaded(policy: object) -> PolicySpanProcessor | None:
    if policy is None or isinstance(policy, PolicySpanProcessor):
        return policy
    if isinstance(policy, str | os.PathLike):
        return PolicySpanProcessor.from_file(policy)
    raise PolicyError(f"policy is a PolicySpanProcessor or the path of a policy file, not {type(policy).__name__}")
