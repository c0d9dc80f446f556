"""LangChain's messages in the form of the GenAI conventions. Spans get that form, and the history reads it too."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, ChatMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from ..history import blocks
from ..history.messages import role_named
from .providers import finish_reason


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
    role = role_named(message.role if isinstance(message, ChatMessage) else message.type)
    extras = message.additional_kwargs
    parts: list[blocks.Part]
    if role == "tool":
        call_id = getattr(message, "tool_call_id", None)
        parts = [{"type": "tool_call_response", "id": call_id, "response": result_text(message)}]
        if is_error(message):
            parts[0]["is_error"] = True
    elif role == "assistant":
        # Tool calls are taken from the message, which has them in one form for every provider.
        parts = [part for part in blocks.parts_of(message.content) if part["type"] != "tool_call"]
        if isinstance(reasoning := extras.get("reasoning_content"), str):
            parts.insert(0, {"type": "reasoning", "content": reasoning})
        parts[:0] = blocks.parts_of(extras.get("tool_outputs"))  # OpenAI's own tools, in the older output format
        for call in (*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())):
            parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    else:
        role, parts = "system" if role == "system" else "user", blocks.parts_of(message.content)
    exported = {"role": role, "parts": parts}
    if message.name:
        exported["name"] = message.name
    if isinstance(source := extras.get("lc_source"), str):
        exported["source"] = source
    return exported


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
