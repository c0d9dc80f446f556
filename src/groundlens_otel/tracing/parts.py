"""LangChain's messages in the form of the GenAI conventions. Spans get that form, and the history reads it too."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from ..grounding.types import ToolCall
from ..history import blocks
from ..history.messages import Message, read_messages, role_named
from .providers import finish_reason

_ROLES: dict[type, str] = {HumanMessage: "user", AIMessage: "assistant", ToolMessage: "tool"}  # the usual ones


def is_error(result: object) -> bool:
    return isinstance(result, ToolMessage) and result.status == "error"


def result_text(result: object) -> str:
    """What a model would be shown of a tool's result."""
    if type(result) is ToolMessage and isinstance(result.content, str):  # the usual case, without pydantic's checks
        return result.content
    if isinstance(result, Command):
        update = result.update.get("messages") if isinstance(result.update, Mapping) else None
        messages = [message for message in update or () if isinstance(message, ToolMessage)]
        return result_text(messages[-1]) if messages else ""
    return blocks.result_text(result.content if isinstance(result, BaseMessage) else result)


def for_export(message: BaseMessage) -> dict[str, Any]:
    role = _ROLES.get(type(message)) or role_named(message.role if isinstance(message, ChatMessage) else message.type)
    fields = vars(message)  # quicker than a pydantic model's attributes
    content, extras = fields["content"], fields["additional_kwargs"]
    parts: list[blocks.Part]
    if role == "tool":
        response = content if isinstance(content, str) else blocks.result_text(content)
        parts = [{"type": "tool_call_response", "id": fields.get("tool_call_id"), "response": response}]
        if fields.get("status") == "error":
            parts[0]["is_error"] = True
    elif isinstance(content, str):
        parts = [{"type": "text", "content": content}] if content else []
    else:
        # A reply's tool calls are taken from the message, which has them in one form for every provider.
        parts = [part for part in blocks.parts_of(content) if part["type"] != "tool_call" or role != "assistant"]
    if role == "assistant":
        if extras:
            if isinstance(reasoning := extras.get("reasoning_content"), str):
                parts.insert(0, {"type": "reasoning", "content": reasoning})
            parts[:0] = blocks.parts_of(extras.get("tool_outputs"))  # OpenAI's own tools, in the older output format
        for call in (*fields.get("tool_calls", ()), *fields.get("invalid_tool_calls", ())):
            parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    elif role not in ("system", "tool"):
        role = "user"
    exported = {"role": role, "parts": parts}
    if name := fields["name"]:
        exported["name"] = name
    if extras and isinstance(source := extras.get("lc_source"), str):
        exported["source"] = source
    return exported


def read_reply(reply: Mapping[str, Any]) -> list[Message]:
    """As `read_messages`, but quick for the commonest reply of an agent: nothing but well-formed tool calls."""
    calls = []
    for part in reply["parts"]:
        if part["type"] != "tool_call" or type(part.get("arguments")) is not dict:
            return read_messages([reply], "assistant")
        calls.append(ToolCall(part["name"] or "", dict(part["arguments"]), part.get("id") or ""))
    return [Message("assistant", "", reply.get("name") or "", False, tuple(calls))]


def state_for_export(state: object, role: str) -> list[dict[str, Any]]:
    """A graph's input messages or its last output message. Any other state is one message of JSON."""
    if isinstance(state, Command):
        state = state.update if state.resume is None else state.resume
    if state is None:
        return []
    messages = state.get("messages") if isinstance(state, dict) else None
    if messages:
        listed = messages if isinstance(messages, list) else [messages]
        try:
            if role == "user":
                return [for_export(message) for message in convert_to_messages(listed)]
            return [
                for_export(last) | {"finish_reason": finish_reason(last)} for last in convert_to_messages(listed[-1:])
            ]
        except (ValueError, NotImplementedError, TypeError, KeyError):  # the key holds something else
            pass
    whole = {"role": role, "parts": [{"type": "text", "content": blocks.as_text(state)}]}
    return [whole if role == "user" else whole | {"finish_reason": "stop"}]
