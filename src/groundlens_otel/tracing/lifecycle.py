"""Makes sure that spans which await a score end before the exporter is flushed or the process exits."""

import atexit
import multiprocessing.util
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from typing import Any, Protocol

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor

from ..common.shield import warn_once
from ..common.threads import start_call
from ..grounding.types import UnscoredReason
from ..internals import celery, sdk
from ..internals.exporters import split_large_batches
from ..internals.patching import Undo
from ..scoring.queue import ScoringQueue
from ..telemetry import redaction
from ..telemetry.content import Content

EXIT_SECONDS = 30.0
_LAST_BATCH_SECONDS = 5.0
_SHARE_OF_FLUSH = 0.75  # the exporter needs the rest of the time


class _Recording(Protocol):
    """What is needed of the recorder, which owns the lifecycle."""

    lock: "threading.RLock"
    content: Content
    scoring: ScoringQueue | None

    @property
    def open_runs(self) -> Iterable[Any]: ...


class Lifecycle(SpanProcessor):
    """Stands first among the provider's processors. It looks at no span."""

    def __init__(self, recorder: _Recording, provider: trace.TracerProvider | None) -> None:
        self._recorder = recorder
        self._given = provider
        self._provider: trace.TracerProvider | None = None  # once attached
        self._exit_hooked = False
        self._unsplit: Undo | None = None
        self.on_first_run: Callable[[], None] = lambda: None

    def ensure_attached(self) -> None:
        """Asked at each run, because the application may set its provider after `instrument()`."""
        if self._exit_hooked:
            return
        with self._recorder.lock:
            if self._provider is None and not self._attach():
                return
            if not self._exit_hooked:
                self._exit_hooked = True
                self.on_first_run()
                # Registered late so as to run early, while the meter and logger providers are still open.
                atexit.unregister(self.shutdown)
                atexit.register(self.shutdown)
                self._hook_child_exit()

    def _hook_child_exit(self) -> None:
        """The children of `multiprocessing`, and of Celery's fork of it, skip `atexit`."""
        if celery.in_billiard_child():
            if celery.before_worker_exit(self._flush_child):
                return
        elif multiprocessing.parent_process() is None:
            return
        multiprocessing.util.Finalize(None, self._flush_child, exitpriority=10)

    def _attach(self) -> bool:
        provider = self._given
        if provider is None or isinstance(provider, trace.ProxyTracerProvider):
            provider = trace.get_tracer_provider()
        if isinstance(provider, trace.ProxyTracerProvider):
            return False
        self._provider = provider
        content, scoring = self._recorder.content, self._recorder.scoring
        content.limit = min(content.limit, max(sdk.value_length_limit(provider) or content.limit, 2))
        if content.on_spans:
            self._unsplit = split_large_batches()
        if not sdk.add_first(provider, self) and scoring is not None and hasattr(provider, "force_flush"):
            warn_once("This tracer provider cannot wait for background scores when it flushes, so scoring is inline")
            scoring.inline = True
        return True

    def forked(self) -> None:
        self._exit_hooked = False

    def detach(self) -> None:
        self._exit_hooked = True  # for good: runs that are still going must not attach again
        self._finish_spans(EXIT_SECONDS, "shutdown")
        atexit.unregister(self.shutdown)
        if self._unsplit is not None:
            self.wait(_LAST_BATCH_SECONDS)
            self._unsplit()
        if self in sdk.processors_of(self._provider) and self._provider is not None:
            sdk.remove(self._provider, self)

    def wait(self, timeout: float) -> bool:
        """Wait for pending scores, and then for the export of their spans."""
        deadline = time.monotonic() + timeout
        scoring = self._recorder.scoring
        if not redaction.drain(timeout) or (scoring is not None and not scoring.drain(_left(deadline))):
            return False
        for processor in sdk.processors_of(self._provider):
            if processor is not self:  # the SDK's batch processor ignores its time-out
                wait([start_call(processor.force_flush)], _left(deadline))
        return True

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        self._finish_spans(timeout_millis / 1000 * _SHARE_OF_FLUSH, "overloaded")
        return True

    def shutdown(self) -> None:
        for run in list(self._recorder.open_runs):  # streams that were left unfinished
            run.finish(error=GeneratorExit())
        self._finish_spans(EXIT_SECONDS, "shutdown")

    def _finish_spans(self, seconds: float, reason: UnscoredReason) -> None:
        """Wait for the spans that are being redacted or scored. A score that takes longer is given up."""
        deadline = time.monotonic() + seconds
        redaction.drain(seconds)
        if self._recorder.scoring is not None:
            self._recorder.scoring.flush(_left(deadline), reason, close=reason == "shutdown")

    def _flush_child(self) -> None:
        self.shutdown()
        self.wait(_LAST_BATCH_SECONDS)


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)
