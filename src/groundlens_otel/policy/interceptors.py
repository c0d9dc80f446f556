"""Makes a decider of any Agent Assembly interceptor."""

import json
import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any

from .decisions import STRICTEST_FIRST, Decider, Decision, LiveQuestion, Outcome, default_reason, denial
from .errors import PolicyError
from .latch import Attempt
from .questions import LiveCall
from .tool_input import UNNAMED
from .waiting import APPROVAL_SECONDS, awaited, call_within, seconds

_RULE = "interceptor"  # unless the answer names one
_CHECK_SECONDS = 30.0  # for an async check; a sync one runs in the caller's thread


class AnnouncedCall(LiveCall):
    """A call of which a callback was told. The interceptor hears of it in the same words."""

    def __init__(self, serialized: Any, input_str: str, options: Mapping[str, Any], attempt: Attempt | None) -> None:
        name = (serialized.get("name") if isinstance(serialized, Mapping) else None) or options.get("name") or ""
        super().__init__(str(name), options.get("tool_call_id"), attempt, announced_arguments(input_str, options))
        self.announcement = {**options, "serialized": serialized, "input_str": input_str}


class Interceptor(Decider):
    blocks = True
    has_approver = True  # never a pause: whoever resumes the graph is not the approver that an interceptor wants

    def __init__(self, interceptor: Any, approval_timeout: float = APPROVAL_SECONDS) -> None:
        if not callable(getattr(interceptor, "check_tool_start", None)):
            raise PolicyError(
                f"an interceptor has a check_tool_start method, and {type(interceptor).__name__} has none"
            )
        self.interceptor = interceptor
        self._timeout = seconds("approval_timeout", approval_timeout)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Interceptor) and other.interceptor is self.interceptor

    def __hash__(self) -> int:
        return id(self.interceptor)

    def decide(self, call: LiveQuestion) -> Decision:
        if not call.tool:
            return denial("", _RULE, "the call names no tool")
        answer = awaited(self.interceptor.check_tool_start(**_announcement(call)), _CHECK_SECONDS, call.event_loop)
        status, reason, rule = _read(answer)
        if status is None:
            return denial(call.tool, rule, "the answer was not allow, deny or pending")._replace(outside_reason=reason)
        return Decision(status, rule, default_reason(call.tool, status, rule), reason)

    def seek_approval(self, call: LiveQuestion, pending: Decision) -> Decision:
        wait = getattr(self.interceptor, "wait_for_tool_approval", None)
        if not callable(wait):
            return pending.answered(call.tool, "unavailable", pending.message)
        answer = call_within(partial(wait, **_announcement(call)), self._timeout, call.event_loop)
        status, reason, _ = _read(answer)
        return pending.answered(call.tool, "approved" if status == "allow" else "rejected", reason)


def _announcement(call: LiveQuestion) -> dict[str, Any]:
    if isinstance(call, AnnouncedCall):
        return call.announcement
    if call.arguments() is None:
        raise PolicyError("the arguments do not fit the tool's schema")
    text = json.dumps(call.shown(), ensure_ascii=False)
    return {"serialized": {"name": call.tool}, "input_str": text, "run_id": uuid.uuid4()}


def _read(answer: object) -> tuple[Outcome | None, str, str]:
    """The status, the reason and the rule."""
    fields = answer if isinstance(answer, Mapping) else {"status": answer}
    status = fields.get("status")
    outcome = next((each for each in STRICTEST_FIRST if isinstance(status, str) and status == each), None)
    return outcome, str(fields.get("reason") or ""), str(fields.get("rule") or _RULE)


def announced_arguments(input_str: str, options: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(inputs := options.get("inputs"), dict):
        return inputs
    try:
        decoded = json.loads(input_str)
    except (TypeError, ValueError, RecursionError):
        decoded = None
    return decoded if isinstance(decoded, dict) else {UNNAMED: input_str}
