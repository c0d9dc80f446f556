"""What `serve` keeps of recent traces. A trace arrives in parts, and a conversation in several traces."""

from collections.abc import Iterable
from dataclasses import replace

from ..common.recent import Recent
from ..history.roles import Roles
from ..rebuild import dialects
from ..rebuild.recorded import Memory
from ..rebuild.spans import SpanRecord, as_text
from ..telemetry import attributes

MOST_SPANS_OF_A_TRACE = 2000

_MOST_TRACES = 10_000
_BYTES_OF_A_VALUE = 150  # its name, its object and its slot in a dict
_LONGEST_VALUE = 500  # the history has the content, and only the trace's shape and scores are needed here


class TraceMemory:
    """Forgets the trace that has been quiet for longest first."""

    def __init__(self, roles: Roles | None = None) -> None:
        self.calls = Memory(roles)
        self._traces: Recent[dict[str, SpanRecord]] = Recent(_bytes, _MOST_TRACES)

    def recall(self, arrived: Iterable[SpanRecord]) -> list[SpanRecord]:
        """The spans that have just arrived, with all that is known of their traces."""
        traces = self._joined(arrived)
        return [span for spans in traces.values() for span in (*spans.values(), *_running_nodes(spans))]

    def remember(self, spans: Iterable[SpanRecord]) -> None:
        for trace_id, trace in self._joined(map(_outline, spans)).items():
            self._traces.put(trace_id, dict(list(trace.items())[-MOST_SPANS_OF_A_TRACE:]))

    def _joined(self, spans: Iterable[SpanRecord]) -> dict[str, dict[str, SpanRecord]]:
        traces: dict[str, dict[str, SpanRecord]] = {}
        for span in spans:
            if span.trace_id not in traces:
                traces[span.trace_id] = dict(self._traces.get(span.trace_id) or {})
            traces[span.trace_id][span.span_id] = span
        return traces


def _outline(span: SpanRecord) -> SpanRecord:
    values = span.attributes.items()
    kept = {name: value for name, value in values if name == "metadata" or len(as_text(value)) <= _LONGEST_VALUE}
    return replace(span, attributes=kept, status_message="", events=(), links=())


def _bytes(trace: dict[str, SpanRecord]) -> int:
    return _BYTES_OF_A_VALUE * sum(len(span.attributes) + 2 for span in trace.values())


def _running_nodes(spans: dict[str, SpanRecord]) -> list[SpanRecord]:
    """Stand-ins for the missing parents of model calls: a node's span is exported after those of its calls.

    They serve the calls whose spans do not say what they follow from. Which edges led to such a node is not yet known,
    so its stand-in is a plain span after the last node to end. Results from earlier nodes then count as evidence
    only if the call's prompt shows them.
    """
    nodes = [span for span in spans.values() if dialects.role(span) == "node"]
    stand_ins = {}
    for call in spans.values():
        if (
            call.parent_id
            and call.parent_id not in spans
            and attributes.FOLLOWS not in call.attributes
            and dialects.role(call) == "model"
        ):
            earlier = [node for node in nodes if node.end_ns <= call.start_ns]
            if earlier and call.parent_id not in stand_ins:
                graph_id = max(earlier, key=lambda node: node.end_ns).parent_id
                stand_ins[call.parent_id] = SpanRecord(
                    call.trace_id, call.parent_id, graph_id, "", call.start_ns, call.end_ns
                )
    return list(stand_ins.values())
