"""What every graph run, node, model call, tool call and retrieval shares: a span, a parent and a causal past."""

import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar, Token
from time import time_ns
from typing import Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand
from opentelemetry import context as otel_context
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.instrumentation.utils import is_instrumentation_enabled
from opentelemetry.trace import Span, SpanKind, StatusCode

from ..common.shield import Shield
from ..history.past import Past, SpanId, span_ids
from ..history.rollups import Rollup
from ..internals.quick_spans import set_attributes
from ..telemetry import attributes
from ..telemetry.content import Content, Encoded, encodable, plain
from .flow import extended
from .recorder import Recorder

shield = Shield("Tracing")

_LONGEST_STATUS = 1000
_MOST_FOLLOWED = 256  # past this, a reader works the past out from the nodes' edges

_current: ContextVar["Operation | None"] = ContextVar("groundlens_operation", default=None)
Tokens = tuple[Token["Operation | None"], Any]
if hasattr(os, "register_at_fork"):  # a child can finish none of its parent's operations
    os.register_at_fork(after_in_child=lambda: _current.set(None))


def current() -> "Operation | None":
    """The innermost operation in progress here. A task that outlives its node no longer belongs to the run."""
    operation = _current.get()
    return None if operation is None or operation.ended_at else operation


def is_idle() -> bool:
    """Whether this is inside a run of which nothing is kept, so that a call need not be looked at."""
    operation = _current.get()
    return operation is not None and operation.idle and operation.context is otel_context.get_current()


