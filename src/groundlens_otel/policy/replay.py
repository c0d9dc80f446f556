"""What a policy would have decided about the tool calls in recorded spans."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..rebuild import SpanRecord, dialects
from ..rebuild.causality import Causality
from ..rebuild.results import tool_arguments
from ..rebuild.steps import decisions_of, is_model_call, is_step, score_of
from ..rebuild.tree import SpanTree
from ..telemetry import attributes
from ..telemetry.content import ELLIPSIS
from .decisions import TRIAGES, Decision
from .rules import RuleSet


class Replayed(NamedTuple):
    span: SpanRecord
    tool: str
    node: str
    was: str  # the outcome that held then; "allow" if no policy was enforced
    decision: Decision | None  # None if a condition needs arguments that were not recorded


class _NotRecordedError(Exception):
    pass


class _RecordedCall:
    def __init__(self, span: SpanRecord, tree: SpanTree, causality: Causality) -> None:
        self._causality = causality
        # A decision's event has the values that the tool got, where the span has those that the model wrote.
        events = [event.attributes for event in span.events if event.name == attributes.POLICY_EVENT]
        self._span = span
        self._record = replace(span, attributes=span.attributes | {k: v for each in events for k, v in each.items()})
        self.tool = dialects.call_name(span)
        self.node = dialects.node_name(span) or dialects.node_name(tree.node_above(span) or span)
        self.agent_id = self._record.text(attributes.POLICY_AGENT_ID)

    def arguments(self) -> Mapping[str, Any]:
        arguments = tool_arguments(self._record)
        was_cut = attributes.TRUNCATED in self._span.attributes and ELLIPSIS in self._record.text(
            attributes.TOOL_ARGUMENTS
        )
        if arguments is None or was_cut:
            raise _NotRecordedError
        return arguments

    def grounding(self) -> Mapping[str, Any]:
        """As the gate saw it or, if no rule asked then, from the scores of the model calls that led here."""
        if triage := self._record.text(attributes.POLICY_TRIAGE):
            known = attributes.POLICY_UNSUPPORTED_ARGS in self._record.attributes or triage != "unscored"
            unsupported = list(self._record.strings(attributes.POLICY_UNSUPPORTED_ARGS)) if known else None
        else:
            calls = [earlier.span for earlier in self._causality.past(self._span) if is_model_call(earlier.span)]
            triage = min(map(_triage, calls), key=TRIAGES.index, default="none")
            unsupported = self._unsupported(calls[-1]) if calls else []
        return {"triage": triage} if unsupported is None else {"triage": triage, "unsupported_args": unsupported}

    def _unsupported(self, asker: SpanRecord) -> list[str] | None:
        if _triage(asker) == "unscored":
            return None
        return sorted({f.argument for f in score_of(asker).findings if f.tool == self.tool and f.argument})


def replay(rules: RuleSet, spans: Iterable[SpanRecord]) -> Iterator[Replayed]:
    """The tool calls of one trace, by start time."""
    tree = SpanTree(spans)
    causality = Causality(tree)
    for span in tree.with_role("tool"):
        call = _RecordedCall(span, tree, causality)
        try:
            decision = rules.decide(call)
        except _NotRecordedError:
            decision = None
        yield Replayed(span, call.tool, call.node, _outcome_then(span), decision)


def _outcome_then(span: SpanRecord) -> str:
    enforced = [decision for decision in decisions_of(span) if decision.mode != "observe"]
    if not enforced:
        return "allow"
    return "pending" if enforced[-1].approval else enforced[-1].outcome


def _triage(call: SpanRecord) -> str:
    if is_step(call):
        return score_of(call).triage
    return "none" if call.text(attributes.UNSCORED_REASON) == "no_text" else "unscored"
