"""Messages as the history reads them, from the GenAI conventions' form, OpenAI's or LangChain's."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..grounding.types import ToolCall
from .blocks import Part, as_text, parts_of, result_text

# Values of `Message.source`, which LangChain keeps as `lc_source`.
SUMMARY = "summarization"
GUARD_FEEDBACK = "groundlens_guard"

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}


class Message(NamedTuple):
    """`role` is `system`, `user`, `assistant`, `tool` or, for a document that a message carries, `document`."""

    role: str
    text: str
    name: str = ""
    failed: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # of the call that a tool message answers
    source: str = ""  # the middleware that wrote it


def role_named(name: str) -> str:
    name = name.lower().removesuffix("messagechunk")
    return _ROLES.get(name, name)


def read_messages(items: Iterable[Mapping[str, Any]], default_role: str = "user") -> list[Message]:
    """The documents and the provider's tool calls that an item holds become messages of their own, ahead of it."""
    return [message for item in items for message in _read(item, default_role)]


def langchain_fields(value: Mapping[str, Any]) -> Mapping[str, Any]:
    """The fields of a LangChain message or document, out of either envelope that it is serialized in."""
    inner = value.get("kwargs") if "lc" in value else value.get("data") if "type" in value else None
    return inner if isinstance(inner, dict) else value


def _read(item: Mapping[str, Any], default_role: str) -> Iterator[Message]:
    fields = item if "parts" in item else langchain_fields(_mapping(item.get("message")) or item)
    role = role_named(_text(fields.get("role") or ("content" in fields and fields.get("type")))) or default_role
    name, content = _text(fields.get("name")), fields.get("content", fields.get("text"))
    if role == "tool" and "parts" not in fields:
        failed = fields.get("status") == "error"
        yield Message(role, result_text(content or ""), name, failed, call_id=_text(fields.get("tool_call_id")))
        return
    texts, answers_calls = [], False
    calls = [_tool_call(_mapping(call)) for call in _list(fields.get("tool_calls"))]
    in_parts = not calls  # Anthropic's calls stand in both places
    for part in parts_of(fields.get("parts", content)):
        match part["type"]:
            case "text":
                texts.append(part["content"])
            case "document":
                yield Message("document", part["content"])
            case "tool_call" if in_parts:
                calls.append(_tool_call(part))
            case "server_tool_call":
                asked = {**part, **_mapping(part["server_tool_call"])}
                yield Message("assistant", "", tool_calls=(_tool_call(asked),))
            case "server_tool_call_response":
                yield _result({**part, **_mapping(part.get("server_tool_call_response"))}, "")
            case "tool_call_response":
                answers_calls = True
                yield _result(part, name)
    if texts or calls or not answers_calls:
        source = fields.get("source") or _mapping(fields.get("additional_kwargs")).get("lc_source")
        yield Message(role, "".join(texts), name, tool_calls=tuple(calls), source=_text(source))


def _result(part: Part, name: str) -> Message:
    response = part.get("response", part.get("result"))
    text = "" if response is None else result_text(response)
    return Message("tool", text, name, bool(part.get("is_error")), call_id=_text(part.get("id")))


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    function = _mapping(call.get("function")) or call
    arguments = _mapping(function.get("arguments", function.get("args")))
    return ToolCall(_text(function.get("name")), dict(arguments), _text(call.get("id")))


def _text(value: object) -> str:
    return as_text(value) if value else ""


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value := parsed(value), dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value := parsed(value), list) else []


def parsed(value: Any) -> Any:
    """The object or array that a string holds as JSON. Any other value comes back as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value
