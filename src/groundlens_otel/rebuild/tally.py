"""Counts verdicts and denials in a stream of spans, each span once, without keeping the spans."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

from ..grounding.types import WORST_FIRST
from ..telemetry import attributes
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
        # Hashes in arrays, not ids in sets: small objects left among the parser's would scatter its memory and slow it.
        self._seen: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self.examples: dict[object, str] = {}  # of flagged steps and blocked calls

    def add(self, spans: Iterable[SpanRecord]) -> None:
        traces = self._seen["traces"]
        for span in spans:
            traces.append(hash(span.trace_id))
            if is_model_call(span):
                self._add_call(span)
            if span.events or attributes.POLICY_OUTCOME in span.attributes:
                self._add_decisions(span)

    def counts(self) -> Counter[str]:
        """Of `traces`, each triage, `unscored` calls, and decisions that `denied` or only `observed`."""
        counts = Counter({name: len(set(self._seen[name])) for name in ("traces", "denied", "observed")})
        calls: set[int] = set()
        for verdict in (*WORST_FIRST, "unscored"):  # copies of a span may differ, as from before and after `serve`
            before = len(calls)
            calls.update(self._seen[verdict])
            counts[verdict] = len(calls) - before
        return counts

    def _add_call(self, span: SpanRecord) -> None:
        score = score_of(span) if is_step(span) else None
        self._seen[score.triage if score else "unscored"].append(hash(span.key))
        if score and score.flagged:
            node = dialects.node_name(span) or span.name
            self._note(span.key, f"flagged: {node} ({score.method.upper()}={score.value:.3f}) in trace {span.trace_id}")

    def _add_decisions(self, span: SpanRecord) -> None:
        for number, decision in enumerate(decisions_of(span)):
            key = (span.key, number)
            if decision.blocked:
                self._seen["denied"].append(hash(key))
                self._note(key, f"denied: {decision.tool} ({decision.rule}) in trace {span.trace_id}")
            elif decision.only_observed:
                self._seen["observed"].append(hash(key))

    def _note(self, key: object, example: str) -> None:
        if len(self.examples) < _MOST_EXAMPLES:
            self.examples[key] = example
