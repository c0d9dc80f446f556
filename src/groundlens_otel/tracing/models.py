"""Spans for chat and completion model calls."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult, Generation, LLMResult
from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from ..grounding.selection import Message
from ..grounding.types import ToolCall
from ..telemetry import attributes
from .calls import Call
from .graphs import enclosing_node
from .messages import for_export, for_scoring, text_of
from .operation import Operation, shield
from .past import Past, Reply
from .providers import request_attributes, response_attributes
from .verdict import PendingVerdict

if TYPE_CHECKING:
    from .recorder import Recorder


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
        self.attributes[attributes.OPERATION] = operation
        self.attributes.update(request_attributes(metadata, parameters))
        model = self.attributes.get(attributes.REQUEST_MODEL)
        self._start(f"{operation} {model}" if model else operation, SpanKind.CLIENT, context)
        self._prompt: Sequence[Message] = ()
        self._explicit: Sequence[str] = ()
        if self.tracked or self.captures:
            try:
                self._note_prompt([HumanMessage(prompt)] if isinstance(prompt, str) else prompt, metadata)
            except Exception as error:
                shield.report(error)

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
            with shield:
                self.outcome.update(response_attributes(replies, result.llm_output or {}))
        if self.captures:
            with shield:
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
