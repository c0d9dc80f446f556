"""The metric instruments. They record in the process, so that a Collector's sampling does not skew them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from opentelemetry import metrics
from opentelemetry.context import Context

from ..grounding.types import GroundlensScore
from . import attributes

MOST_VALUES = 100  # distinct values of one label; later ones are counted as OTHER
OTHER = "_OTHER"

_CALL_SECONDS = [0.01 * 2**n for n in range(14)]
_AGENT_SECONDS = [0.1 * 2**n for n in range(13)]
_WORKFLOW_SECONDS = [1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200]
_TOKENS = [4**n for n in range(14)]
_SCORES = [n / 10 for n in range(1, 11)]

_CALL_LABELS = (
    attributes.OPERATION,
    attributes.PROVIDER,
    attributes.REQUEST_MODEL,
    attributes.RESPONSE_MODEL,
    attributes.ERROR_TYPE,
)
_ANSWER_LABELS = (attributes.NODE, attributes.REQUEST_MODEL, attributes.ROLE)
_FINAL_LABELS = (attributes.WORKFLOW_NAME, attributes.AGENT_NAME, attributes.FINAL_TRIAGE, attributes.TRIAGE)
_GUARD_LABELS = (attributes.NODE, attributes.GUARD_ACTION, attributes.TRIAGE)
_DECISION_LABELS = (
    attributes.NODE,
    attributes.TOOL_NAME,
    attributes.POLICY_OUTCOME,
    attributes.POLICY_RULE,
    attributes.POLICY_MODE,
    attributes.POLICY_APPROVAL,
)


class Metrics:
    """Each method takes a span's attributes, from which it picks its labels, and that span's context, for exemplars."""

    def __init__(self, provider: metrics.MeterProvider | None = None) -> None:
        self._given = provider is not None
        meter = metrics.get_meter(attributes.SCOPE, attributes.SCOPE_VERSION, provider, attributes.SCHEMA_URL)
        self._seen: dict[str, set[object]] = {}

        def histogram(name: str, unit: str, description: str, buckets: Sequence[float]) -> metrics.Histogram:
            return meter.create_histogram(name, unit, description, explicit_bucket_boundaries_advisory=buckets)

        call = histogram(attributes.OPERATION_DURATION_METRIC, "s", "GenAI operation duration.", _CALL_SECONDS)
        tool = histogram(attributes.TOOL_DURATION_METRIC, "s", "Tool call duration.", _CALL_SECONDS)
        agent = histogram(attributes.AGENT_DURATION_METRIC, "s", "Agent run duration.", _AGENT_SECONDS)
        workflow = histogram(attributes.WORKFLOW_DURATION_METRIC, "s", "Graph run duration.", _WORKFLOW_SECONDS)
        self._durations = {
            attributes.CHAT: (call, _CALL_LABELS),
            attributes.TEXT_COMPLETION: (call, _CALL_LABELS),
            attributes.EMBEDDINGS: (call, _CALL_LABELS),
            attributes.RETRIEVAL: (call, _CALL_LABELS),
            attributes.EXECUTE_TOOL: (tool, (attributes.TOOL_NAME, attributes.ERROR_TYPE)),
            attributes.INVOKE_AGENT: (agent, (attributes.AGENT_NAME, attributes.ERROR_TYPE)),
            attributes.INVOKE_WORKFLOW: (workflow, (attributes.WORKFLOW_NAME, attributes.ERROR_TYPE)),
        }
        self._first_chunk = histogram(attributes.FIRST_CHUNK_METRIC, "s", "Time to the first chunk.", _CALL_SECONDS)
        self._tokens = histogram(attributes.TOKEN_USAGE_METRIC, "{token}", "Tokens used.", _TOKENS)
        self._scores = histogram(attributes.SCORE_METRIC, "{score}", "Normalized grounding score.", _SCORES)
        self._lag = histogram(attributes.SCORING_LAG_METRIC, "s", "Time from an answer to its score.", _CALL_SECONDS)
        self._answers = meter.create_counter(attributes.ANSWERS_METRIC, "{answer}", "Scored answers.")
        self._finals = meter.create_counter(attributes.FINAL_ANSWERS_METRIC, "{answer}", "Final answers of runs.")
        self._judged = meter.create_counter(attributes.JUDGE_METRIC, "{request}", "Answers put to the judge.")
        self._outcomes = meter.create_counter(attributes.GUARDED_ANSWERS_METRIC, "{answer}", "Guarded answers.")
        self._guarded = meter.create_counter(attributes.GUARD_METRIC, "{decision}", "Actions of answer guards.")
        self._unscored = meter.create_counter(attributes.UNSCORED_METRIC, "{call}", "Model calls with no score.")
        self._decisions = meter.create_counter(attributes.DECISIONS_METRIC, "{decision}", "Policy decisions.")
        self._depth = meter.create_up_down_counter(
            attributes.QUEUE_DEPTH_METRIC, "{answer}", "Answers awaiting a score."
        )

    @property
    def enabled(self) -> bool:
        """False until there is a real meter provider, so that an application without one pays nothing."""
        if not self._given:
            self._given = hasattr(metrics.get_meter_provider(), "force_flush")
        return self._given

    def operation(self, seconds: float, values: Mapping[str, Any], context: Context) -> None:
        """A finished graph run, model call, embedding, tool call or retrieval."""
        histogram, keys = self._durations[values[attributes.OPERATION]]
        labels = self._labels(values, keys)
        histogram.record(seconds, labels, context)
        if attributes.TIME_TO_FIRST_CHUNK in values:
            self._first_chunk.record(values[attributes.TIME_TO_FIRST_CHUNK], labels, context)
        for kind, key in (("input", attributes.INPUT_TOKENS), ("output", attributes.OUTPUT_TOKENS)):
            if key in values and attributes.CACHE_HIT not in values:
                self._tokens.record(values[key], {**labels, attributes.TOKEN_TYPE: kind}, context)

    def scored(self, score: GroundlensScore, lag_seconds: float, values: Mapping[str, Any], context: Context) -> None:
        labels = self._labels({**values, attributes.METHOD: score.method}, (*_ANSWER_LABELS, attributes.METHOD))
        self._scores.record(score.normalized, labels, context)
        self._answers.add(1, {**labels, attributes.TRIAGE: score.triage}, context)
        self._lag.record(lag_seconds, context=context)

    def final_answer(self, values: Mapping[str, Any], context: Context) -> None:
        self._finals.add(1, self._labels(values, _FINAL_LABELS), context)

    def judged(self, outcome: str) -> None:
        self._judged.add(1, {attributes.JUDGE_OUTCOME: outcome})

    def guarded(self, values: Mapping[str, Any], context: Context | None = None) -> None:
        self._guarded.add(1, self._labels(values, _GUARD_LABELS), context)

    def guarded_answer(self, values: Mapping[str, Any], context: Context | None = None) -> None:
        self._outcomes.add(1, self._labels(values, (attributes.NODE, attributes.GUARD_OUTCOME)), context)

    def unscored(self, reason: str, values: Mapping[str, Any], context: Context) -> None:
        self._unscored.add(1, {**self._labels(values, _ANSWER_LABELS), attributes.UNSCORED_REASON: reason}, context)

    def decision(self, values: Mapping[str, Any], context: Context | None = None) -> None:
        self._decisions.add(1, self._labels(values, _DECISION_LABELS), context)

    def queue_changed(self, by: int) -> None:
        self._depth.add(by)

    def _labels(self, values: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
        labels = {}
        for key in keys:
            if (value := values.get(key)) is not None:
                seen = self._seen.setdefault(key, set())
                if len(seen) < MOST_VALUES:
                    seen.add(value)
                labels[key] = value if value in seen else OTHER
        return labels
