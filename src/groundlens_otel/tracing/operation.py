"""What every graph run, node, model call, tool call and retrieval shares: a span, a parent and a causal past."""

import time
import traceback
from collections.abc import Sequence
from contextvars import ContextVar, Token
from typing import TYPE_CHECKING, Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand
from opentelemetry import context as otel_context
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.instrumentation.utils import is_instrumentation_enabled
from opentelemetry.trace import Span, SpanKind, StatusCode

from .. import attributes
from ..content import Encoded, encodable
from ..grounding.types import GroundlensScore
from ..guard import Guard
from ..verdicts import rollup_attributes
from .past import Past, join

if TYPE_CHECKING:
    from .recorder import Recorder

guard = Guard("Tracing")

_current: ContextVar["Operation | None"] = ContextVar("groundlens_operation", default=None)
Tokens = tuple[Token["Operation | None"], Any]


def current() -> "Operation | None":
    """The innermost operation in progress here. A task that outlives its node no longer belongs to the run."""
    operation = _current.get()
    return None if operation is None or operation.ended_at else operation


def _now() -> int:
    """In whole microseconds: formats that keep no more round in different ways, and durations would differ."""
    return time.time_ns() // 1000 * 1000


class Scope:
    """A stretch of work in which each call can follow from those that finished before it."""

    __slots__ = ("past", "past_at_reply")

    def __init__(self, past: Past | None) -> None:
        self.past = past
        self.past_at_reply = past  # when a model last spoke here: all that its tool calls can follow from


