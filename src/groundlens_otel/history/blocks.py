"""Content blocks, in each provider's spelling, as the message parts of the GenAI conventions."""

import base64
import binascii
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..telemetry.content import plain

Part = dict[str, Any]

_TEXT = ("text", "input_text", "output_text")
_REASONING = ("reasoning", "thinking", "reasoning_content")
_DOCUMENTS = ("document", "search_result", "text-plain", "file", "resource", "json")
_MEDIA = ("image", "audio", "video", "file", "document", "media")
_PAYLOADS = ("base64", "data", "source", "url", "image_url", "file_id", "file_data")  # else it is a row of data
_PARTS = ("tool_call", "tool_call_response", "server_tool_call_response", "blob", "uri")
# Tools that the provider runs. OpenAI gives the request and the result in one block, and the others in two.
_PROVIDER_RUNS = ("file_search_call", "web_search_call", "code_interpreter_call", "mcp_call")
_PROVIDER_CALLS = ("server_tool_call", "server_tool_use", "mcp_tool_use", "executable_code")
_PROVIDER_RESULTS = ("_tool_result", "code_execution_result")
_RESULT_FIELDS = ("results", "outputs", "output", "content", "code_execution_result", "error")
_OPAQUE = ("encrypted_content", "encrypted_index", "type", "file_id", "citations", "cache_control")


def parts_of(content: object) -> list[Part]:
    """Parts come back as they are, so a message can be read again from its export."""
    if not isinstance(content, list):
        return [{"type": "text", "content": as_text(content)}] if content not in ("", None) else []
    return [part for block in content for part in _parts(block)]


def result_text(content: object) -> str:
    """What a model is shown of a tool's result, which may be content blocks or data of its own."""
    if isinstance(content, list) and content and all(isinstance(block, dict) for block in content):
        parts = [list(_parts(block)) for block in content]
        if all(parts):
            return "\n".join(part["content"] for each in parts for part in each if part.get("content"))
    return as_text(content)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)


def _parts(block: object) -> Iterator[Part]:
    if not isinstance(block, dict):
        yield {"type": "text", "content": as_text(block)}
        return
    kind = block.get("type") or next(iter(block), "")  # Bedrock names a block by its only key
    kind = kind if isinstance(kind, str) and ("type" in block or len(block) == 1) else ""
    if kind in _TEXT and isinstance(text := block.get("text", block.get("content")), str):
        yield {"type": "text", "content": text}
        for citation in _listed(block.get("citations") or block.get("annotations")):
            if isinstance(citation, dict) and isinstance(cited := citation.get("cited_text"), str):
                yield {"type": "document", "content": cited}  # all that we get to see of a page that a search found
    elif kind in _REASONING:
        thoughts = _listed(block.get(kind) or block.get("summary") or block.get("content"))
        texts = (thought.get("text", "") if isinstance(thought, dict) else thought for thought in thoughts)
        yield {"type": "reasoning", "content": "".join(map(as_text, texts))}
    elif kind in _PARTS or (kind == "server_tool_call" and kind in block):
        yield block
    elif kind == "tool_use":
        yield {"type": "tool_call", "id": block.get("id"), "name": block.get("name"), "arguments": block.get("input")}
    elif kind == "tool_result":
        response = {"id": block.get("tool_use_id"), "response": block.get("content"), "is_error": block.get("is_error")}
        yield {"type": "tool_call_response", **response}
    elif kind in _PROVIDER_RUNS or kind in _PROVIDER_CALLS or kind.endswith(_PROVIDER_RESULTS):
        yield from _provider_parts(kind, block)
    elif kind in _DOCUMENTS and (text := _document_text(block)):
        yield {"type": "document", "content": text}
    elif (modality := kind.removeprefix("input_").removesuffix("_url")) in _MEDIA and block.keys() & {kind, *_PAYLOADS}:
        address = block.get("url") or block.get(kind)
        address = address.get("url") if isinstance(address, dict) else address
        if isinstance(address, str) and address.startswith(("http://", "https://", "gs://", "s3://")):
            yield {"type": "uri", "modality": modality, "uri": address}
        else:
            yield {"type": "blob", "modality": modality, "content": ""}  # the bytes would crowd out the text


def _document_text(block: Mapping[str, Any]) -> str:
    """With its title and source, which an answer may cite. Empty if it is not text, as a PDF is not."""
    if "json" in block:
        return as_text(block["json"])
    inner = next((block[key] for key in ("source", "resource", "document") if isinstance(block.get(key), dict)), block)
    body = inner.get("text") or inner.get("content") or (inner.get("type") == "text" and inner.get("data"))
    if not body and str(inner.get("mime_type") or inner.get("media_type")).startswith("text/"):
        try:
            body = base64.b64decode(inner.get("base64") or inner.get("data") or "").decode(errors="replace")
        except (binascii.Error, ValueError, TypeError):
            return ""
    headings = (block.get(key) for key in ("title", "source", "context"))
    return "\n".join([*(line for line in headings if isinstance(line, str)), result_text(body)]) if body else ""


def _provider_parts(kind: str, block: Mapping[str, Any]) -> Iterator[Part]:
    call_id = block.get("tool_use_id") or block.get("tool_call_id") or block.get("id")
    if not kind.endswith(_PROVIDER_RESULTS):
        name = block.get("name") or kind.removesuffix("_call").replace("executable_code", "code_execution")
        asked = {key: block[key] for key in ("queries", "code", "arguments", "executable_code") if block.get(key)}
        call = {"type": name, "arguments": block.get("input") or block.get("args") or block.get("action") or asked}
        yield {"type": "server_tool_call", "id": call_id, "name": name, "server_tool_call": call}
    if kind not in _PROVIDER_CALLS:
        result = next((block[key] for key in _RESULT_FIELDS if block.get(key) is not None), None)
        response: Part = {"type": "result", "response": "" if result is None else result_text(_readable(result))}
        if block.get("status") in ("failed", "error") or block.get("is_error") or _is_error(result):
            response["is_error"] = True
        yield {"type": "server_tool_call_response", "id": call_id, "server_tool_call_response": response}


def _is_error(result: object) -> bool:
    return isinstance(result, dict) and bool(result.get("error_code") or result.get("return_code"))


def _readable(result: Any) -> Any:
    """A result without the fields that only the provider can read."""
    if isinstance(result, list):
        return [_readable(item) for item in result]
    if not isinstance(result, dict) or any(_parts(result)):
        return result
    return {key: value for key, value in result.items() if key not in _OPAQUE}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
