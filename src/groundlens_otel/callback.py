"""A LangGraph callback that scores each answer and keeps the run in memory."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from langgraph.errors import GraphBubbleUp
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from .common.terminal import printable
from .grounding import GroundlensScore, Scorer, make_scorer
from .internals.sdk import private_provider
from .rebuild import AgentTrace
from .settings import Settings
from .telemetry.verdicts import explanation
from .tracing.handler import Run, SpanHandler
from .tracing.recorder import Recorder

logger = logging.getLogger("groundlens.integrations.langgraph.callback")

_PATIENCE_SECONDS = 600  # the caller wants every score, even if the model must first be downloaded


class GroundlensLangGraphCallback(SpanHandler):
    """Pass it in `config={"callbacks": [...]}`, then read `get_trace()`.

    It needs no instrumentor and no provider, exports nothing, and scores each answer as it is given.
    """

    def __init__(
        self,
        groundlens_model: str = Settings.groundlens_model,
        context_key: str | Sequence[str] = "context",
        *,
        scorer: str | Scorer = "geometric",
        calibration: str | os.PathLike[str] | None = None,
    ) -> None:
        settings = Settings(
            scoring="inline",
            context_key=(context_key,) if isinstance(context_key, str) else tuple(context_key),
            capture_content="span_only",
            max_content_length=sys.maxsize,
            queue_max_age=_PATIENCE_SECONDS,
        )
        chosen = None if scorer == "off" else make_scorer(scorer, model=groundlens_model, calibration=calibration)
        self._spans = InMemorySpanExporter()
        provider = private_provider()
        provider.add_span_processor(SimpleSpanProcessor(self._spans))
        recorder = Recorder(settings, chosen, provider, private=True)
        recorder.on_verdict = _log_verdict
        super().__init__(recorder)

    def get_trace(self) -> AgentTrace:
        """Every run since the callback was made, or since `reset()`."""
        return AgentTrace.from_spans(self._spans.get_finished_spans())

    def reset(self) -> None:
        """Forget the runs so far."""
        self._spans.clear()

    def _begin(self, kind: str, serialized: Any, event: Any) -> Run:
        run = super()._begin(kind, serialized, event)
        logger.debug("%s %s started", kind, printable(run.name))
        return run

    def _finish(self, kind: str, run_id: UUID, result: object = None, error: BaseException | None = None) -> None:
        name = printable(run.name) if (run := self._runs.get(run_id)) else run_id
        if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
            logger.error("%s %s failed with error %s", kind, name, printable(repr(error)))
        else:
            logger.debug("%s %s ended", kind, name)
        super()._finish(kind, run_id, result, error)


def _log_verdict(node: str | None, score: GroundlensScore) -> None:
    level, word = (logging.WARNING, "FLAGGED") if score.flagged else (logging.INFO, f"OK ({score.triage})")
    name = printable(node or "model")
    logger.log(level, "%s: %s, %s=%.3f. %s", word, name, score.method.upper(), score.value, explanation(score, None))