class Operation:
    """Subclasses put in `attributes` what a sampler may want, call `_start`, and add all else to `outcome`.

    This runs for every call in every run, so the usual paths keep to plain attributes and `try`.
    """

    rolls_up = False  # takes the worst verdict beneath it, and so ends only when all are in

    span: Span | None = None  # only if it records
    context: Context
    captures = False  # content goes on the span
    silent = False  # unsampled or suppressed
    idle = False  # silent, and neither measured nor tracked
    result: Any = None  # set inside a `with` block, which finishes the operation
    ended_at = 0
    _holds = 1
    _unredacted: Mapping[str, object] = {}
    _rollup: Rollup | None = None

    def __init__(self, recorder: Recorder, parent: "Operation | None") -> None:
        self.recorder = recorder
        self.parent = parent
        self.attributes: dict[str, Any] = {}
        self.outcome: dict[str, Any] = {}  # set on the span in one call, as it ends
        # Whole microseconds: formats that keep no more round in different ways, and durations would differ.
        self.started_at = time_ns() // 1000 * 1000
        if parent is None:
            self.node: str | None = None
            self.conversation: str | None = None
            self.measured = recorder.begin_run()
            self.gated = recorder.needs_grounding()  # a policy may ask for verdicts, sampled or not
            self.tracked = self.gated or bool(recorder.guards)  # whether the causal past is kept
            self.labels: Mapping[str, Any] = {}  # the run metadata that is exported
            self.past: Past = ()  # grows as the calls beneath this one finish
        else:
            self.node, self.conversation, self.past = parent.node, parent.conversation, parent.past
            self.measured, self.gated, self.tracked = parent.measured, parent.gated, parent.tracked
            self.labels = parent.labels
        self.past_for_tools = self.past  # without the results of the tool calls that a model last asked for

    def _start(self, name: str, kind: SpanKind = SpanKind.INTERNAL, context: Context | None = None) -> None:
        parent, recorder = self.parent, self.recorder
        self.context = context = otel_context.get_current() if context is None else context
        if parent is not None and context is parent.context:
            self.silent = parent.silent
        elif not recorder.private and not is_instrumentation_enabled():
            self.silent, self.measured = True, False
        if not self.silent:
            if self.conversation is not None:
                self.attributes[attributes.CONVERSATION_ID] = self.conversation
            name = name if name.isascii() else encodable(name)
            span = recorder.tracer.start_span(name, context, kind, self.attributes, None, self.started_at)
            self.context = trace.set_span_in_context(span, context)
            if span.is_recording():
                self.span, self.captures = span, recorder.content.on_spans
                self.tracked = self.tracked or ((self.captures or recorder.scoring is not None) and self.sampled)
                return
            self.silent = True
        self.idle = not (self.measured or self.tracked)

    @property
    def sampled(self) -> bool:
        return self.span is not None and self.span.get_span_context().trace_flags.sampled

    @property
    def span_id(self) -> SpanId | None:
        if self.span is None:
            return None
        ids = self.span.get_span_context()
        return SpanId(ids.trace_id.to_bytes(16).hex(), ids.span_id.to_bytes(8).hex())

    def note_past(self, past: Past) -> None:
        """Name the calls that this one follows from, so that an export gives the same history as the run."""
        if len(past) == 1 and (only := past[0].span) is not None:  # the usual case
            self.outcome[attributes.FOLLOWS] = (only.span,)
        elif self.span is not None and len(ids := span_ids(past)) <= _MOST_FOLLOWED:
            self.outcome[attributes.FOLLOWS] = tuple(ids)

    def enter(self) -> Tokens:
        """Make this the current operation and its span the current span, until `leave`."""
        return _current.set(self), otel_context.attach(self.context)

    def leave(self, tokens: Tokens) -> None:
        try:
            _current.reset(tokens[0])
            otel_context.detach(tokens[1])
        except ValueError as error:  # closed from another context, where there is nothing to undo
            shield.report(error)

    def __enter__(self) -> None:
        self._tokens = _current.set(self), otel_context.attach(self.context)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.leave(self._tokens)
        self.finish(self.result, error)
        self.result = None

    def finish(self, result: Any = None, error: BaseException | None = None) -> None:
        """Note the outcome and the time. The span ends now, or when the last score beneath it arrives."""
        if self.ended_at:
            return
        self.ended_at, self.idle = time_ns() // 1000 * 1000, False
        try:
            if error is not None:
                self.note_error(error)
            self._finishing(result, error)
            if self.measured and attributes.OPERATION in self.attributes:
                seconds = (self.ended_at - self.started_at) / 1e9
                self.recorder.metrics.operation(seconds, self.attributes | self.outcome, self.context)
        except Exception as fault:
            shield.report(fault)
        if self.span is not None:
            self.release()

    def _finishing(self, result: Any, error: BaseException | None) -> None:
        raise NotImplementedError

    def hand_back(self, past: Past, to_tools: bool = True) -> None:
        """Let what follows under the same parent see what happened here."""
        if self.parent is not None and past:
            with self.recorder.lock:
                self.parent.past = extended(self.parent.past, past)
                if to_tools:
                    self.parent.past_for_tools = self.parent.past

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

    def release(self, verdict: Rollup | None = None) -> None:
        with self.recorder.lock:
            if verdict is not None and self.rolls_up:
                self._rollup = self._rollup or Rollup()
                self._rollup.merge(verdict)
            self._holds -= 1
            if self._holds or self.span is None:
                return
        try:
            if self._rollup is not None:
                self.outcome.update(self._rollup.attributes(is_graph=attributes.OPERATION in self.attributes))
                if self.measured and self.parent is None and attributes.FINAL_TRIAGE in self.outcome:
                    self.recorder.metrics.final_answer(self.attributes | self.outcome, self.context)
            if self.outcome:
                set_attributes(self.span, self.outcome)
            self.span.end(self.ended_at)
        except Exception as error:
            shield.report(error)

    def write(self, job: Callable[[Content], None]) -> None:
        """Run a job that encodes content for this span, which stays open if redaction puts the job off."""

        def held(content: Content) -> None:
            try:
                job(content)
            except Exception as error:
                shield.report(error)
            finally:
                self.release()

        with self.recorder.lock:
            self._holds += 1
        self.recorder.content.soon(held)

    def set_content(self, key: str, encode: Callable[[Content, Any], Encoded], value: object) -> None:
        """`encode` is a method of `Content`. Of several values for one key, the last one set is kept."""
        if (content := self.recorder.content).redact is None:
            self.outcome[key], truncated = encode(content, value)
            if truncated:
                self.outcome[attributes.TRUNCATED] = True
            return

        def redact(content: Content) -> None:
            text, truncated = encode(content, copied)
            if self._unredacted[key] is copied:
                self.outcome.update({key: text, attributes.TRUNCATED: True} if truncated else {key: text})

        copied = plain(value)  # the application may change it meanwhile
        self._unredacted = {**self._unredacted, key: copied}
        self.write(redact)

    def note_error(self, error: BaseException) -> None:
        """Pauses, hand-offs and cancellations travel as exceptions, but nothing has gone wrong."""
        if isinstance(error, GraphInterrupt):
            self.note_pause(error.args[0] if error.args else ())
        elif isinstance(error, ParentCommand):
            self.outcome[attributes.STOPPED] = "handoff"
        elif isinstance(error, GeneratorExit):
            self.outcome[attributes.STOPPED] = "abandoned"
        elif isinstance(error, GraphBubbleUp) or not isinstance(error, Exception):
            self.outcome[attributes.STOPPED] = "cancelled"
        else:
            self.note_failure(type(error).__name__, error)

    def note_pause(self, interrupts: Sequence[Any]) -> None:
        self.outcome[attributes.STOPPED] = "interrupt"
        if (span := self.span) is None:
            return
        at, values = self.ended_at or time_ns(), [plain(each.value) if self.captures else None for each in interrupts]

        def add_events(content: Content) -> None:
            for value in values:
                event = {attributes.INTERRUPT_VALUE: content.json(value).text} if self.captures else {}
                span.add_event(attributes.INTERRUPT_EVENT, event, at)

        self.write(add_events)

    def note_failure(self, kind: str, error: BaseException | None = None) -> None:
        """An exception's message and stack trace often quote user text, so they count as content."""
        self.outcome[attributes.ERROR_TYPE] = kind
        if (span := self.span) is None:
            return
        span.set_status(StatusCode.ERROR, kind)
        if error is None:
            return
        at, texts = self.ended_at or time_ns(), {}
        if self.captures:
            stack = traceback.TracebackException.from_exception(error, compact=True)  # `str(error)` may raise
            texts = {"exception.message": str(stack), "exception.stacktrace": "".join(stack.format())}

        def add_event(content: Content) -> None:
            event = {key: content.text(text).text for key, text in texts.items()}
            span.add_event("exception", {"exception.type": kind, **event}, at)
            if event:
                span.set_status(StatusCode.ERROR, f"{kind}: {event['exception.message']}"[:_LONGEST_STATUS])

        self.write(add_event)
