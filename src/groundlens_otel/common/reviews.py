"""Asks a person to review an action, and reads the answer, in the formats of LangChain's clients and Agent Inbox."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

ReviewKind = Literal["approve", "edit", "reject", "respond"]


class Review(NamedTuple):
    kind: ReviewKind
    arguments: Mapping[str, Any] | None = None  # of an edit: all that the action is to get
    message: str = ""  # why it was rejected, or what to give in place of its result
    reviewer: str = ""


def review_request(action: str, arguments: dict[str, Any], description: str) -> dict[str, Any]:
    """An interrupt's value that each client can show. Each finds its own keys, and ignores the rest."""
    named = {"name": action, "args": arguments, "description": description}
    return {
        "type": "tool_approval",  # LangChain, one call at a time
        **named,
        "action_requests": [{**named, "arguments": arguments}],  # LangChain, batched; Agent Inbox reads `arguments`
        "review_configs": [{"action_name": action, "allowed_decisions": ["approve", "edit", "reject", "respond"]}],
        "action_request": {"action": action, "args": arguments},  # Agent Inbox
        "config": {"allow_accept": True, "allow_edit": True, "allow_respond": True, "allow_ignore": True},
    }


def read_review(answer: object, action: str, shown: Mapping[str, Any]) -> Review:
    """What a person said of an action, given the arguments that they were shown. Anything unknown rejects."""
    if answer is True:
        return Review("approve")
    if isinstance(answer, str):
        return Review("reject", message=answer)
    envelope = answer if isinstance(answer, Mapping) else {}
    decisions = envelope.get("decisions", answer)
    decision = decisions[0] if isinstance(decisions, list | tuple) and len(decisions) == 1 else decisions
    if not isinstance(decision, Mapping):
        return Review("reject")
    ids = (fields.get(key) for fields in (decision, envelope) for key in ("reviewer", "reviewer_id"))
    reviewer = next((str(each) for each in ids if isinstance(each, str | int)), "")
    return _read_decision(decision, action, shown)._replace(reviewer=reviewer)


def _read_decision(decision: Mapping[str, Any], action: str, shown: Mapping[str, Any]) -> Review:
    match decision:
        case {"type": "approve" | "accept"}:
            return Review("approve")
        case {"type": "edit", "edited_action": {"args": Mapping() as typed} as edit} if (
            edit.get("name", action) == action
        ):
            return Review("edit", dict(typed))
        case {"type": "edit", "args": {"args": Mapping() as typed} as edit} if edit.get("action", action) == action:
            return Review("edit", {name: _from_text(value, shown.get(name, "")) for name, value in typed.items()})
        case {"type": "respond", "message": str(message)}:
            return Review("respond", message=message)
        case {"type": "reject", "message": str(message)} | {"type": "response", "args": str(message)}:
            return Review("reject", message=message)
    return Review("reject")


def _from_text(typed: object, shown: object) -> object:
    """Agent Inbox sends every value back as text, and a list or a map as JSON."""
    if not isinstance(typed, str) or isinstance(shown, str):
        return typed
    try:
        value = json.loads(typed)
    except (ValueError, RecursionError):
        return typed
    # An argument that was null may be one for text, where a typed 12345 is no number.
    return typed if shown is None and isinstance(value, int | float) else value
