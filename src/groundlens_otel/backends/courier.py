"""Readies OTLP requests for a back end, and sends their verdicts after them. The application and `serve` share it."""

from collections.abc import Iterable, Mapping
from typing import Any

from cachetools import LRUCache
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue

from ..common.shield import Shield
from ..telemetry.content import encodable
from .backend import Backend
from .feedback import Feedback, verdict_on
from .outbox import Outbox
from .outline import outline_of

MOST_SCORE_BYTES = 16 * 2**20
_BYTES_OF_A_SCORE = 1000  # beside its explanation
_REMEMBERED_SCORES = 10_000

_shield = Shield("Readying a span for a back end")


class Courier:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.scores = Outbox(backend.server.name, "scores", MOST_SCORE_BYTES, threads=4, retried=(404, 500))
        self._sent: LRUCache[int, bool] = LRUCache(_REMEMBERED_SCORES)

    def prepare(self, request: ExportTraceServiceRequest) -> list[Feedback]:
        """Adds the back end's own attributes to the request, and returns the verdicts in it."""
        scores = []
        for group in request.resource_spans:
            _add(group.resource.attributes, self.backend.resource_attributes())
            for span in (span for scope in group.scope_spans for span in scope.spans):
                with _shield:
                    values = {pair.key: _plain(pair.value) for pair in span.attributes}
                    if score := verdict_on(span.trace_id.hex(), span.span_id.hex(), values):
                        scores.append(score)
                    if outline := outline_of(values):
                        _add(span.attributes, self.backend.attributes(outline))
        return scores

    def send_scores(self, scores: Iterable[Feedback]) -> None:
        """In the background, leaving out those that were sent lately. For one thread."""
        fresh = list({score.id.int: score for score in scores if score.id.int not in self._sent}.values())
        self._sent.update((score.id.int, True) for score in fresh)
        if requests := list(self.backend.score_requests(fresh, spans_are_stored=False)):
            size = sum(len(score.explanation) + _BYTES_OF_A_SCORE for score in fresh) // len(requests)
            for send in requests:
                self.scores.put(send, size)


def any_value(value: object) -> AnyValue:
    if isinstance(value, bool):
        return AnyValue(bool_value=value)
    if isinstance(value, int) and abs(value) < 2**63:
        return AnyValue(int_value=value)
    if isinstance(value, float):
        return AnyValue(double_value=value)
    if isinstance(value, list | tuple):
        return AnyValue(array_value=ArrayValue(values=map(any_value, value)))
    return AnyValue(string_value=encodable(str(value)))


def _add(pairs: Any, values: Mapping[str, Any]) -> None:
    present = {pair.key for pair in pairs}
    wanted = {key: value for key, value in values.items() if key not in present and value not in (None, "", [], {})}
    pairs.extend(KeyValue(key=key, value=any_value(value)) for key, value in wanted.items())


def _plain(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_plain(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
    return kind and getattr(value, kind)
