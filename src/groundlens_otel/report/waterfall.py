"""Every span of a trace as a row with a bar."""

from collections.abc import Iterator
from typing import NamedTuple

from ..rebuild import SpanRecord
from ..rebuild.spans import as_text
from ..telemetry import attributes
from .calls import Call
from .view import TraceView
from .wording import clipped

_DEEPEST_INDENT = 10
_LONGEST_VALUE = 1000
# A call's card has these in full.
_ON_THE_CARD = {
    attributes.INPUT_MESSAGES,
    attributes.OUTPUT_MESSAGES,
    attributes.CONTEXT,
    attributes.FINDINGS,
    attributes.EXPLANATION,
    attributes.TOOL_RESULT,
}


class Row(NamedTuple):
    span: SpanRecord
    role: str
    depth: int
    state: str
    notes: list[str]
    left: float  # per cent of the trace's time
    width: float
    call: Call | None

    @property
    def indent(self) -> int:
        return min(self.depth, _DEEPEST_INDENT)

    @property
    def values(self) -> list[tuple[str, str]]:
        """Attributes, then events and links."""
        span = self.span
        pairs = [(name, value) for name, value in span.attributes.items() if not (self.call and name in _ON_THE_CARD)]
        pairs += [("status", span.status_message)] if span.status_message else []
        pairs += [(f"event {event.name}", event.attributes) for event in span.events]
        pairs += [("link", f"span {link.span_id} of trace {link.trace_id}") for link in span.links]
        return [(name, clipped(as_text(value), _LONGEST_VALUE)) for name, value in pairs]


def rows(view: TraceView) -> Iterator[Row]:
    tree = view.tree
    calls = {call.span.key: call for call in view.calls}
    scale = 100 / (view.elapsed_ms or 1)
    for span in tree.spans:
        call = calls.get(span.key)
        left = min(max(span.start_ns - view.start_ns, 0) / 1e6 * scale, 99.6)
        width = min(max(span.duration_ms * scale if span.start_ns else 0, 0.4), 100 - left)
        state = call.state if call else "failed" if span.status == "error" else "plain"
        yield Row(span, tree.roles[span.key], tree.depth[span.key], state, _notes(view, span), left, width, call)


def _notes(view: TraceView, span: SpanRecord) -> list[str]:
    attempt = span.number(attributes.ATTEMPT) or 1
    notes = {
        "orphan": view.tree.is_orphan(span),
        "tainted": attributes.TAINTED_BY in span.attributes,
        "cached": span.flag(attributes.CACHED),
        f"attempt {attempt:.0f}": attempt > 1,
        span.text(attributes.STOPPED): attributes.STOPPED in span.attributes,
    }
    return [note for note, applies in notes.items() if applies]
