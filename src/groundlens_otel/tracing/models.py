"""Spans for chat and completion model calls."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult, Generation, LLMResult
from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from .. import attributes
from ..content import encodable
from ..grounding.selection import Message
from ..grounding.types import ToolCall
from .calls import Call
from .graphs import enclosing_node
from .messages import for_export, for_scoring, text_of
from .operation import Operation, guard
from .past import Past, Reply
from .verdict import PendingVerdict

if TYPE_CHECKING:
    from .recorder import Recorder

# Where LangChain's name for a provider is not the conventions'.
_PROVIDERS = {
    "amazon_bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "ibm": "ibm.watsonx.ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
_REQUEST_SETTINGS = (
    ("ls_temperature", attributes.REQUEST_TEMPERATURE),
    ("ls_max_tokens", attributes.REQUEST_MAX_TOKENS),
)


class ModelCall(Call):
    def __init__(
        self,
        recorder: "Recorder",
        parent: Operation | None,
        metadata: Mapping[str, Any],
        prompt: Sequence[BaseMessage] | str,
        parameters: Mapping[str, Any],
        context: Context | None = None,
    ) -> None:
        super().__init__(recorder, parent, metadata)
        operation = attributes.TEXT_COMPLETION if isinstance(prompt, str) else attributes.CHAT
        provider = str(metadata.get("ls_provider") or parameters.get("_type") or "unknown")
        model = metadata.get("ls_model_name") or parameters.get("model") or parameters.get("model_name")
        self.attributes[attributes.OPERATION] = operation
        self.attributes[attributes.PROVIDER] = _PROVIDERS.get(provider, provider)
        if model:
            self.attributes[attributes.REQUEST_MODEL] = encodable(str(model))
        for setting, key in _REQUEST_SETTINGS:
            if isinstance(value := metadata.get(setting), (int, float)):
                self.attributes[key] = value
        self._start(f"{operation} {model}" if model else operation, SpanKind.CLIENT, context)
        self._prompt: Sequence[Message] = ()
        self._explicit: Sequence[str] = ()
        if self.tracked or self.captures:
            try:
                self._note_prompt([HumanMessage(prompt)] if isinstance(prompt, str) else prompt, metadata)
            except Exception as error:
                guard.report(error)

    def _note_prompt(self, messages: Sequence[BaseMessage], metadata: Mapping[str, Any]) -> None:
        """Copied now, because the application may change its messages before they are scored."""
        self._explicit = _explicit_context(metadata, self.recorder.context_keys)
        if self.tracked:
            self._prompt = [for_scoring(message) for message in messages]
        if self.captures:
            content = self.recorder.content
            self.set_content(attributes.INPUT_MESSAGES, content.messages([for_export(message) for message in messages]))
            if self._explicit:  # kept even with no scorer here, for one further down the pipeline
                self.set_content(attributes.CONTEXT, content.text("\n\n".join(self._explicit)))
                self.outcome[attributes.EVIDENCE] = "explicit"

    def note_chunk(self) -> None:
        if attributes.TIME_TO_FIRST_CHUNK not in self.outcome and not self.ended_at:
            self.outcome[attributes.TIME_TO_FIRST_CHUNK] = (time.time_ns() - self.started_at) // 1000 / 1e6

    def _finishing(self, result: ChatResult | LLMResult | None, error: BaseException | None) -> None:
        if result is None or not (self.span or self.measured or self.tracked):
            return
        generations: Sequence[Any] = result.generations
        if generations and isinstance(generations[0], list):
            generations = generations[0]
        replies = [_as_message(generation) for generation in generations] or [AIMessage("")]
        if self.span is not None or self.measured:
            with guard:
                self.outcome.update(_response_attributes(replies, result.llm_output or {}))
        if self.captures:
            with guard:
                exported = [for_export(reply) for reply in replies]
                self.set_content(attributes.OUTPUT_MESSAGES, self.recorder.content.messages(exported))
        if self.tracked:
            self._note_reply(replies[0])

    def _note_reply(self, message: BaseMessage) -> None:
        calls = getattr(message, "tool_calls", ())
        reply = Reply(
            text_of(message.content),
            tuple(ToolCall(call["name"], dict(call["args"]), call["id"] or "") for call in calls),
            self._prompt,
            self._explicit,
            self.past,
            None if self.span is None else self.span.get_span_context(),
        )
        self._prompt = ()
        past = Past(reply, self.past)
        self.hand_back(past)
        if self.parent is None and self.gated:
            for call in reply.tool_calls:
                self.recorder.lone_replies.put(call.id, past, sum(len(message.text) for message in reply.prompt))
        node = enclosing_node(self)
        while node is not None:
            node.replied = True
            node = enclosing_node(node.parent)
        if self.sampled and self.recorder.scoring is not None:
            self.recorder.scoring.submit(PendingVerdict(self, reply))


def _explicit_context(metadata: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
    texts = []
    for key in keys:
        if (value := metadata.get(key)) is not None:
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(text := getattr(item, "page_content", item), str) and text.strip():
                    texts.append(text)
    return texts


def _as_message(generation: Generation) -> BaseMessage:
    if isinstance(generation, ChatGeneration):
        return generation.message
    return AIMessage(generation.text, response_metadata=generation.generation_info or {})


def _response_attributes(replies: Sequence[BaseMessage], output: Mapping[str, Any]) -> dict[str, Any]:
    first = replies[0]
    about = {**output, **first.response_metadata}
    values: dict[str, Any] = {}
    if isinstance(model := about.get("model_name") or about.get("model"), str):
        values[attributes.RESPONSE_MODEL] = encodable(model)
    # LangChain makes up an id where the provider gave none.
    if isinstance(identifier := about.get("id") or first.id, str) and not identifier.startswith(("lc_", "run-")):
        values[attributes.RESPONSE_ID] = encodable(identifier)
    reasons = [reply.response_metadata.get("finish_reason") or about.get("stop_reason") for reply in replies]
    if all(reasons):
        values[attributes.FINISH_REASONS] = [str(reason) for reason in reasons]
    if usage := getattr(first, "usage_metadata", None):
        read, written = usage.get("input_token_details"), usage.get("output_token_details")
        counts = [
            (attributes.INPUT_TOKENS, usage.get("input_tokens")),
            (attributes.OUTPUT_TOKENS, usage.get("output_tokens")),
            (attributes.CACHE_READ_TOKENS, read and read.get("cache_read")),
            (attributes.CACHE_WRITE_TOKENS, read and read.get("cache_creation")),
            (attributes.REASONING_TOKENS, written and written.get("reasoning")),
        ]
    elif isinstance(usage := about.get("token_usage") or about.get("usage"), Mapping):
        counts = [
            (attributes.INPUT_TOKENS, usage.get("prompt_tokens", usage.get("input_tokens"))),
            (attributes.OUTPUT_TOKENS, usage.get("completion_tokens", usage.get("output_tokens"))),
        ]
    else:
        return values
    for key, count in counts:
        if isinstance(count, int):
            values[key] = count
    return values