class Operation:
    """Subclasses set `attributes`, call `_start`, and add to them in `_finishing`."""

    result: Any = None  # set inside a `with` block, which finishes the operation
    rolls_up = False  # takes the worst verdict beneath it, and so ends only when all are in

    def __init__(self, recorder: "Recorder", parent: "Operation | None", past: Past | None = None) -> None:
        self.recorder = recorder
        self.parent = parent
        self.scope = Scope(past)
        self.attributes: dict[str, Any] = {}
        self.span: Span | None = None  # only if it records
        self.silent = True  # unsampled or suppressed
        self.context: Context
        self.started_at = _now()
        self.ended_at = 0
        self._holds = 1
        self._worst: GroundlensScore | None = None
        if parent is None:
            self.node: str | None = None
            self.conversation: str | None = None
            self.measured = recorder.begin_run()
            self.gated = recorder.needs_grounding()  # a policy may ask for verdicts, sampled or not
            self.tracked = self.gated  # whether the causal past is kept
        else:
            self.node, self.conversation = parent.node, parent.conversation
            self.measured, self.gated, self.tracked = parent.measured, parent.gated, parent.tracked

    def _start(self, name: str, kind: SpanKind = SpanKind.INTERNAL, context: Context | None = None) -> None:
        parent, recorder = self.parent, self.recorder
        self.context = context = otel_context.get_current() if context is None else context
        if parent is not None and parent.silent and context is parent.context:
            return  # as unsampled, or as suppressed, as its parent
        if not recorder.private and not is_instrumentation_enabled():
            self.measured = False
            return
        if self.conversation is not None:
            self.attributes[attributes.CONVERSATION_ID] = self.conversation
        span = recorder.tracer.start_span(encodable(name), context, kind, self.attributes, start_time=self.started_at)
        self.context = trace.set_span_in_context(span, context)
        if span.is_recording():
            self.span, self.silent = span, False
            self.tracked = self.tracked or (recorder.scoring is not None and self.sampled)

    @property
    def sampled(self) -> bool:
        return self.span is not None and self.span.get_span_context().trace_flags.sampled

    @property
    def captures(self) -> bool:
        return self.span is not None and self.recorder.content.on_spans

    def enter(self) -> Tokens:
        """Make this the current operation and its span the current span, until `leave`."""
        attach = self.context is not otel_context.get_current()
        return _current.set(self), otel_context.attach(self.context) if attach else None

    def leave(self, tokens: Tokens) -> None:
        if tokens[1] is not None:
            otel_context.detach(tokens[1])
        _current.reset(tokens[0])

    def __enter__(self) -> None:
        self._tokens = self.enter()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with guard:
            self.leave(self._tokens)
        result, self.result = self.result, None
        self.finish(result, error)

    def finish(self, result: Any = None, error: BaseException | None = None) -> None:
        """Note the outcome and the time. The span ends now, or when the last score beneath it arrives."""
        if self.ended_at:
            return
        self.ended_at = _now()
        with guard:
            if error is not None:
                self.note_error(error)
            self._finishing(result, error)
        if self.measured and attributes.OPERATION in self.attributes:
            with guard:
                seconds = (self.ended_at - self.started_at) / 1e9
                self.recorder.metrics.operation(seconds, self.attributes, self.context)
        if self.span is not None:
            self.release(None)

    def _finishing(self, result: Any, error: BaseException | None) -> None:
        raise NotImplementedError

    def hand_back(self, past: Past | None) -> None:
        """Let what follows in the parent's scope see what happened here."""
        if self.parent is not None and past is not None:
            with self.recorder.lock:
                scope = self.parent.scope
                scope.past = join((scope.past, past))

    def hold_open(self) -> list["Operation"]:
        """Keep this span, and those above that take its verdict, from ending until each is released."""
        held = []
        operation: Operation | None = self
        with self.recorder.lock:
            while operation is not None:
                if operation._holds and operation.span is not None and (operation.rolls_up or operation is self):
                    operation._holds += 1
                    held.append(operation)
                operation = operation.parent
        return held

    def release(self, score: GroundlensScore | None) -> None:
        with self.recorder.lock:
            if score is not None and self.rolls_up and (self._worst is None or score.rank < self._worst.rank):
                self._worst = score
            self._holds -= 1
            if self._holds or self.span is None:
                return
        with guard:
            if self._worst is not None:
                self.span.set_attributes(rollup_attributes(self._worst))
            self.span.end(self.ended_at)

    def set(self, key: str, value: Any) -> None:
        self.attributes[key] = value
        if self.span is not None:
            self.span.set_attribute(key, value)

    def set_content(self, key: str, value: Encoded) -> None:
        if self.span is not None:
            self.span.set_attribute(key, value.text)
            if value.truncated:
                self.span.set_attribute(attributes.TRUNCATED, True)

    def note_error(self, error: BaseException) -> None:
        """Pauses, hand-offs and cancellations travel as exceptions, but nothing has gone wrong."""
        if isinstance(error, GraphInterrupt):
            self.note_pause(error.args[0] if error.args else ())
        elif isinstance(error, ParentCommand):
            self.set(attributes.STOPPED, "handoff")
        elif isinstance(error, GeneratorExit):
            self.set(attributes.STOPPED, "abandoned")
        elif isinstance(error, GraphBubbleUp) or not isinstance(error, Exception):
            self.set(attributes.STOPPED, "cancelled")
        else:
            self.note_failure(type(error).__qualname__, error)

    def note_pause(self, interrupts: Sequence[Any]) -> None:
        self.set(attributes.STOPPED, "interrupt")
        if self.span is not None:
            for interrupt in interrupts:
                value = (
                    {attributes.INTERRUPT_VALUE: self.recorder.content.json(interrupt.value).text}
                    if self.captures
                    else {}
                )
                self.span.add_event(attributes.INTERRUPT_EVENT, value, self.ended_at or None)

    def note_failure(self, kind: str, error: BaseException | None = None) -> None:
        """An exception's message and stack trace often quote user text, so they count as content."""
        self.set(attributes.ERROR_TYPE, kind)
        if self.span is None:
            return
        self.span.set_status(StatusCode.ERROR, kind)
        if error is not None:
            event = {"exception.type": kind}
            if self.captures:
                message = "".join(traceback.format_exception_only(error)[:1]).partition(": ")[2].rstrip()
                event["exception.message"] = self.recorder.content.text(message).text
                event["exception.stacktrace"] = self.recorder.content.text(
                    "".join(traceback.format_exception(error))
                ).text
                self.span.set_status(StatusCode.ERROR, f"{kind}: {event['exception.message']}"[:1000])
            self.span.add_event("exception", event, self.ended_at or None)
