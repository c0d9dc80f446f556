"""Every span of a trace as a row with a bar."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..rebuild import SpanRecord
from ..rebuild.spans import SpanKey, as_text
from ..telemetry import attributes
from .cards import Card
from .crashes import error_text, stack_trace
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


class SpanRow(NamedTuple):
    span: SpanRecord
    role: str
    depth: int
    state: str
    notes: list[str]
    left: float  # per cent of the trace's time
    width: float
    call: Card | None
    inside: list[Card]  # of a node

    @property
    def indent(self) -> int:
        return min(self.depth, _DEEPEST_INDENT)

    @property
    def values(self) -> list[tuple[str, str]]:
        """Attributes, then events and links."""
        span = self.span
        pairs = [(name, value) for name, value in span.attributes.items() if not (self.call and name in _ON_THE_CARD)]
        pairs += [(f"event {event.name}", event.attributes) for event in span.events if event.name != "exception"]
        pairs += [("link", f"span {link.span_id} of trace {link.trace_id}") for link in span.links]
        whole = [("error", error_text(span)), ("stack trace", stack_trace(span))]
        return [(name, clipped(as_text(value), _LONGEST_VALUE)) for name, value in pairs] + [p for p in whole if p[1]]


def rows(view: TraceView) -> Iterator[SpanRow]:
    tree = view.tree
    calls = {call.span.key: call for call in view.calls}
    inside = _calls_by_node(view)
    scale = 100 / (view.elapsed_ms or 1)
    for span in tree.spans:
        call = calls.get(span.key)
        left = min(max(span.start_ns - view.start_ns, 0) / 1e6 * scale, 99.6)
        width = min(max(span.duration_ms * scale if span.start_ns else 0, 0.4), 100 - left)
        state = call.state if call else "failed" if span.status == "error" else "plain"
        role, depth = tree.roles[span.key], tree.depth[span.key]
        yield SpanRow(span, role, depth, state, _notes(view, span), left, width, call, inside.get(span.key, []))


def _calls_by_node(view: TraceView) -> dict[SpanKey, list[Card]]:
    """A subgraph's calls are in the node that ran the subgraph, too."""
    inside: dict[SpanKey, list[Card]] = defaultdict(list)
    for call in view.calls:
        node = view.tree.node_above(call.span)
        for _ in range(_DEEPEST_INDENT):
            if node:
                inside[node.key].append(call)
                node = view.tree.node_above(node)
    return inside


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
