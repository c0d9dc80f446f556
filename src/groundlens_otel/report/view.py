"""What a report says of one trace."""

import hashlib
import re
from collections import Counter
from functools import cached_property

from ..grounding.types import WORST_FIRST
from ..rebuild import AgentTrace, SpanRecord
from ..rebuild.causality import CALLS
from ..rebuild.spans import as_strings, as_text
from ..rebuild.steps import decisions_of, is_step, unanswered
from ..rebuild.tree import SpanTree
from ..telemetry import attributes
from .cards import Card
from .cost import Spend
from .wording import guarding

# Worst first. A node or a trace takes the first of these that any of its calls has.
STATES = ("flagged", "blocked", "failed", "review", "paused", "observed", "trusted", "unscored", "rejected", "plain")

_HEX = re.compile("[0-9a-f]{1,64}")


class TraceView:
    """`anchor` is the trace's address in a page. It is made of ids, so it is the same in every report."""

    def __init__(self, trace: AgentTrace) -> None:
        self.trace = trace
        self.anchor = f"t{as_id(trace.trace_id)}"
        self.tree = SpanTree(trace.spans)
        self.calls = self._calls()
        self.states = Counter(call.state for call in self.calls)
        timed = [span for span in trace.spans if span.start_ns]
        self.start_ns = min((span.start_ns for span in timed), default=0)
        self.elapsed_ms = (max((max(span.start_ns, span.end_ns) for span in timed), default=0) - self.start_ns) / 1e6

    def anchor_of(self, span: SpanRecord) -> str:
        return f"{self.anchor}-{as_id(span.span_id)}"

    @cached_property
    def name(self) -> str:
        """The agent's name, or else that of the first span."""
        top = next(iter(self.tree.with_role("graph") or self.tree.spans), None)
        return (top.text(attributes.AGENT_NAME, attributes.WORKFLOW_NAME) or top.name) if top else "No spans"

    @property
    def services(self) -> list[str]:
        return list(dict.fromkeys(span.service for span in self.trace.spans if span.service))

    @cached_property
    def metadata(self) -> dict[str, list[str]]:
        """Each value as text. Tags, or any other list, are several values of one key."""
        return {key: as_strings(value) or [as_text(value)] for key, value in self.trace.metadata.items()}

    @property
    def resumed(self) -> bool:
        """Whether the run goes on from a pause, and so has no new question."""
        links = (link for span in self.trace.spans for link in span.links)
        return any(link.attributes.get(attributes.LINK_KIND) == "resumes" for link in links)

    @cached_property
    def question(self) -> str:
        for call in self.model_calls:
            # A message with a source was written by middleware, such as a summary.
            if asked := [each.text for each in call.said.prompt if each.role == "user" and not each.source]:
                return asked[-1]
        return ""

    @property
    def triage(self) -> str:
        return next((triage for triage in WORST_FIRST if self.states[triage]), "unscored")

    @cached_property
    def state(self) -> str:
        """The verdict on the whole run. An error that the agent recovered from does not fail it."""
        present = {state for state in self.states if state not in ("failed", "observed", "rejected", "plain")}
        if not unanswered(self.trace.policy_decisions):
            present.discard("paused")  # and resumed
        return worst({*present, "unscored", *(["failed"] if self.failure else [])})

    @cached_property
    def tags(self) -> list[str]:
        """What happened besides the triage."""
        applies = {
            "failed": self.failure is not None,
            "blocked": self.states["blocked"],
            "paused": unanswered(self.trace.policy_decisions),
            "guarded": self.states["rejected"] or guarding(self.trace.guard_outcomes),
        }
        return [tag for tag, does in applies.items() if does]

    @cached_property
    def final(self) -> Card | None:
        step = self.trace.final
        return next(call for call in self.calls if call.step is step) if step else None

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
    def trouble(self) -> Card | None:
        """The first call in the state that the run is in: where trouble began."""
        if self.state in ("trusted", "unscored", "failed"):
            return None
        return next(call for call in self.calls if call.state == self.state)

    @cached_property
    def lowest_score(self) -> float | None:
        return min((step.score.normalized for step in self.trace.steps if not step.rejected), default=None)

    @property
    def rank(self) -> tuple[int, int, float]:
        """Sorts the worst trace first: by triage, then by what else went wrong, then by score."""
        doubt = {"flagged": 0, "review": 1}.get(self.triage, 2)
        return doubt, STATES.index(self.state) if doubt == 2 else 0, self.lowest_score or 0.0

    @cached_property
    def spend(self) -> Spend:
        return sum((call.spend for call in self.model_calls), Spend())

    @property
    def lacks_content(self) -> bool:
        answered = [call for call in self.model_calls if call.span.status != "error"]
        return bool(answered) and not any(call.said.prompt or call.said.reply or call.said.cut for call in answered)

    @property
    def could_be_scored(self) -> bool:
        untried = (call for call in self.model_calls if call.state == "unscored" and call.said.reply)
        reasons = {call.span.text(attributes.UNSCORED_REASON) for call in untried}
        return bool(reasons - {"no_text", "too_large", "skipped"})

    @property
    def orphans(self) -> int:
        return sum(map(self.tree.is_orphan, self.tree.spans))

    @cached_property
    def model_calls(self) -> list[Card]:
        return [call for call in self.calls if call.role == "model"]

    def _calls(self) -> list[Card]:
        steps = iter(self.trace.steps)
        calls = []
        for span in self.trace.spans:
            step, decisions = next(steps) if is_step(span) else None, decisions_of(span)
            role = "model" if step else "tool" if decisions else self.tree.roles[span.key]
            if role in CALLS:
                calls.append(Card(span, role, self.tree.node_name(span), self.anchor_of(span), step, decisions))
        by_id = {call.span.span_id: call for call in calls}
        for call in calls:
            for source in filter(None, map(by_id.get, dict.fromkeys(call.span.strings(attributes.TAINTED_BY)))):
                call.sources.append(source)
                source.reached.append(call)
        # Of a call that two instrumentors recorded, one span inside the other, only one span is paid for.
        for call in calls:
            outer = by_id.get(call.span.parent_id or "")
            if outer and outer.role == call.role == "model":
                (call if outer.spend.tokens else outer).spend = Spend()
        return calls


def worst(states: set[str]) -> str:
    return next((state for state in STATES if state in states), "plain")


def as_id(identifier: str) -> str:
    """Hex as it is, and anything else as a hash, so that no text from a trace gets into an element's id."""
    return identifier if _HEX.fullmatch(identifier) else hashlib.sha256(ascii(identifier).encode()).hexdigest()[:32]
