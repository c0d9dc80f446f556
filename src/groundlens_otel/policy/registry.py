"""Which judges are in force. The gate is installed only while there can be one."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self
from weakref import WeakSet

from opentelemetry.sdk.trace import SpanProcessor

from ..internals.patching import MovedError, Undo
from ..internals.sdk import processors_of
from ..telemetry.content import Content
from ..telemetry.metrics import Metrics
from .decisions import Decision, Judge, LiveQuestion, denial
from .errors import PolicyError
from .records import Records, logger


class JudgeHolder(SpanProcessor):
    """A span processor that the gate recognises among a provider's."""

    _judge: Judge

    def __new__(cls, *args: Any, **options: Any) -> Self:
        """Not `__init__`, which a copy skips."""
        policy = super().__new__(cls)
        _expect(policy)
        return policy


class _Lockdown(Judge):
    def __init__(self, cause: str) -> None:
        self._cause = cause

    def decide(self, call: LiveQuestion) -> Decision:
        return denial(call.tool, "policy_unavailable", self._cause)


class Attachment:
    """The instrumentor's hold on the gate."""

    def __init__(self, policy: JudgeHolder | None, tracer_provider: Any, records: Records) -> None:
        self._given = () if policy is None else (policy,)
        self._provider = tracer_provider
        self._seen: tuple[object, tuple[Judge, ...]] = (None, ())
        self.records = records

    def judges(self) -> tuple[Judge, ...]:
        """The SDK never tells a processor that it was added, so look each time. It replaces its tuple on a change."""
        processors = processors_of(self._provider)
        seen, judges = self._seen
        if processors is not seen or not isinstance(processors, tuple):
            holders = (each for each in (*self._given, *processors) if isinstance(each, JudgeHolder))
            judges = tuple(dict.fromkeys(holder._judge for holder in holders))
            self._seen = (processors, judges)
        return judges

    def needs_grounding(self) -> bool:
        return _state.remove_gate is not None and any(judge.needs_grounding for judge in in_force())

    def detach(self) -> None:
        with _lock:
            if _state.attachment is self:
                _state.attachment = None
                _fit_gate()


@dataclass
class _State:
    attachment: Attachment | None = None
    registrations: dict[object, Judge] = field(default_factory=dict)
    hooks: tuple[Judge, ...] = ()  # each registered judge, once
    lockdown: Judge | None = None
    policies: WeakSet[JudgeHolder] = field(default_factory=WeakSet)  # in force or not
    agent_id: str = ""
    remove_gate: Undo | None = None
    fault: MovedError | None = None  # why the installed gate is incomplete
    own_records: Records | None = None


_state = _State()
_lock = threading.RLock()


def in_force() -> tuple[Judge, ...]:
    """Never raises: where the policies cannot be found or upheld, one judge denies everything."""
    if (lockdown := _state.lockdown) is not None:
        return (lockdown,)
    try:
        judges = _wanted()
    except Exception as error:
        return (_Lockdown(f"looking for the policy failed with {type(error).__name__}"),)
    return (_Lockdown(str(_state.fault)),) if judges and _state.fault else judges


def enforces(judge: Judge) -> bool:
    return any(other is judge or isinstance(other, _Lockdown) for other in in_force())


def records() -> Records:
    """The instrumentor's or, without one, the global providers."""
    if (attachment := _state.attachment) is not None:
        return attachment.records
    if _state.own_records is None:
        _state.own_records = Records(Metrics(), Content(), None, has_tool_spans=False)
    return _state.own_records


def agent_id() -> str:
    return _state.agent_id


def set_agent_id(name: str) -> None:
    _state.agent_id = name


def attach(
    policy: JudgeHolder | str | os.PathLike[str] | None,
    *,
    tracer_provider: Any,
    logger_provider: Any,
    metrics: Metrics,
    content: Content,
    can_score: bool,
) -> Attachment:
    """Enforce `policy`, and any that is or comes to be on the provider. If this raises, every tool is denied."""
    with _lock:
        try:
            attachment = Attachment(_loaded(policy), tracer_provider, Records(metrics, content, logger_provider))
            judges = attachment.judges() if _state.policies else ()
            if not can_score and any(judge.needs_grounding for judge in judges):
                raise PolicyError('The policy has a rule on grounding, which needs scores, but scorer is "off"')
            _state.attachment = attachment
            _fit_gate()
            if judges and _state.fault is not None:
                _state.attachment = None
                raise _state.fault
        except Exception as error:
            lock_down(f"the policy could not be put in force ({type(error).__name__})")
            raise
        lift_lockdown()
    return attachment


def add_hook(judge: Judge) -> Callable[[], None]:
    """Put a judge in force with no instrumentor, until the result is called."""
    key = object()

    def remove() -> None:
        with _lock:
            _state.registrations.pop(key, None)
            _fit_gate()

    with _lock:
        _state.registrations[key] = judge
        _fit_gate()
        if (fault := _state.fault) is not None:
            remove()
            raise fault
    return remove


def lock_down(reason: str) -> None:
    """Deny every tool, until `lift_lockdown` or a successful `attach`."""
    with _lock:
        _state.lockdown = _Lockdown(reason)
        _fit_gate()


def lift_lockdown() -> None:
    with _lock:
        _state.lockdown = None
        _fit_gate()


def _expect(policy: JudgeHolder) -> None:
    """A policy now exists, and may be added to the provider at any moment."""
    with _lock:
        _state.policies.add(policy)
        _fit_gate()
        if _state.fault is not None:
            logger.error("%s, so a policy denies every tool.", _state.fault)


def _wanted() -> tuple[Judge, ...]:
    attachment = _state.attachment
    return _state.hooks if attachment is None else attachment.judges() + _state.hooks


def _loaded(policy: object) -> JudgeHolder | None:
    from .processor import PolicySpanProcessor

    if policy is None or isinstance(policy, JudgeHolder):
        return policy
    if isinstance(policy, str | os.PathLike):
        return PolicySpanProcessor.from_file(policy)
    raise PolicyError(f"policy is a PolicySpanProcessor or the path of a policy file, not {type(policy).__name__}")


def _fit_gate() -> None:
    _state.hooks = tuple(dict.fromkeys(_state.registrations.values()))
    needed = bool(_state.hooks or _state.lockdown or (_state.attachment and _state.policies))
    if needed and _state.remove_gate is None:
        from .install import install

        _state.remove_gate, _state.fault = install()
    elif not needed and _state.remove_gate is not None:
        _state.remove_gate()
        _state.remove_gate = _state.fault = None
