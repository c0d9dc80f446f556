"""Where the arguments of a call that policy stopped came from."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..rebuild.spans import as_text
from ..telemetry import attributes
from .cards import Card, value_text

_SHORTEST = 2  # a single character is found anywhere


class Supplied(NamedTuple):
    argument: str
    value: str
    by: Card | str | None  # the first call to give the value, or the role of a message that had it before any did


def asker(calls: Sequence[Card], tool: Card) -> Card | None:
    """The model call that asked for a tool, if one did."""
    call_id = as_text(tool.policy_record.get(attributes.TOOL_CALL_ID))
    earlier = [call for call in reversed(calls[: calls.index(tool)]) if call.role == "model"]
    for call in earlier:
        if any(each.id == call_id if call_id else each.name == tool.name for each in call.said.tool_calls):
            return call
    # Without content, a call id says that a model asked, and the latest is the one.
    return earlier[0] if call_id and earlier and not earlier[0].said.reply else None


def suppliers(calls: Sequence[Card], tool: Card) -> list[Supplied]:
    earlier = calls[: calls.index(tool)]
    return [Supplied(name, value_text(value), _first_with(value, earlier)) for name, value in tool.arguments.items()]


def _first_with(value: object, calls: Sequence[Card]) -> Card | str | None:
    text = value_text(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(text) < _SHORTEST:
        return None
    has = re.compile(rf"(?<![\w.]){re.escape(text)}(?!\w|\.\d*[1-9])").search
    prompt = next((call.said.prompt for call in calls if call.role == "model"), ())
    if role := next((message.role for message in prompt if has(message.text)), None):
        return role
    for call in calls:
        asked = (value_text(each) for tool in call.said.tool_calls for each in tool.arguments.values())
        if any(map(has, (call.said.output_text, *asked) if call.role == "model" else (call.result or "",))):
            return call
    return None
