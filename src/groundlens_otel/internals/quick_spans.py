"""Starts spans and writes attributes without the SDK's checks, which would cost a quarter of all tracing.

The public way is taken wherever the result could differ: with another SDK, a limit in reach, a value that the SDK
would convert, or a sampler that may look at attributes.
"""

from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from opentelemetry import trace
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.context import Context
from opentelemetry.sdk.trace import Tracer
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, DEFAULT_ON, Decision, Sampler, SamplingResult

_all_plain = frozenset((str, bool, int, float, tuple)).issuperset
_SAMPLED = SamplingResult(Decision.RECORD_AND_SAMPLE)
_STORE = BoundedAttributes if {"_dict", "_immutable"} <= vars(BoundedAttributes()).keys() else None


def set_attributes(span: Any, values: Mapping[str, Any]) -> None:
    """As `span.set_attributes`. A tuple must hold only strings."""
    store: Any = getattr(span, "_attributes", None)
    if (
        type(store) is _STORE
        and store.max_value_len is None
        and len(store._dict) + len(values) <= (store.maxlen or 0)
        and not store._immutable
        and _all_plain(map(type, values.values()))
    ):
        store._dict.update(values)
    else:
        span.set_attributes(values)


def quickened(tracer: trace.Tracer) -> trace.Tracer:
    """A tracer that starts the same spans."""
    return _QuickTracer(tracer) if type(tracer) is Tracer and tracer.sampler in (DEFAULT_ON, ALWAYS_ON) else tracer


def _decide(sampler: Sampler, context: Context, *about: Any) -> SamplingResult:
    parent = trace.get_current_span(context).get_span_context()
    is_usual = parent.trace_flags.sampled and not parent.trace_state
    return _SAMPLED if is_usual else sampler.should_sample(context, *about)


class _QuickTracer(Tracer):
    """Shares a tracer's state, but starts each span bare, and tells the processors once it has its attributes."""

    __slots__ = ("_announce", "sampler", "span_processor")  # which are thus not shared

    def __init__(self, tracer: Tracer) -> None:
        self.__dict__, processors = vars(tracer), tracer.span_processor
        others = {name: getattr(processors, name) for name in dir(processors) if not name.startswith("__")}
        self.span_processor = SimpleNamespace(**others | {"on_start": lambda span, parent_context: None})  # type: ignore[assignment]
        self._announce = processors.on_start
        self.sampler = SimpleNamespace(should_sample=partial(_decide, tracer.sampler))  # type: ignore[assignment]

    def start_span(  # type: ignore[override]
        self, name: str, context: Context, kind: trace.SpanKind, values: Mapping[str, Any], links: None, start: int
    ) -> trace.Span:
        span: Any = super().start_span(name, context, kind, None, links, start)
        if type(span) is not trace.NonRecordingSpan:
            set_attributes(span, values)
            self._announce(span, parent_context=context)
        return span  # type: ignore[no-any-return]
