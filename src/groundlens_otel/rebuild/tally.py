"""Counts verdicts and denials in a stream of spans, keeping only the ids that it needs to count each span once."""

from collections import Counter
from collections.abc import Iterable

from .. import attributes
from . import dialects
from .spans import SpanRecord
from .steps import decisions_of, is_model_call, is_step, score_of

_MOST_EXAMPLES = 10


class Tally:
    READS = frozenset((
        *dialects.ROLE_ATTRIBUTES,
        *(attributes.SCORE, attributes.RAW_SCORE, attributes.FLAGGED, attributes.TRIAGE, attributes.METHOD),
        *(attributes.POLICY_OUTCOME, attributes.POLICY_RULE, attributes.POLICY_MODE, attributes.POLICY_APPROVAL),
        *(attributes.NODE, attributes.TOOL_NAME),
    ))  # fmt: skip

    def __init__(self) -> None:
        self.trace_ids: set[str] = set()
        self.triages: Counter[str] = Counter()
        self.denied = 0
        self.observed = 0
        self.examples: list[str] = []  # of flagged steps and blocked calls
        self._scored: set[str] = set()
        self._unscored: set[str] = set()
        self._decided: set[str] = set()

    @property
    def unscored_calls(self) -> int:
        return len(self._unscored - self._scored)

    def add(self, spans: Iterable[SpanRecord]) -> None:
        for span in spans:
            self.trace_ids.add(span.trace_id)
            if is_model_call(span):
                self._add_call(span, span.trace_id + span.span_id)
            if span.events or attributes.POLICY_OUTCOME in span.attributes:
                self._add_decisions(span, span.trace_id + span.span_id)

    def _add_call(self, span: SpanRecord, key: str) -> None:
        if not is_step(span):
            self._unscored.add(key)
        elif key not in self._scored:
            self._scored.add(key)
            score = score_of(span)
            self.triages[score.triage] += 1
            if score.flagged and len(self.examples) < _MOST_EXAMPLES:
                node = dialects.node_name(span) or span.name
                self.examples.append(
                    f"flagged: {node} ({score.method.upper()}={score.value:.3f}) in trace {span.trace_id}"
                )

    def _add_decisions(self, span: SpanRecord, key: str) -> None:
        if key in self._decided:
            return
        for decision in decisions_of(span):
            self._decided.add(key)
            self.observed += decision.only_observed
            self.denied += decision.blocked
            if decision.blocked and len(self.examples) < _MOST_EXAMPLES:
                self.examples.append(f"denied: {decision.tool} ({decision.rule}) in trace {span.trace_id}")
