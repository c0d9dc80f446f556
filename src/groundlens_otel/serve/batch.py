"""The spans of one request, and how verdicts are written into it."""

from collections.abc import Mapping
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from ..backends.courier import any_value
from ..common.shield import Shield
from ..grounding.types import Scorer
from ..history.past import SpanId
from ..rebuild import dialects
from ..rebuild.formats.otlp_proto import from_request
from ..rebuild.recorded import Updates, score_spans, updated
from ..rebuild.repeats import counted_once
from ..rebuild.spans import SpanRecord
from ..rebuild.steps import is_model_call, is_step
from ..telemetry import attributes
from .memory import TraceMemory

_shield = Shield("Scoring a trace")


class SpanBatch:
    """Edits the request in place, so that all else in it, fields unknown to us included, is forwarded as it came."""

    def __init__(self, request: ExportTraceServiceRequest) -> None:
        self.request = request
        spans = (span for group in request.resource_spans for scope in group.scope_spans for span in scope.spans)
        self._spans: list[tuple[SpanRecord, Span]] = []
        self.waiting: list[SpanRecord] = []  # the model calls with no score
        for record, span in zip(from_request(request), spans, strict=True):
            if len(span.trace_id) == 16 and len(span.span_id) == 8 and any(span.span_id):
                self._spans.append((record, span))
                if is_model_call(record) and not is_step(record):
                    self.waiting.append(record)

    def score(self, scorer: Scorer, memory: TraceMemory) -> list[SpanRecord]:
        """Returns the model calls that got a verdict or an unscored reason, and the runs that got a final verdict."""
        changes: Updates = {}
        runs: list[SpanRecord] = []
        # Spans that we cannot read are forwarded as they are: refused, they would be sent again for ever.
        with _shield:
            records = [record for record, _ in self._spans]
            known, threads = counted_once(memory.recall(records)), getattr(scorer, "concurrency", 1)
            changes = score_spans(known, scorer, memory=memory.calls, threads=threads)
            memory.remember(updated(records, changes))
            for record, span in self._spans:
                _write(span, changes.get(record.key, {}))
            ours = {span.key for span in known if dialects.role(span) != "other"}
            graphs = (span for span in records if attributes.FINAL_TRIAGE in changes.get(span.key, ()))
            runs = [graph for graph in graphs if (graph.trace_id, graph.parent_id) not in ours]
        return updated([*(call for call in self.waiting if call.key in changes), *runs], changes)


def _write(span: Span, values: Mapping[str, Any]) -> None:
    for index in reversed(range(len(span.attributes))):
        if span.attributes[index].key in values:
            del span.attributes[index]
    sources: list[SpanId] = values.get(attributes.TAINTED_BY, [])
    for key, value in values.items():
        if value is not None:
            span.attributes.add(key=key, value=any_value([s.span for s in sources] if value is sources else value))
    for source in sources:
        link = span.links.add(trace_id=bytes.fromhex(source.trace), span_id=bytes.fromhex(source.span))
        link.attributes.add(key=attributes.LINK_KIND, value=any_value("tainted_by"))
