"""What the OpenTelemetry SDK offers no public way to do."""

from collections.abc import Callable
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, SynchronousMultiSpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON


def processors_of(provider: trace.TracerProvider | None) -> tuple[SpanProcessor, ...]:
    """The span processors of a provider, or of the global one. Empty for a provider that is not the SDK's."""
    group = getattr(provider or trace.get_tracer_provider(), "_active_span_processor", None)
    return getattr(group, "_span_processors", ())


def add_first(provider: trace.TracerProvider, processor: SpanProcessor) -> bool:
    """Have `processor` flushed and shut down before all others. False if the provider keeps no such order."""
    group: Any = getattr(provider, "_active_span_processor", None)
    if not isinstance(group, SynchronousMultiSpanProcessor) or not {"_span_processors", "_lock"} <= vars(group).keys():
        return False
    with group._lock:
        group._span_processors = (processor, *group._span_processors)
    return True


def remove(provider: trace.TracerProvider, processor: SpanProcessor) -> None:
    """Undo `add_first`."""
    group = provider._active_span_processor  # type: ignore[attr-defined]
    with group._lock:
        group._span_processors = tuple(other for other in group._span_processors if other is not processor)


def on_end_instead(span: trace.Span, ending: Callable[[], None]) -> None:
    """When someone first ends this span, call `ending`, which must end it in turn."""

    def end(end_time: int | None = None) -> None:
        del vars(span)["end"]
        ending()

    vars(span).setdefault("end", end)


def value_length_limit(provider: trace.TracerProvider) -> int | None:
    """The length at which the SDK would cut an attribute, leaving invalid JSON."""
    return getattr(getattr(provider, "_span_limits", None), "max_span_attribute_length", None)


def private_provider() -> TracerProvider:
    """A provider that records everything, whatever the OTEL_* variables say."""
    unlimited = SpanLimits.UNSET
    limits = SpanLimits(*[unlimited] * 8)
    provider = TracerProvider(ALWAYS_ON, Resource({}), shutdown_on_exit=False, span_limits=limits)
    provider._disabled = False
    return provider
