"""Spans for chat and completion model calls."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatResult, Generation, LLMResult
from opentelemetry.context import Context, get_current
from opentelemetry.trace import SpanKind

from ..grounding.types import ToolCall
from ..history.messages import Message, read_messages
from ..history.past import Entry
from ..history.replies import Said
from ..history.roles import infer_role
from ..telemetry import attributes
from ..telemetry.content import Content
from . import declared
from .calls import Call, ToolRun
from .graphs import enclosing_node
from .labels import label
from .operation import Operation, shield
from .parts import for_export, read_reply
from .pending import take_reply
from .providers import client_attributes, finish_reason, request_attributes, response_attributes, tool_definitions
from .recorder import Recorder

Exported = list[dict[str, Any]]


class ModelCall(Call):
    hold: Callable[[Said], None] | None = None  # set by a guard, which then takes the reply
    _prompt: Sequence[Message] = ()  # for a scorer
    _ends: Sequence[dict[str, Any]] = ()  # without one, the first and last message, which are enough to tell the role
    _explicit = ""

    def __init__(
        self,
        recorder: Recorder,
        parent: Operation | None,
        metadata: Mapping[str, Any],
        prompt: Sequence[BaseMessage] | str,
        parameters: Mapping[str, Any],
        context: Context | None = None,
        tags: Sequence[str] = (),
    ) -> None:
        super().__init__(recorder, parent, metadata)
        operation = attributes.TEXT_COMPLETION if isinstance(prompt, str) else attributes.CHAT
        self.attributes[attributes.OPERATION] = operation
        self.attributes.update(request_attributes(metadata, parameters))
        model = self.attributes.get(attributes.REQUEST_MODEL)
        self._outer = get_current() if context is None else context
        self._start(f"{operation} {model}" if model else operation, SpanKind.CLIENT, self._outer)
        self._parameters, self._metadata, self._tags = parameters, metadata, tags
        if self.span is not None or self.tracked:
            try:
                label(self, metadata, tags)
                if self.captures and parameters.get("tools"):
                    self.set_content(attributes.TOOL_DEFINITIONS, Content.json, tool_definitions(parameters))
                messages = [HumanMessage(prompt)] if isinstance(prompt, str) else prompt
                if not (self.tracked or self.captures):
                    messages = [*messages[:1], *messages[1:][-1:]]
                self._note_prompt([for_export(message) for message in messages], metadata)
            except Exception as error:
                shield.report(error)

    def _note_prompt(self, messages: Exported, metadata: Mapping[str, Any]) -> None:
        """Copied now, because the application may change its messages before they are scored."""
        self._explicit = _explicit_context(metadata, self.recorder.settings.context_key)
        if self.recorder.scoring is None:
            self._ends = [*messages[:1], *messages[1:][-1:]]
        else:
            self._prompt = read_messages(messages)
        if self.captures:
            self.set_content(attributes.INPUT_MESSAGES, Content.messages, messages)
            if self._explicit:  # kept even with no scorer here, for one further down the pipeline
                self.set_content(attributes.CONTEXT, Content.text, self._explicit)
                self.outcome[attributes.EVIDENCE] = "explicit"

    @property
    def stated_role(self) -> str | None:
        roles, given = self.recorder.roles, self._metadata.get("groundlens_role")
        return roles.stated(self.node or "", given) if roles.by_node or given is not None else None

    def again(self, prompt: Sequence[BaseMessage]) -> "ModelCall":
        """The same request with another prompt."""
        return ModelCall(self.recorder, self.parent, self._metadata, prompt, self._parameters, self._outer, self._tags)

    def as_if_answered(self, text: str) -> Said:
        return Said(self._prompt, [Message("assistant", text)], self._explicit, self.node or "")

    def note_client(self, model: object) -> None:
        """Callbacks do not say which model object is at work, so this comes after the start."""
        if self.span is not None and (values := client_attributes(model)):
            self.outcome.update({key: values[key] for key in values.keys() - self.attributes})  # a call's own win

    def note_chunk(self) -> None:
        if attributes.TIME_TO_FIRST_CHUNK not in self.outcome and not self.ended_at:
            self.outcome[attributes.REQUEST_STREAM] = True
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
        if self.span is not None or self.tracked:
            exported = [for_export(reply) | {"finish_reason": finish_reason(reply)} for reply in replies]
            self._note_reply(exported, replies[0])

    def _note_reply(self, replies: Exported, message: BaseMessage) -> None:
        if self.captures:
            with shield:
                self.set_content(attributes.OUTPUT_MESSAGES, Content.messages, replies)
        *provided, reply = read_reply(replies[0])
        if provided and self.span is not None:
            self._show_provider_tools(provided)
        schema_name = declared.output_schema_name(self._parameters)
        if reply.tool_calls:
            reply = reply._replace(tool_calls=self._described(reply.tool_calls, schema_name))
        elif self._ends:
            self._prompt = read_messages(self._ends)
        prompt, self._prompt, node = self._prompt, (), self.node or ""
        role = self.stated_role or infer_role(node, prompt, reply, schema_name)
        self.outcome[attributes.ROLE] = role
        if not self.tracked:
            return
        self.note_past(self.past)
        caller = enclosing_node(self)
        while caller is not None:
            caller.replied = True
            caller = enclosing_node(caller.parent)
        if self.recorder.scoring is None:
            self.hand_back((Entry(self.past, self.span_id),))
        elif self.hold is not None:
            self.hold(Said(prompt, [*provided, reply], self._explicit, node, role))
        else:
            take_reply(self, Said(prompt, [*provided, reply], self._explicit, node, role), message)

    def _described(self, calls: Sequence[ToolCall], schema_name: str) -> tuple[ToolCall, ...]:
        """The calls with their schemas, and with the arguments that are answers marked."""
        runnable = node.graph.tools() if (node := enclosing_node(self)) else {}
        calls = [self.recorder.roles.marked(call, runnable, call.name == schema_name) for call in calls]
        if self.tracked and (runnable or self._parameters.get("tools")):
            calls = [replace(call, schema=declared.schema_of(call.name, self._parameters, runnable)) for call in calls]
        if self.captures:
            if schemas := {call.name: call.schema for call in calls if call.schema is not None}:
                self.set_content(attributes.TOOL_SCHEMAS, Content.json, schemas)
            if any(call.answer_arguments for call in calls):
                self.set_content(attributes.ANSWER_ARGUMENTS, Content.json, [c.answer_arguments for c in calls])
        return tuple(calls)

    def _show_provider_tools(self, provided: Sequence[Message]) -> None:
        """A span for each tool that the provider ran. Its time is not reported, so it has none."""
        asked = {call.id: call for message in provided for call in message.tool_calls}
        for result in provided:
            if result.role == "tool" and (call := asked.get(result.call_id)):
                run = ToolRun(self.recorder, self, {}, call.name, call.id, self.context, ran_at=self.ended_at)
                run.describe("", call.arguments)
                run.finish(
                    ToolMessage(result.text, tool_call_id=call.id, status="error" if result.failed else "success")
                )


def _explicit_context(metadata: Mapping[str, Any], keys: Sequence[str]) -> str:
    texts = []
    for key in keys:
        if (value := metadata.get(key)) is not None:
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(text := getattr(item, "page_content", item), str) and text.strip():
                    texts.append(text)
    return "\n\n".join(texts)


def _as_message(generation: Generation) -> BaseMessage:
    message: BaseMessage | None = getattr(generation, "message", None)
    return message or AIMessage(generation.text, response_metadata=generation.generation_info or {})
