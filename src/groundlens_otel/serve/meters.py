"""Score metrics under the name of the service that gave the answer, as if it had scored the answer itself."""

import time
import uuid
from collections.abc import Iterable

from cachetools import LRUCache
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.resources import SERVICE_INSTANCE_ID, SERVICE_NAME, Resource

from ..rebuild import dialects
from ..rebuild.spans import SpanKey, SpanRecord
from ..rebuild.steps import is_step, score_of
from ..telemetry import attributes
from ..telemetry.metrics import MOST_VALUES, OTHER, Metrics

_REMEMBERED_CALLS = 50_000
_LONGEST_LABEL = 256


class ServiceMeters:
    def __init__(self) -> None:
        self._instance = str(uuid.uuid4())  # keeps the replicas' series apart
        self._metrics: dict[str, Metrics] = {}
        self._readers: list[InMemoryMetricReader] = []
        self._counted: LRUCache[SpanKey, None] = LRUCache(_REMEMBERED_CALLS)

    def queue_changed(self, calls: Iterable[SpanRecord], by: int) -> None:
        for call in calls:
            self._of(call.service).queue_changed(by)

    def count(self, call: SpanRecord) -> None:
        """Once for each call or run: when one replica fails, the gateway sends the others their shares again."""
        if call.key in self._counted:
            return
        self._counted[call.key] = None
        metrics, context = self._of(call.service), _context(call)
        if attributes.FINAL_TRIAGE in call.attributes:
            keys = (attributes.WORKFLOW_NAME, attributes.AGENT_NAME, attributes.FINAL_TRIAGE)
            metrics.final_answer({key: call.text(key)[:_LONGEST_LABEL] or None for key in keys}, context)
            return
        names = {
            attributes.ROLE: call.text(attributes.ROLE),
            attributes.NODE: dialects.node_name(call),
            attributes.REQUEST_MODEL: call.text(attributes.REQUEST_MODEL) or dialects.model_name(call),
        }
        labels = {key: name[:_LONGEST_LABEL] for key, name in names.items() if name}
        if is_step(call):
            lag = max(time.time_ns() - call.end_ns, 0) / 1e9
            score = score_of(call)
            metrics.scored(score, lag, labels, context)
            if score.judge_failure or score.method == "judge":
                metrics.judged(score.judge_failure or score.triage)
        else:
            metrics.unscored(call.text(attributes.UNSCORED_REASON), labels, context)

    def collect(self) -> ExportMetricsServiceRequest:
        request = ExportMetricsServiceRequest()
        for reader in self._readers:
            if data := reader.get_metrics_data():
                request.MergeFrom(encode_metrics(data))
        return request

    def _of(self, service: str) -> Metrics:
        service = service[:_LONGEST_LABEL]
        if service not in self._metrics and len(self._metrics) >= MOST_VALUES:
            service = OTHER
        if service not in self._metrics:
            reader = InMemoryMetricReader()
            resource = Resource({SERVICE_NAME: service or "unknown_service", SERVICE_INSTANCE_ID: self._instance})
            self._metrics[service] = Metrics(MeterProvider([reader], resource, shutdown_on_exit=False))
            self._readers.append(reader)
        return self._metrics[service]


def _context(call: SpanRecord) -> Context:
    """From which the SDK takes an exemplar."""
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    ids = trace.SpanContext(int(call.trace_id, 16), int(call.span_id, 16), is_remote=True, trace_flags=sampled)
    return trace.set_span_in_context(trace.NonRecordingSpan(ids), Context())
