"""Conversations that are not lists of plain messages: the Responses API's items, and the AI SDK's parts."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

_CALLS = ("function_call", "custom_tool_call")


def as_messages(items: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A turn of the model is several items in a row, which become one message. Plain messages stay as they are."""
    for from_model, run in groupby(items, _is_from_model):
        if from_model:
            yield {"role": "assistant", "parts": [part for item in run for part in _parts(item)]}
        else:
            yield from (_message(item) for item in run if not _is_a_tool_definition(item))


def _is_from_model(item: dict[str, Any]) -> bool:
    kind = str(item.get("type"))
    if kind == "message":
        return item.get("role") == "assistant"
    return "role" not in item and (kind == "reasoning" or kind.endswith("_call"))


def _parts(item: dict[str, Any]) -> list[Any]:
    if item["type"] in _CALLS:
        arguments = item.get("arguments") or {"input": item.get("input")}
        return [{"type": "tool_call", "id": item.get("call_id"), "name": item.get("name"), "arguments": arguments}]
    content = item.get("content") if item["type"] == "message" else [item]
    return content if isinstance(content, list) else [content or ""]


def _message(item: dict[str, Any]) -> dict[str, Any]:
    if str(item.get("type")).endswith("_call_output"):
        return {"role": "tool", "content": item.get("output"), "tool_call_id": item.get("call_id")}
    content = item.get("content")
    if isinstance(content, list) and any(isinstance(part, dict) and "toolCallId" in part for part in content):
        return {"role": item.get("role"), "parts": [_from_ai_sdk(part) for part in content]}
    return item


def _from_ai_sdk(part: Any) -> Any:
    if not isinstance(part, dict) or "toolCallId" not in part:
        return part
    if part.get("type") == "tool-call":
        arguments = part.get("input", part.get("args"))
        return {"type": "tool_call", "id": part["toolCallId"], "name": part.get("toolName"), "arguments": arguments}
    result: Any = part.get("output", part.get("result"))
    typed = isinstance(result, dict) and result.keys() == {"type", "value"}
    failed = typed and str(result["type"]).startswith("error")
    response = result["value"] if typed else result
    return {"type": "tool_call_response", "id": part["toolCallId"], "response": response, "is_error": failed}


def _is_a_tool_definition(item: dict[str, Any]) -> bool:
    """Langfuse lists the tools on offer among the messages, as if each were a result."""
    content = item.get("content")
    return item.get("role") == "tool" and isinstance(content, dict) and content.get("type") == "function"
