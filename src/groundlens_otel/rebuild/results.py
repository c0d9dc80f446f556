"""What a tool or a retriever was asked and what it returned, in each instrumentor's spelling."""

import ast
import re
import warnings
from collections.abc import Mapping
from typing import Any

from ..grounding.types import Passage
from ..history.blocks import result_text
from ..history.messages import langchain_fields
from ..telemetry import attributes
from . import dialects
from .exchanges import HIDDEN, unflattened
from .spans import SpanRecord, as_list, as_mapping, as_text, parsed

# OpenLIT writes `str(ToolMessage)`.
_MESSAGE_REPR = re.compile(r"content=('.*?'|\".*?\"|\[.*?\]) (?:name|id|tool_call_id)='.*", re.DOTALL)
_LONGEST_REPR = 2**20
_PEER_OUTPUTS = ("gen_ai.task.output", "traceloop.entity.output", "gen_ai.completion", "output.value")


def tool_arguments(span: SpanRecord) -> Mapping[str, Any] | None:
    """None where the export lacks them, or has them without their names."""
    text = span.text(attributes.TOOL_ARGUMENTS, "gen_ai.prompt", "input.value", "traceloop.entity.input")
    arguments = parsed(text)
    if isinstance(arguments, dict) and "input_str" in arguments:  # Traceloop
        arguments = arguments.get("inputs") or as_text(arguments["input_str"])
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = _literal(arguments)
    return arguments if isinstance(arguments, dict) else None


def request_text(span: SpanRecord) -> str:
    """A tool's arguments or a retriever's query, for showing."""
    arguments = tool_arguments(span)
    if arguments is not None and "query" in arguments and dialects.role(span) == "retrieval":
        return as_text(arguments["query"])
    return as_text(arguments) or span.text(attributes.RETRIEVAL_QUERY, attributes.TOOL_ARGUMENTS, "input.value")


def passage(span: SpanRecord) -> Passage | None:
    """The evidence that a tool or retrieval span holds. None if the export lacks it."""
    if dialects.role(span) == "retrieval":
        texts = documents(span)
        return None if texts is None else Passage("\n\n".join(texts) or "[]", "retrieval", dialects.call_name(span))
    if (text := _tool_result(span)) is None:
        return None
    return Passage(text, "tool", dialects.call_name(span), span.status == "error", tool_arguments(span))


def documents(span: SpanRecord) -> list[str] | None:
    if attributes.RETRIEVAL_DOCUMENTS in span.attributes:
        items = parsed(span.attributes[attributes.RETRIEVAL_DOCUMENTS])
    else:
        output = parsed(span.text(*_PEER_OUTPUTS))
        items = as_mapping(output).get("documents", output)
        if not all(isinstance(item, dict) for item in as_list(items) or [None]):
            items = unflattened(span, "retrieval.documents") or items
    if not isinstance(items, list) or len(items) < (span.number("gen_ai.retrieval.document_count") or 0):
        return None
    texts = [_document_text(item) for item in items]
    return None if None in texts or HIDDEN in texts else [as_text(text) for text in texts]


def _document_text(document: Any) -> Any:
    if not isinstance(document, dict):
        return document
    fields = langchain_fields(document)
    return next((fields[key] for key in ("content", "page_content", "document.content") if key in fields), None)


def _tool_result(span: SpanRecord) -> str | None:
    name = next((name for name in (attributes.TOOL_RESULT, *_PEER_OUTPUTS) if name in span.attributes), None)
    if name is None or (text := as_text(span.attributes[name])) == HIDDEN:
        return None
    value = parsed(text)
    enveloped = name != attributes.TOOL_RESULT or "traceloop.span.kind" in span.attributes
    if enveloped and isinstance(value, dict) and set(value) - {"kwargs"} == {"output"}:
        value = value["output"]
        text = as_text(value)
    if isinstance(value, dict) and "tool_call_id" in (message := langchain_fields(value)) and "content" in message:
        return result_text(message["content"])
    if " tool_call_id='" in text and (found := _MESSAGE_REPR.fullmatch(text)):
        return result_text(_literal(found[1]))
    return text


def _literal(text: str) -> Any:
    """The value of which the text is Python's `repr`, or else the text."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text) if len(text) < _LONGEST_REPR else text
        as_text(value)  # sets and bytes are literals, but not JSON
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text
    return value
