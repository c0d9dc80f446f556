"""Sends an application's spans and verdicts to Phoenix, MLflow, Langfuse or LangSmith."""

import time
from collections.abc import Sequence
from functools import partial

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

from ..internals.exporters import parts
from ..telemetry import attributes
from .backend import Backend
from .courier import Courier
from .directory import backend_named
from .feedback import Feedback
from .outbox import Outbox

MOST_SPAN_BYTES = 32 * 2**20
EXIT_SECONDS = 30.0  # for a back end that keeps answering


class BackendSpanProcessor(BatchSpanProcessor):
    """Sends spans to `backend` in the form that it shows best, and each verdict as a score named `groundedness`.

    `backend` is "phoenix", "mlflow", "langfuse" or "langsmith", and `endpoint` is its base URL. That, the `project`
    (in MLflow, the experiment) and the keys come from the back end's usual environment variables unless given.
    With `scores_only`, spans are left to whatever already sends them there, such as the back end's own SDK.
    """

    def __init__(
        self,
        backend: str,
        *,
        endpoint: str | None = None,
        project: str | None = None,
        scores_only: bool = False,
        max_queue_size: int | None = None,
    ) -> None:
        chosen = backend_named(backend, endpoint, project)
        self.endpoint = chosen.server.url
        self._delivery = _Delivery(chosen, scores_only)
        super().__init__(self._delivery, max_queue_size=max_queue_size)

    def force_flush(self, timeout_millis: int | None = None) -> bool:
        """Waits for the scores too, but not for a back end that is down."""
        deadline = time.monotonic() + (30 if timeout_millis is None else timeout_millis / 1000)
        super().force_flush(timeout_millis)
        return all([outbox.flush(deadline) for outbox in self._delivery.outboxes])  # noqa: C419


class _Delivery(SpanExporter):
    """Only queues, so that neither the SDK's thread nor a flush waits on the network."""

    def __init__(self, backend: Backend, scores_only: bool) -> None:
        self._courier = Courier(backend)
        self._spans = None if scores_only else Outbox(backend.server.name, "spans", MOST_SPAN_BYTES, threads=1)
        self.outboxes = [outbox for outbox in (self._spans, self._courier.scores) if outbox]

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if self._spans is None:
            scored = [span for span in spans if attributes.RAW_SCORE in (span.attributes or ())]
            self._courier.send_scores(self._courier.prepare(encode_spans(scored)))
            return SpanExportResult.SUCCESS
        for part in parts(spans):
            request = encode_spans(part)
            scores = self._courier.prepare(request)
            data = request.SerializeToString()
            self._spans.put(partial(self._send, data, scores), len(data))
        return SpanExportResult.SUCCESS

    def _send(self, spans: bytes, scores: list[Feedback]) -> None:
        self._courier.backend.send_spans(spans)
        self._courier.send_scores(scores)

    def shutdown(self) -> None:
        deadline = time.monotonic() + EXIT_SECONDS
        for outbox in self.outboxes:
            outbox.close(deadline)
