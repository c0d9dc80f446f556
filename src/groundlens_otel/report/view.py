"""What a report says of one trace."""

from collections import Counter
from functools import cached_property
from typing import Any

from ..grounding.types import WORST_FIRST
from ..rebuild import AgentTrace, SpanRecord, dialects
from ..rebuild.causality import CALLS
from ..rebuild.spans import as_text
from ..rebuild.steps import decisions_of, is_step, unanswered
from ..rebuild.tree import SpanTree
from ..telemetry import attributes
from .calls import Call

# Worst first. A node or a trace takes the first of these that any of its calls has.
STATES = ("flagged", "blocked", "failed", "review", "paused", "observed", "trusted", "unscored", "plain")


class TraceView:
    def __init__(self, trace: AgentTrace, anchor: str = "") -> None:
        self.trace = trace
        self.anchor = anchor
        self.tree = SpanTree(trace.spans)
        self._positions = {span.key: position for position, span in enumerate(self.tree.spans)}
        self.calls = self._calls()
        self.states = Counter(call.state for call in self.calls)
        timed = [span for span in trace.spans if span.start_ns]
        self.start_ns = min((span.start_ns for span in timed), default=0)
        self.elapsed_ms = (max((max(span.start_ns, span.end_ns) for span in timed), default=0) - self.start_ns) / 1e6

    def anchor_of(self, span: SpanRecord) -> str:
        """Made of positions, so that no text from a trace gets into an id."""
        return f"{self.anchor}-{self._positions[span.key]}"

    @cached_property
    def name(self) -> str:
        """The agent's name, or else that of the first span."""
        top = next(iter(self.tree.with_role("graph") or self.tree.spans), None)
        return (top.text(attributes.AGENT_NAME, attributes.WORKFLOW_NAME) or top.name) if top else "No spans"

    @property
    def services(self) -> list[str]:
        return list(dict.fromkeys(span.service for span in self.trace.spans if span.service))

    @property
    def conversation(self) -> str:
        return next(filter(None, (span.text(attributes.CONVERSATION_ID) for span in self.trace.spans)), "")

    @cached_property
    def question(self) -> str:
        for call in self._model_calls:
            if asked := [message.text for message in call.said.messages if message.role == "user"]:
                return asked[-1]
        return ""

    @property
    def triage(self) -> str:
        return next((triage for triage in WORST_FIRST if self.states[triage]), "unscored")

    @cached_property
    def state(self) -> str:
        """The verdict on the whole run. An error that the agent recovered from does not fail it."""
        present = {state for state in self.states if state not in ("failed", "observed", "plain")}
        if not unanswered(self.trace.policy_decisions):
            present.discard("paused")  # and resumed
        return worst({*present, "unscored", *(["failed"] if self.failure else [])})

    @cached_property
    def failure(self) -> SpanRecord | None:
        """The innermost span of the error that ended the run, if one did."""
        tops = [span for span in self.tree.spans if self.tree.depth[span.key] == 0]
        graphs = [span for span in self.tree.with_role("graph") if not self.tree.node_above(span)]
        span = next((span for span in (*graphs, *tops) if span.status == "error"), None)
        while span and (inner := [child for child in self.tree.children(span) if child.status == "error"]):
            span = max(inner, key=lambda child: child.end_ns)
        return span

    @cached_property
    def trouble(self) -> Call | None:
        """The first call in the state that the run is in: where trouble began."""
        if self.state in ("trusted", "unscored", "failed"):
            return None
        return next(call for call in self.calls if call.state == self.state)

    @cached_property
    def lowest_score(self) -> float | None:
        return min((step.score.normalized for step in self.trace.steps), default=None)

    @property
    def rank(self) -> tuple[int, int, float]:
        """Sorts the worst trace first: by triage, then by what else went wrong, then by score."""
        doubt = {"flagged": 0, "review": 1}.get(self.triage, 2)
        return doubt, STATES.index(self.state) if doubt == 2 else 0, self.lowest_score or 0.0

    @cached_property
    def tokens(self) -> tuple[int, int]:
        """A call that two instrumentors recorded, one span inside the other, counts once."""
        own = {call.span.key: dialects.tokens(call.span) for call in self._model_calls}
        outer = [counts for key, counts in own.items() if not any(own.get(self._parent_key(key), ()))]
        return sum(read for read, _ in outer), sum(written for _, written in outer)

    @property
    def lacks_content(self) -> bool:
        answered = [call for call in self._model_calls if call.span.status != "error"]
        return bool(answered) and not any(call.said.prompt or call.said.reply or call.said.cut for call in answered)

    @property
    def could_be_scored(self) -> bool:
        untried = (call for call in self._model_calls if call.state == "unscored" and call.said.reply)
        return any(call.span.text(attributes.UNSCORED_REASON) not in ("no_text", "too_large") for call in untried)

    @property
    def orphans(self) -> int:
        return sum(map(self.tree.is_orphan, self.tree.spans))

    @cached_property
    def _model_calls(self) -> list[Call]:
        return [call for call in self.calls if call.role == "model"]

    def _parent_key(self, key: tuple[str, str]) -> tuple[str, str]:
        return key[0], self.tree.by_key[key].parent_id or ""

    def _calls(self) -> list[Call]:
        steps = iter(self.trace.steps)
        calls = []
        for span in self.trace.spans:
            step, decisions = next(steps) if is_step(span) else None, decisions_of(span)
            role = "model" if step else "tool" if decisions else self.tree.roles[span.key]
            if role in CALLS:
                calls.append(Call(span, role, self.tree.node_name(span), self.anchor_of(span), step, decisions))
        by_id = {call.span.span_id: call for call in calls}
        for call in calls:
            for source in filter(None, map(by_id.get, dict.fromkeys(call.span.strings(attributes.TAINTED_BY)))):
                call.sources.append(source)
                source.reached.append(call)
        return calls


def worst(states: set[str]) -> str:
    return next((state for state in STATES if state in states), "plain")


def error_text(span: SpanRecord) -> str:
    raised: dict[str, Any] = next(
        (event.attributes for event in reversed(span.events) if event.name == "exception"), {}
    )
    kind = span.text(attributes.ERROR_TYPE) or as_text(raised.get("exception.type"))
    message = span.status_message or as_text(raised.get("exception.message"))
    return message if kind in message else f"{kind}: {message}" if message else kind
