"""The prompt and the reply on a model call's span, in each instrumentor's spelling."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..grounding.selection import Message
from ..grounding.types import ToolCall
from ..telemetry import attributes
from .spans import SpanRecord, as_list, as_mapping, as_text, parsed

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_TEXT_PARTS = ("text", "input_text", "output_text")
HIDDEN = "__REDACTED__"  # what OpenInference writes in place of content that it was told to hide


@dataclass(frozen=True, slots=True)
class Turn:
    """A message, with the tools that it calls."""

    message: Message
    tool_calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True, slots=True)
class Exchange:
    """`reply` is None where content was not captured. `cut` says that the export holds only part of the content."""

    prompt: tuple[Turn, ...]
    reply: Turn | None
    cut: bool

    @property
    def messages(self) -> list[Message]:
        return [turn.message for turn in self.prompt]

    @property
    def input_text(self) -> str:
        return "\n\n".join(turn.message.text for turn in self.prompt if turn.message.text)

    @property
    def output_text(self) -> str:
        return self.reply.message.text if self.reply else ""

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return self.reply.tool_calls if self.reply else ()


def exchange(span: SpanRecord) -> Exchange:
    prompt, prompt_cut = _side(span, attributes.INPUT_MESSAGES, "gen_ai.prompt", "input", "user")
    replies, reply_cut = _side(span, attributes.OUTPUT_MESSAGES, "gen_ai.completion", "output", "assistant")
    system = content_text(parsed(span.attributes.get("gen_ai.system_instructions")))
    if system and not any(turn.message.role == "system" for turn in prompt):
        prompt.insert(0, Turn(Message("system", system)))
    cut = prompt_cut or reply_cut or was_truncated(span, *(turn.message.text for turn in (*prompt, *replies)))
    return Exchange(tuple(prompt), replies[0] if replies else None, cut)


def was_truncated(span: SpanRecord, *texts: str) -> bool:
    if (
        "gen_ai.application_name" in span.attributes
    ):  # OpenLIT leaves only three dots, after a round number of characters
        return any(
            text.endswith("...") and len(text) > 3 and ((n := len(text) - 3) % 50 == 0 or n % 128 == 0)
            for text in texts
        )
    return span.flag(attributes.TRUNCATED)


def content_text(content: Any) -> str:
    """The text of a string, or of a list of content blocks."""
    if not isinstance(content, list):
        return as_text(content)
    blocks = (block if isinstance(block, dict) else {"type": "text", "text": block} for block in content)
    return "".join(as_text(b.get("text", b.get("content"))) for b in blocks if b.get("type") in _TEXT_PARTS)


def langchain_fields(value: Mapping[str, Any]) -> Mapping[str, Any]:
    """The fields of a LangChain message or document, out of either envelope that it is serialized in."""
    inner = value.get("kwargs") if "lc" in value else value.get("data") if "type" in value else None
    return inner if isinstance(inner, dict) else value


def unflattened(span: SpanRecord, prefix: str) -> list[dict[str, Any]]:
    """Attributes named `prefix.N.key` as a list of `{key: value}`."""
    return _indexed(span.attributes, prefix)


def _side(span: SpanRecord, standard: str, legacy: str, side: str, role: str) -> tuple[list[Turn], bool]:
    """One side of the exchange from the first spelling that is there whole, and whether it is cut."""
    broken = False
    for name in (standard, legacy, f"{side}.value"):
        value = parsed(span.attributes.get(name))
        if turns := [turn for item in _listed(value, role) for turn in _turns(item, role)]:
            return turns, False
        # An SDK limit on the length of values leaves JSON that no longer parses.
        broken = broken or (isinstance(value, str) and value.startswith(('{"', '[{"')))
    flat = unflattened(span, f"llm.{side}_messages") or unflattened(span, legacy)
    if turns := [turn for item in flat for turn in _turns(_nested(item), role)]:
        if any(turn.message.text == HIDDEN for turn in turns):
            return [], False
        return turns, broken or span.dropped_attributes > 0
    text = span.text(standard, legacy, f"{side}.value")
    if broken or text in ("", HIDDEN) or parsed(text) is not text:
        return [], broken
    return [Turn(Message(role, text))], False


def _listed(value: Any, role: str) -> list[Any]:
    """The messages in a value, which may be LangChain's batch of one prompt, or its result."""
    if isinstance(value, dict):
        key = next((key for key in ("messages", "prompts", "generations", "choices") if key in value), None)
        value = value[key] if key else [value] if "role" in value else []
    if not isinstance(value, list):
        return []
    items = value[0] if value and isinstance(value[0], list) else value
    return [item if isinstance(item, dict) else {"role": role, "content": item} for item in items]


def _turns(item: Mapping[str, Any], default_role: str) -> Iterator[Turn]:
    fields = langchain_fields(as_mapping(item.get("message")) or item)
    role = as_text(fields.get("role") or (fields.get("type") if "content" in fields else None)).lower()
    role = role.removesuffix("messagechunk")
    role = _ROLES.get(role, role) or default_role
    name = as_text(fields.get("name"))
    if "parts" not in fields:
        text = content_text(fields.get("content", fields.get("text")))
        calls = tuple(_tool_call(as_mapping(call)) for call in as_list(fields.get("tool_calls")))
        yield _turn(role, text, name, fields.get("status") == "error", calls)
        return
    parts = [part for part in as_list(fields["parts"]) if isinstance(part, dict)]
    results = [part for part in parts if part.get("type") == "tool_call_response"]
    for part in results:
        yield Turn(
            Message("tool", result_text(part.get("response", part.get("result"))), name, bool(part.get("is_error")))
        )
    text = content_text(parts)
    calls = tuple(_tool_call(part) for part in parts if part.get("type") == "tool_call")
    if text or calls or not results:
        yield _turn(role, text, name, False, calls)


def _turn(role: str, text: str, name: str, failed: bool, calls: tuple[ToolCall, ...]) -> Turn:
    return Turn(Message(role, text, name, failed, tuple(call.id for call in calls)), calls)


def result_text(result: Any) -> str:
    """A tool's result, which may be content blocks or data of its own."""
    blocks = result if isinstance(result, list) and all(isinstance(item, dict) for item in result) else []
    return "\n".join(filter(None, (content_text([block]) for block in blocks))) or as_text(result)


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    function = as_mapping(call.get("function")) or call
    arguments = as_mapping(function.get("arguments", function.get("args")))
    return ToolCall(as_text(function.get("name")), arguments, as_text(call.get("id")))


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """A flattened message of OpenInference or of the older GenAI conventions, as a plain message."""
    fields = _last_words(flat)
    blocks = [_last_words(block) for block in _indexed(flat, "message.contents")]
    calls = _indexed(flat, "message.tool_calls") or _indexed(flat, "tool_calls")
    return {**fields, "content": fields.get("content", blocks), "tool_calls": [_last_words(call) for call in calls]}


def _last_words(flat: Mapping[str, Any]) -> dict[str, Any]:
    paths = ((key.split("."), value) for key, value in flat.items())
    return {words[-1]: value for words, value in paths if not any(word.isdecimal() for word in words)}


def _indexed(flat: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    items: dict[str, dict[str, Any]] = {}
    for key, value in flat.items():
        if key.startswith(f"{prefix}."):
            index, _, rest = key[len(prefix) + 1 :].partition(".")
            if index.isdecimal():
                items.setdefault(index, {})[rest] = value
    return [items[index] for index in sorted(items, key=lambda index: (len(index), index))]
