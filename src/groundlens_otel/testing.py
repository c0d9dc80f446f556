"""For an application's own tests: run an agent, and assert that its answers are grounded."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from opentelemetry._logs import NoOpLoggerProvider
from opentelemetry.metrics import NoOpMeterProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from .common.terminal import printable
from .grounding.types import Finding
from .instrumentor import GroundlensInstrumentor
from .internals.sdk import private_provider
from .rebuild import AgentStep, AgentTrace
from .rebuild.steps import is_model_call, is_step
from .scripted import ScriptedChatModel
from .telemetry import attributes

__all__ = ["CapturedRun", "ScriptedChatModel", "capture"]

_PATIENCE_SECONDS = 600  # a test wants every score, even if the model must first be downloaded
_DEFAULTS = {
    "capture_content": "span_only",
    "max_content_length": sys.maxsize,
    "queue_size": sys.maxsize,
    "queue_max_age": _PATIENCE_SECONDS,
    "scoring_processes": 0,  # so that the model is loaded once for all tests
}
_LONGEST_QUOTE = 1000


class CapturedRun:
    """What ran inside `capture()`. It can be read inside the block and after it."""

    def __init__(self, spans: InMemorySpanExporter) -> None:
        self._spans = spans
        self._is_open = True

    @property
    def traces(self) -> list[AgentTrace]:
        """One for each finished run, oldest first. Waits for their scores."""
        if self._is_open:
            GroundlensInstrumentor().flush(_PATIENCE_SECONDS)
        by_trace: dict[int, list[Any]] = {}
        for span in sorted(self._spans.get_finished_spans(), key=lambda span: span.start_time or 0):
            by_trace.setdefault(span.context.trace_id, []).append(span)
        return [AgentTrace.from_spans(spans) for spans in by_trace.values()]

    def assert_grounded(self, *, allow_review: bool = True) -> None:
        """Fails if a step is flagged, and also if nothing was scored or a score is missing.

        An attempt that a guard rejected does not count.
        """
        __tracebackhide__ = True
        traces = self.traces
        failing = ("flagged",) if allow_review else ("flagged", "review")
        faults = [
            _fault(step) for each in traces for step in each.steps if step.triage in failing and not step.rejected
        ]
        calls = [span for each in traces for span in each.spans if is_model_call(span)]
        if not calls:
            faults.append("No model call was captured, so nothing was checked. Run the agent inside capture().")
        for span in calls:
            reason = span.text(attributes.UNSCORED_REASON) or "the scorer is off"
            said_nothing = reason in ("no_text", "skipped") or span.status == "error"
            left_out = attributes.STOPPED in span.attributes or span.flag(attributes.GUARD_REJECTED)
            if not (is_step(span) or said_nothing or left_out):
                faults.append(printable(f"{span.text(attributes.NODE) or span.name}: not scored ({reason})"))
        if faults:
            raise AssertionError("Not grounded:\n\n" + "\n\n".join(faults))


@contextmanager
def capture(**options: Any) -> Iterator[CapturedRun]:
    """Trace and score, in memory, whatever this process runs in the block. It takes the options of `instrument()`.

    If the application is already instrumented, its settings and policy hold, and its exporters get none of the spans.
    """
    spans, provider, instrumentor = InMemorySpanExporter(), private_provider(), GroundlensInstrumentor()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    run, options = CapturedRun(spans), {**_DEFAULTS, **options}
    with ExitStack() as undo:
        if (recorder := instrumentor._recorder) is None:
            silent = {"meter_provider": NoOpMeterProvider(), "logger_provider": NoOpLoggerProvider()}
            undo.callback(instrumentor.uninstrument)  # also if it fails, since a broken policy locks every tool
            instrumentor.instrument(tracer_provider=provider, **{**silent, **options})
        elif options.get("policy") is not None:
            raise ValueError("Already instrumented, so this policy would not be enforced. Call uninstrument() first.")
        else:
            undo.enter_context(recorder.diverted(provider, options))
        try:
            yield run
        finally:
            instrumentor.flush(_PATIENCE_SECONDS)
            run._is_open = False


def _fault(step: AgentStep) -> str:
    lines = [f"{step.node_name or 'model'}: {step.triage}", f"  said:     {_quote(step.output_text)}"]
    for finding in step.score.findings:
        lines += _finding(finding, step)
    if not step.score.findings:
        lines += [f"  because:  {_quote(step.score.explanation)}", f"  evidence: {_quote(step.context or 'none')}"]
    return "\n".join(map(printable, lines))


def _finding(finding: Finding, step: AgentStep) -> list[str]:
    words = finding.text or step.output_text[finding.start : finding.end]
    place = f" in {finding.tool}({finding.argument})" if finding.tool else ""
    evidence = finding.evidence or step.context or "none"
    return [f'  at fault: "{_quote(words)}"{place} ({finding.status})', f"  evidence: {_quote(evidence)}"]


def _quote(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"
