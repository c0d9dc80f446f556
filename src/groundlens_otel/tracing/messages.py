"""LangChain messages as plain text, for scoring, and as the parts of the GenAI conventions, for export."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from ..grounding.selection import Message
from ..telemetry.content import plain

_ROLES = {
    "human": "user",
    "HumanMessageChunk": "user",
    "ai": "assistant",
    "AIMessageChunk": "assistant",
    "system": "system",
    "SystemMessageChunk": "system",
    "developer": "system",
    "tool": "tool",
    "ToolMessageChunk": "tool",
    "function": "tool",
    "assistant": "assistant",
}
_TEXT = ("text", "input_text", "output_text", "text-plain")
_REASONING = ("reasoning", "thinking", "reasoning_content")
_MEDIA = ("image", "audio", "video", "file", "document", "media")


def role_of(message: BaseMessage) -> str:
    role = _ROLES.get(message.type)
    return role or (_ROLES.get(message.role, "user") if isinstance(message, ChatMessage) else "user")


def text_of(content: object) -> str:
    """The words of a message's content, without reasoning or media."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return as_text(content)
    return "".join(_block_text(block) or "" for block in content)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)


def for_scoring(message: BaseMessage) -> Message:
    role = role_of(message)
    if role == "tool":
        return Message(role, result_text(message), message.name or "", is_error(message))
    if isinstance(message, AIMessage) and message.tool_calls:
        return Message(role, text_of(message.content), call_ids=tuple(call["id"] or "" for call in message.tool_calls))
    return Message(role, text_of(message.content))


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
    content = result.content if isinstance(result, BaseMessage) else result
    if isinstance(content, list) and content and all(_is_block(block) for block in content):
        return "\n".join(text for block in content if (text := _block_text(block)))
    return as_text(content)


def for_export(message: BaseMessage) -> dict[str, Any]:
    role = role_of(message)
    parts: list[dict[str, Any]]
    if role == "tool":
        call_id = getattr(message, "tool_call_id", None)
        parts = [{"type": "tool_call_response", "id": call_id, "response": result_text(message)}]
        if is_error(message):
            parts[0]["is_error"] = True
    elif isinstance(content := message.content, str):
        parts = [{"type": "text", "content": content}] if content else []
    else:
        parts = [part for block in content if (part := _part(block))]
    if role == "assistant":
        if isinstance(reasoning := message.additional_kwargs.get("reasoning_content"), str):
            parts.insert(0, {"type": "reasoning", "content": reasoning})
        for call in (*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())):
            parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    if message.name:
        return {"role": role, "parts": parts, "name": message.name}
    return {"role": role, "parts": parts}


def state_for_export(state: object, role: str) -> list[dict[str, Any]]:
    """A graph's input messages or its last output message. Any other state is one message of JSON."""
    if isinstance(state, Command):
        state = state.update if state.resume is None else state.resume
    if state is None:
        return []
    messages = state.get("messages") if isinstance(state, dict) else None
    if messages:
        listed: Iterable[Any] = messages if isinstance(messages, list) else [messages]
        try:
            return [for_export(m) for m in convert_to_messages(listed if role == "user" else list(listed)[-1:])]
        except (ValueError, NotImplementedError, TypeError, KeyError):  # the key holds something else
            pass
    return [{"role": role, "parts": [{"type": "text", "content": as_text(state)}]}]


def _is_block(value: object) -> bool:
    kind = value.get("type") if isinstance(value, dict) else None
    return isinstance(kind, str) and (_block_text(value) is not None or _modality(kind) is not None)


def _block_text(block: object) -> str | None:
    if isinstance(block, str):
        return block
    if isinstance(block, dict) and block.get("type") in _TEXT and isinstance(text := block.get("text"), str):
        return text
    return None


def _modality(kind: str) -> str | None:
    name = kind.removeprefix("input_").removesuffix("_url")
    return name if name in _MEDIA else None


def _part(block: str | dict[str, Any]) -> dict[str, Any] | None:
    if (text := _block_text(block)) is not None:
        return {"type": "text", "content": text}
    if not isinstance(block, dict):
        return None
    kind = str(block.get("type"))
    if kind in _REASONING:
        thought = block.get(kind) or block.get("summary") or ""
        pieces = thought if isinstance(thought, list) else [thought]
        return {
            "type": "reasoning",
            "content": "".join(p.get("text", "") if isinstance(p, dict) else p for p in pieces),
        }
    if modality := _modality(kind):
        address = block.get("url") or block.get(kind)
        address = address.get("url") if isinstance(address, dict) else address
        if isinstance(address, str) and address.startswith(("http://", "https://", "gs://", "s3://")):
            return {"type": "uri", "modality": modality, "uri": address}
        return {"type": "blob", "modality": modality}  # the bytes would crowd out the text
    return None  # tool calls are taken from the message, which has them in one form for every provider
