"""Takes a request, scores it and forwards it, and only then lets it be acknowledged."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from google.protobuf.message import Message
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ..backends.courier import Courier
from ..grounding.types import Scorer
from ..rebuild.sources import stated_roles
from . import otlp
from .batch import SpanBatch
from .forwarder import Forwarder
from .memory import TraceMemory
from .meters import ServiceMeters

READ_SECONDS = 30
DRAIN_SECONDS = 30

ReadBody = Callable[[], Awaitable[otlp.Body]]


class Relay:
    def __init__(
        self, scorer: Scorer, forwarder: Forwarder, courier: Courier | None, *, most_bytes: int, most_pending: int
    ) -> None:
        self.most_bytes = most_bytes
        self.stopping = False
        self._scorer = scorer
        self._forwarder = forwarder
        self._courier = courier
        self._most_pending = most_pending
        self._pending: set[asyncio.Task[Message]] = set()
        self._memory = TraceMemory(stated_roles())
        self._meters = ServiceMeters()
        # One thread each keeps requests in order, so that a trace's earlier part is remembered before its later one.
        self._decoding = ThreadPoolExecutor(1, "groundlens-decode")
        self._scoring = ThreadPoolExecutor(1, "groundlens-score")

    async def export(self, signal: otlp.Signal, read: ReadBody) -> Message:
        """The response to a request, or a RefusedError. A request for which there is no room is never read."""
        if self.stopping:
            raise otlp.UnavailableError("This replica is stopping.")
        if len(self._pending) >= self._most_pending:
            raise otlp.UnavailableError("This replica is busy.")
        task = asyncio.create_task(self._relay(signal, read))
        self._pending.add(task)
        task.add_done_callback(self._finished)
        # Finish even if the sender stops waiting: a batch that always outlasts its timeout would never get through.
        return await asyncio.shield(task)

    async def send_metrics(self) -> None:
        request = self._meters.collect()
        if request.resource_metrics and not self._courier:  # a back end takes no metrics
            with suppress(otlp.RefusedError):  # they are cumulative, so the next export makes up for this one
                await self._forwarder.send(otlp.METRICS, request)

    async def drain(self) -> None:
        """Refuse new requests, and finish the rest. What is not done in time stays unacknowledged with its sender."""
        self.stopping = True
        if self._pending:
            await asyncio.wait(self._pending, timeout=DRAIN_SECONDS)
        for task in self._pending:
            task.cancel()
        await self.send_metrics()
        self._decoding.shutdown(wait=False)
        self._scoring.shutdown(wait=False)

    async def _relay(self, signal: otlp.Signal, read: ReadBody) -> Message:
        run = asyncio.get_running_loop().run_in_executor
        request, batch = await run(self._decoding, self._decode, signal, await _in_time(read))
        if batch is None:
            return await self._forwarder.send(signal, request)
        self._meters.queue_changed(batch.waiting, +1)
        try:
            calls = await run(self._scoring, batch.score, self._scorer, self._memory)
        finally:
            self._meters.queue_changed(batch.waiting, -1)
        scores = await run(self._decoding, self._courier.prepare, batch.request) if self._courier else []
        response = await self._forwarder.send(signal, request)
        if self._courier:
            self._courier.send_scores(scores)
        for call in calls:
            self._meters.count(call)
        return response

    def _decode(self, signal: otlp.Signal, body: otlp.Body) -> tuple[Message, SpanBatch | None]:
        request = body.decode(signal, self.most_bytes)
        return request, SpanBatch(request) if isinstance(request, ExportTraceServiceRequest) else None

    def _finished(self, task: "asyncio.Task[Message]") -> None:
        self._pending.discard(task)
        if not task.cancelled():
            task.exception()  # or asyncio would log a refusal whose sender had left


async def _in_time(read: ReadBody) -> otlp.Body:
    try:
        return await asyncio.wait_for(read(), READ_SECONDS)
    except TimeoutError:
        raise otlp.UnavailableError(f"The request did not arrive within {READ_SECONDS} s.") from None
