"""Scores a call that a node makes with the OpenAI or Anthropic SDK, on the span of that SDK's own instrumentor."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables.config import var_child_runnable_config
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.instrumentation.utils import is_instrumentation_enabled
from opentelemetry.sdk.trace import Span
from opentelemetry.trace import SpanKind

from ..common.shield import warn_once
from ..history.messages import parsed, read_messages
from ..internals.sdk import on_end_instead
from ..telemetry import attributes
from ..telemetry.content import Content, Encoded
from .models import ModelCall
from .operation import Operation, current, shield


def note_request(sdk: str) -> None:
    """An SDK is about to ask a model for text. Its instrumentor's span, if there is one, is current."""
    with shield:
        parent, span = current(), trace.get_current_span()
        if parent is None or isinstance(parent, ModelCall) or parent.recorder.scoring is None or not parent.tracked:
            return
        if not (span.is_recording() and is_instrumentation_enabled()):
            return
        if isinstance(span, Span) and _is_generation(span.attributes or {}):
            _DirectCall(parent, span)
        else:
            warn_once(
                f"A call made directly with the {sdk} SDK is not scored. To score such calls, turn on "
                f"opentelemetry-instrumentation-genai-{sdk}, with content on its spans."
            )


def _is_generation(values: Mapping[str, Any]) -> bool:
    # One that has a node is ours, or has been taken over already.
    is_model = values.get(attributes.OPERATION) in (attributes.CHAT, attributes.TEXT_COMPLETION)
    return is_model and attributes.NODE not in values


class _DirectCall(ModelCall):
    """The other instrumentor writes the messages, tokens and metrics. We add the verdict, and end the span."""

    def __init__(self, parent: Operation, span: Span) -> None:
        self._theirs = span
        config = var_child_runnable_config.get() or {}
        model = {"model": (span.attributes or {}).get(attributes.REQUEST_MODEL)}
        super().__init__(parent.recorder, parent, config.get("metadata") or {}, (), model, None, config.get("tags", ()))
        on_end_instead(span, lambda: self.finish(span.attributes))

    def _start(self, name: str, kind: SpanKind = SpanKind.INTERNAL, context: Context | None = None) -> None:
        self.span, self.context = self._theirs, self._outer
        self.captures = self.recorder.content.on_spans
        del self.attributes[attributes.OPERATION]  # so no duration or tokens are measured twice
        ours = {attributes.NODE: self.node, attributes.CONVERSATION_ID: self.conversation}
        self.span.set_attributes({key: value for key, value in ours.items() if value is not None})

    def set_content(self, key: str, encode: Callable[[Content, Any], Encoded], value: object) -> None:
        if key.startswith("groundlens."):
            super().set_content(key, encode, value)

    def _finishing(self, result: Any, error: BaseException | None) -> None:
        if attributes.ERROR_TYPE in result:
            return
        system, prompt, replies, tools = (
            value if isinstance(value := parsed(result.get(key)), list) else []
            for key in (
                attributes.SYSTEM_INSTRUCTIONS,
                attributes.INPUT_MESSAGES,
                attributes.OUTPUT_MESSAGES,
                attributes.TOOL_DEFINITIONS,
            )
        )
        if not (prompt and replies):
            warn_once(
                "A call made directly with an SDK is not scored, because its span lacks the messages. Set "
                "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY before that SDK's instrumentor starts."
            )
            return
        self._parameters = {"tools": tools}
        if identifier := result.get(attributes.RESPONSE_ID):
            self.outcome[attributes.RESPONSE_ID] = identifier
        self._note_prompt([{"role": "system", "parts": system}, *prompt] if system else prompt, self._metadata)
        self._note_reply(replies, AIMessage(read_messages(replies[:1])[-1].text, id=identifier))
