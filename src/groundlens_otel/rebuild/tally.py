"""Counts verdicts and denials in a stream of spans, each span once, without keeping the spans."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from ..grounding.types import WORST_FIRST
from ..telemetry import attributes
from . import dialects
from .spans import SpanRecord
from .steps import decisions_of, is_model_call, is_step, score_of
from .trace import AgentTrace
from .tree import SpanTree

_MOST_EXAMPLES = 10
_LONGEST_REASON = 300


class Tally:
    READS = frozenset((
        *dialects.ROLE_ATTRIBUTES,
        *(attributes.SCORE, attributes.RAW_SCORE, attributes.FLAGGED, attributes.TRIAGE, attributes.METHOD),
        *(attributes.POLICY_OUTCOME, attributes.POLICY_RULE, attributes.POLICY_MODE, attributes.POLICY_APPROVAL),
        *(attributes.NODE, attributes.TOOL_NAME, attributes.GUARD_REJECTED),
        *(attributes.EXPLANATION, attributes.POLICY_REASON),
    ))  # fmt: skip

    def __init__(self) -> None:
        # Hashes in arrays, not ids in sets: small objects left among the parser's would scatter its memory and slow it.
        self._seen: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self.examples: dict[object, str] = {}  # of flagged steps and blocked calls
        self.other_nodes: set[str] = set()  # with model calls that `add_trace` was told to pass over

    def add(self, spans: Iterable[SpanRecord]) -> None:
        """Any spans, in any order."""
        traces = self._seen["traces"]
        for span in spans:
            traces.append(hash(span.trace_id))
            if is_model_call(span):
                self._add_call(span, dialects.node_name)
            if span.events or attributes.POLICY_OUTCOME in span.attributes:
                self._add_decisions(span)

    def add_trace(self, trace: AgentTrace, only_final: bool, nodes: list[str]) -> None:
        """A whole trace, of which only the final answer counts, or only what ran in nodes that match a glob."""
        tree, final = SpanTree(trace.spans), trace.final if only_final else None
        self._seen["traces"].append(hash(trace.trace_id))
        for span in tree.by_key.values():
            if nodes and not any(fnmatchcase(tree.node_name(span), glob) for glob in nodes):
                if is_model_call(span):
                    self.other_nodes.add(tree.node_name(span))
                continue
            earlier = only_final and is_step(span) and not (final and final.span_id == span.span_id)
            if is_model_call(span) and (not earlier or span.flag(attributes.GUARD_REJECTED)):
                self._add_call(span, tree.node_name)
            self._add_decisions(span)

    def counts(self) -> Counter[str]:
        """Of `traces`, each triage, `unscored` and `rejected` calls, and decisions that `denied` or only `observed`."""
        counts = Counter({name: len(set(self._seen[name])) for name in ("traces", "denied", "observed")})
        calls: set[int] = set()
        # Copies of a span may differ, as from before and after `serve`.
        for verdict in ("rejected", *WORST_FIRST, "unscored"):
            before = len(calls)
            calls.update(self._seen[verdict])
            counts[verdict] = len(calls) - before
        return counts

    def _add_call(self, span: SpanRecord, node_of: Callable[[SpanRecord], str]) -> None:
        if span.flag(attributes.GUARD_REJECTED):
            self._seen["rejected"].append(hash(span.key))
            return
        score = score_of(span) if is_step(span) else None
        self._seen[score.triage if score else "unscored"].append(hash(span.key))
        if score and score.flagged:
            what = f"flagged: {node_of(span) or span.name} ({score.method.upper()}={score.value:.3f})"
            self._note(span.key, f"{what} in trace {span.trace_id}", score.explanation)

    def _add_decisions(self, span: SpanRecord) -> None:
        for number, decision in enumerate(decisions_of(span)):
            key = (span.key, number)
            if decision.blocked:
                self._seen["denied"].append(hash(key))
                self._note(key, f"denied: {decision.tool} ({decision.rule}) in trace {span.trace_id}", decision.reason)
            elif decision.only_observed:
                self._seen["observed"].append(hash(key))

    def _note(self, key: object, example: str, reason: str) -> None:
        if len(self.examples) < _MOST_EXAMPLES:
            self.examples[key] = f"{example}: {reason[:_LONGEST_REASON]}" if reason else example
