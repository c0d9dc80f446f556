"""The prompt and the reply on a model call's span, in each instrumentor's spelling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..grounding.types import ToolCall
from ..history.messages import Message, read_messages
from ..telemetry import attributes
from .items import as_messages
from .spans import SpanRecord, as_mapping, parsed

HIDDEN = "__REDACTED__"  # what OpenInference writes in place of content that it was told to hide
_HOLDERS = ("messages", "prompts", "generations", "choices", "output", "input", "prompt")


@dataclass(frozen=True, slots=True)
class Exchange:
    """`output` ends with the reply, and is empty where content was not captured.

    `cut` says that the export holds only part of the content.
    """

    prompt: tuple[Message, ...]
    output: tuple[Message, ...]
    cut: bool

    @property
    def reply(self) -> Message | None:
        return self.output[-1] if self.output else None

    @property
    def input_text(self) -> str:
        return "\n\n".join(message.text for message in self.prompt if message.text)

    @property
    def output_text(self) -> str:
        return self.reply.text if self.reply else ""

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return self.reply.tool_calls if self.reply else ()


def exchange(span: SpanRecord) -> Exchange:
    asked, prompt_cut = _side(span, attributes.INPUT_MESSAGES, "gen_ai.prompt", "input", "user")
    replies, reply_cut = _side(span, attributes.OUTPUT_MESSAGES, "gen_ai.completion", "output", "assistant")
    prompt, output = read_messages(asked), read_messages(replies[:1], "assistant")
    if not any(message.role == "system" for message in prompt):
        instructions = read_messages([{"role": "system", "parts": _instructions(span)}])
        prompt[:0] = [message for message in instructions if message.text]
    texts = [message.text for message in (*prompt, *output)]
    if HIDDEN in texts:
        prompt, output = ([] if any(each.text == HIDDEN for each in side) else side for side in (prompt, output))
    return Exchange(tuple(prompt), tuple(output), prompt_cut or reply_cut or was_truncated(span, *texts))


def was_truncated(span: SpanRecord, *texts: str) -> bool:
    # OpenLIT leaves only three dots, after a round number of characters.
    if "gen_ai.application_name" in span.attributes:
        return any(
            text.endswith("...") and len(text) > 3 and ((n := len(text) - 3) % 50 == 0 or n % 128 == 0)
            for text in texts
        )
    return span.flag(attributes.TRUNCATED)


def unflattened(span: SpanRecord, prefix: str) -> list[dict[str, Any]]:
    """Attributes named `prefix.N.key` as a list of `{key: value}`."""
    return _indexed(span.attributes, prefix)


def _instructions(span: SpanRecord) -> Any:
    """The system prompt, where it is kept apart from the messages."""
    if found := span.attributes.get("gen_ai.system_instructions"):
        return parsed(found)
    if attributes.INPUT_MESSAGES in span.attributes:
        return None
    asked, answered = (as_mapping(span.attributes.get(f"{side}.value")) for side in ("input", "output"))
    return asked.get("system") or asked.get("instructions") or answered.get("instructions")


def _side(span: SpanRecord, standard: str, legacy: str, side: str, role: str) -> tuple[list[Any], bool]:
    """The messages of one side of the exchange from the first spelling that is there whole, and whether it is cut."""
    broken = False
    for name in (standard, legacy, f"{side}.value"):
        value = parsed(span.attributes.get(name))
        if items := _listed(value, role):
            return items, False
        # An SDK limit on the length of values leaves JSON that no longer parses.
        broken = broken or (isinstance(value, str) and value.startswith(('{"', '[{"')))
    if flat := unflattened(span, f"llm.{side}_messages") or unflattened(span, legacy):
        return [_nested(item) for item in flat], broken or span.dropped_attributes > 0
    text = span.text(standard, legacy, f"{side}.value")
    if broken or not text or parsed(text) is not text:
        return [], broken
    return [{"role": role, "content": text}], False


def _listed(value: Any, role: str) -> list[Any]:
    """The messages in a value, which may be a whole request or response, or LangChain's batch of one prompt."""
    if isinstance(value, dict):
        key = next((key for key in _HOLDERS if value.get(key)), None)
        value = value[key] if key else [value] if "role" in value else []
        value = [value] if isinstance(value, str) else value
    if not isinstance(value, list):
        return []
    items = value[0] if value and isinstance(value[0], list) else value
    return list(as_messages(item if isinstance(item, dict) else {"role": role, "content": item} for item in items))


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
