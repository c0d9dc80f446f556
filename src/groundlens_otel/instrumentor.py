"""Wires tracing, scoring and policy together."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor  # type: ignore[attr-defined]

from . import policy
from .common.shield import warn_once
from .internals.patching import MovedError
from .internals.peers import is_active
from .internals.sdk import processors_of
from .settings import Settings, given
from .telemetry.metrics import Metrics
from .tracing import patches
from .tracing.recorder import Recorder


class GroundlensInstrumentor(BaseInstrumentor):  # type: ignore[misc]
    """Traces LangGraph and LangChain, scores each answer, and enforces a tool policy.

    `instrument()` takes `tracer_provider`, `meter_provider`, `logger_provider`, and the options in `Settings`.
    """

    # Class attributes, because the base class is a singleton whose `__init__` runs at each construction.
    _recorder: Recorder | None = None
    _gate: policy.Attachment | None = None
    _undo = ExitStack()

    def instrumentation_dependencies(self) -> Collection[str]:
        return ("langgraph >= 0.6.11",)

    def instrument(self, **options: Any) -> None:
        """Start tracing. Raises ValueError for a wrong option; if a policy was asked for, every tool is then denied."""
        added = any(isinstance(p, policy.PolicySpanProcessor) for p in processors_of(options.get("tracer_provider")))
        guarded = added or given("policy", options) is not None
        if self._gate is not None and options.get("policy") is not None:
            if self._gate.holds(options["policy"]):
                return
            raise RuntimeError("Already instrumented, so this policy would not be enforced. Call uninstrument() first.")
        if guarded:  # the base class only logs a conflict, which would leave the tools open
            options["raise_exception_on_conflict"] = True
        try:
            super().instrument(**options)
        except Exception as error:
            if guarded:  # `opentelemetry-instrument` logs the error and starts the application anyway
                policy.lock_down(f"instrument() failed with {type(error).__name__}")
            raise

    def uninstrument(self, **options: Any) -> None:
        """Wait for pending scores, and undo everything."""
        policy.lift_lockdown()
        super().uninstrument(**options)

    def flush(self, timeout: float = 30) -> bool:
        """Wait for pending scores and the export of their spans. Returns False if scores are still pending."""
        return self._recorder is None or self._recorder.lifecycle.wait(timeout)

    def _instrument(self, **options: Any) -> None:
        tracer_provider, logger_provider = options.pop("tracer_provider", None), options.pop("logger_provider", None)
        metrics = Metrics(options.pop("meter_provider", None))
        settings = Settings.resolve(options)
        scorer = settings.chosen_scorer()
        recorder = Recorder(settings, scorer, tracer_provider, metrics, logger_provider)
        with ExitStack() as undo:
            gate = policy.attach(
                settings.policy,
                tracer_provider=tracer_provider,
                logger_provider=logger_provider,
                metrics=metrics,
                content=recorder.content,
                can_score=scorer is not None,
            )
            undo.callback(gate.detach)
            undo.callback(recorder.lifecycle.detach)
            recorder.needs_grounding = gate.needs_grounding
            recorder.lifecycle.on_first_run = _warn_of_peers
            try:
                undo.callback(patches.install(recorder))
            except MovedError as error:
                from .tracing import fallback

                warn_once(
                    f"{error}. Tracing falls back to callbacks, so the application's spans will not nest in ours."
                )
                undo.callback(fallback.install(recorder))
            self._recorder, self._gate, self._undo = recorder, gate, undo.pop_all()
        _warn_of_peers()

    def _uninstrument(self, **options: Any) -> None:
        self._recorder = self._gate = None
        self._undo.close()


def _warn_of_peers() -> None:
    """Called at set-up and again at the first run, since another instrumentor may start after this one."""
    for peer in BaseInstrumentor.__subclasses__():
        name = f"{peer.__module__}.{peer.__name__}"
        is_peer = peer is not GroundlensInstrumentor and any(
            word in name.lower() for word in ("langchain", "langgraph")
        )
        if is_peer and is_active(peer):
            return warn_once(f"{name} is active too, so each call will have two spans. Turn one of the two off.")
    return None
