"""The spans of recent traces. A trace arrives in parts, and a later part needs the earlier evidence and scores."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace

from ..rebuild import dialects
from ..rebuild.spans import SpanRecord
from ..telemetry import attributes

MOST_BYTES = 64 * 2**20
MOST_SPANS_OF_A_TRACE = 2000

_BYTES_OF_A_VALUE = 150  # its name, its object and its slot in a dict
# Usually most of a span's size, and of no use once it is scored.
_FORGOTTEN = (attributes.INPUT_MESSAGES, attributes.CONTEXT)


class TraceMemory:
    """Forgets the trace that has been quiet for longest first."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._traces: OrderedDict[str, dict[str, tuple[SpanRecord, int]]] = OrderedDict()
        self._room = most_bytes

    def recall(self, trace_id: str, arrived: Iterable[SpanRecord]) -> list[SpanRecord]:
        """All that is known of a trace, with the spans that have just arrived."""
        spans = {span_id: span for span_id, (span, _) in self._traces.get(trace_id, {}).items()}
        spans.update((span.span_id, span) for span in arrived)
        return [*spans.values(), *_running_nodes(spans)]

    def remember(self, trace_id: str, spans: Iterable[SpanRecord]) -> None:
        trace = self._traces.setdefault(trace_id, {})
        self._traces.move_to_end(trace_id)
        for span in spans:
            kept = {name: value for name, value in span.attributes.items() if name not in _FORGOTTEN}
            size = sum(len(str(value)) + _BYTES_OF_A_VALUE for value in (span.name, span.service, *kept.values()))
            self._room += trace.pop(span.span_id, (None, 0))[1] - size
            trace[span.span_id] = replace(span, attributes=kept, status_message="", events=(), links=()), size
            if len(trace) > MOST_SPANS_OF_A_TRACE:
                self._room += trace.pop(next(iter(trace)))[1]
        while self._room < 0:
            _, forgotten = self._traces.popitem(last=False)
            self._room += sum(size for _, size in forgotten.values())


def _running_nodes(spans: dict[str, SpanRecord]) -> list[SpanRecord]:
    """Stand-ins for the missing parents of model calls: a node's span is exported after those of its calls.

    Which edges led to such a node is not yet known, so its stand-in is a plain span after the last node to end.
    Results from earlier nodes then count as evidence only if the call's prompt shows them.
    """
    nodes = [span for span in spans.values() if dialects.role(span) == "node"]
    stand_ins = {}
    for call in spans.values():
        if call.parent_id and call.parent_id not in spans and dialects.role(call) == "model":
            earlier = [node for node in nodes if node.end_ns <= call.start_ns]
            if earlier and call.parent_id not in stand_ins:
                graph_id = max(earlier, key=lambda node: node.end_ns).parent_id
                stand_ins[call.parent_id] = SpanRecord(
                    call.trace_id, call.parent_id, graph_id, "", call.start_ns, call.end_ns
                )
    return list(stand_ins.values())
