"""What all operations of one instrumentor, or of one callback, share."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

from opentelemetry import _logs, trace
from opentelemetry.metrics import NoOpMeterProvider

from ..common.recent import Recent
from ..grounding.types import GroundlensScore, Scorer
from ..history import History
from ..history.past import Past, size
from ..history.roles import Roles
from ..internals.quick_spans import quickened
from ..scoring.queue import ScoringQueue
from ..settings import Settings
from ..telemetry import attributes
from ..telemetry.metrics import Metrics
from .flow import PausedRun
from .lifecycle import EXIT_SECONDS, Lifecycle

_recorders: "weakref.WeakSet[Recorder]" = weakref.WeakSet()


class Recorder:
    """A `private` recorder keeps its spans in memory: it ignores suppression, and emits no metric or event."""

    # While the process has an answer guard, every run keeps its evidence, sampled or not.
    guards: ClassVar[weakref.WeakSet[object]] = weakref.WeakSet()

    def __init__(
        self,
        settings: Settings,
        scorer: Scorer | None,
        tracer_provider: trace.TracerProvider | None = None,
        metrics: Metrics | None = None,
        logger_provider: _logs.LoggerProvider | None = None,
        private: bool = False,
    ) -> None:
        self.private = private
        self.settings = settings
        self.content = settings.content()
        self.roles = Roles(settings.roles, settings.answer_arguments)
        self.metrics = metrics or Metrics(NoOpMeterProvider())
        scope = attributes.SCOPE, attributes.SCOPE_VERSION
        self.events = None if private else _logs.get_logger(*scope, logger_provider, attributes.SCHEMA_URL)
        scope_attributes = {attributes.FORMAT_VERSION: attributes.CURRENT_FORMAT}
        self.tracer = quickened(trace.get_tracer(*scope, tracer_provider, attributes.SCHEMA_URL, scope_attributes))
        self.scoring = None if scorer is None else ScoringQueue(scorer, settings, self.content, self.metrics)
        self.needs_grounding: Callable[[], bool] = lambda: False
        self.on_verdict: Callable[[str | None, GroundlensScore], None] = lambda node, score: None
        self.lifecycle = Lifecycle(self, tracer_provider)
        self._reset()
        _recorders.add(self)

    def _reset(self) -> None:
        self.lock = threading.RLock()  # re-entrant, as the collector can close an abandoned stream at any point
        self.open_runs: weakref.WeakSet[Any] = weakref.WeakSet()
        self.open_nodes: dict[str, Any] = {}  # by namespace, for calls from threads that carry no context
        self.paused_runs: Recent[PausedRun] = Recent(lambda paused: paused.characters)  # by thread
        self.history = History()
        self.lone_replies: Recent[Past] = Recent(size)  # given outside any graph, by tool call id
        self.modelless_nodes: Recent[bool] = Recent()  # by cache key

    @contextmanager
    def diverted(self, provider: trace.TracerProvider, options: Mapping[str, Any]) -> Iterator[None]:
        """For a while, record only to another provider, with some settings changed."""
        given = Settings.resolve(dict(options))
        settings = replace(self.settings, **{name: getattr(given, name) for name in options})
        scorer = None
        if settings.scorer != "off":
            scorer = settings.chosen_scorer()
        other = Recorder(settings, scorer, provider, private=True)
        self.lifecycle.ensure_attached()
        self.lifecycle.wait(EXIT_SECONDS)

        def swap() -> None:
            for name in ("settings", "content", "roles", "metrics", "events", "tracer", "scoring", "history"):
                vars(self)[name], vars(other)[name] = vars(other)[name], vars(self)[name]

        swap()
        try:
            yield
        finally:
            swap()
            other.lifecycle.detach()

    def begin_run(self) -> bool:
        """Called for each operation that has no parent. Returns whether metrics are recorded."""
        if self.private:
            return False
        self.lifecycle.ensure_attached()
        return self.metrics.enabled


def _after_fork() -> None:
    for recorder in _recorders:
        recorder._reset()
        recorder.lifecycle.forked()
        if recorder.scoring is not None:
            recorder.scoring.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
