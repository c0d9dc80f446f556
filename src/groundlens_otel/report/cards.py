"""One model, tool or retriever call, ready to show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..grounding.types import Finding
from ..rebuild import AgentStep, PolicyDecision, SpanRecord, dialects, results
from ..rebuild.exchanges import Exchange, exchange
from ..rebuild.spans import as_mapping, as_text
from ..rebuild.steps import guard_decisions_of
from ..telemetry import attributes
from .cost import Spend, spend_of
from .marks import Piece, marked
from .wording import GUARD_ACTIONS, ruling


@dataclass(eq=False)
class Card:
    span: SpanRecord
    role: dialects.Role
    node: str
    anchor: str
    step: AgentStep | None = None
    decisions: list[PolicyDecision] = field(default_factory=list)
    sources: list["Card"] = field(default_factory=list)  # the flagged calls whose text it was given
    reached: list["Card"] = field(default_factory=list)

    @property
    def name(self) -> str:
        if self.role == "model":
            return self.node
        return self.decisions[0].tool if self.decisions else dialects.call_name(self.span)

    @cached_property
    def state(self) -> str:
        """A triage, `rejected` by the guard, `unscored`, the last ruling of policy, `failed`, or `plain`."""
        if self.span.flag(attributes.GUARD_REJECTED):
            return "rejected"
        if self.step:
            return self.step.triage
        ruled = ruling(self.decisions[-1])[0] if self.decisions else "allowed"
        if ruled != "allowed":
            return ruled
        return "failed" if self.span.status == "error" else "unscored" if self.role == "model" else "plain"

    @property
    def guard_notes(self) -> list[str]:
        """What an answer guard did with this reply."""
        actions = [decision.action for decision in guard_decisions_of(self.span)]
        notes = [GUARD_ACTIONS.get(action, f"The guard's action: {action}.") for action in actions]
        repaired = self.span.text(attributes.GUARD_OUTCOME) == "repaired"
        return [*notes, "The guard let this through in place of a rejected answer."] if repaired else notes

    @property
    def ran(self) -> bool:
        return self.state not in ("blocked", "paused")

    @property
    def is_answer(self) -> bool:
        """Whether this is a reply that a person was meant to read."""
        if self.role != "model" or self.span.status == "error":
            return False
        if role := self.span.text(attributes.ROLE):
            return role == "answer"
        return not self.said.tool_calls  # a span that states no role

    @property
    def outside_sources(self) -> list[str]:
        """The span ids of sources of taint that are not in this trace, such as an earlier turn of the conversation."""
        inside = {source.span.span_id for source in self.sources}
        return [source for source in dict.fromkeys(self.span.strings(attributes.TAINTED_BY)) if source not in inside]

    @property
    def tainted(self) -> bool:
        return attributes.TAINTED_BY in self.span.attributes

    @cached_property
    def spend(self) -> Spend:
        return spend_of(self.span)

    @cached_property
    def said(self) -> Exchange:
        return exchange(self.span)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.step.score.findings if self.step else ()

    @property
    def answer(self) -> list[Piece]:
        return marked(self.said.output_text, self._numbered(None, None))

    @property
    def requested_tools(self) -> list[tuple[str, dict[str, list[Piece]]]]:
        """The tool calls in the reply, with each argument's value marked."""
        return [
            (call.name, {k: marked(value_text(v), self._numbered(call.name, k)) for k, v in call.arguments.items()})
            for call in self.said.tool_calls
        ]

    @cached_property
    def policy_record(self) -> Mapping[str, Any]:
        """All that policy wrote down of this call. Where its decisions differ, the last has its way."""
        events = (event.attributes for event in self.span.events if event.name == attributes.POLICY_EVENT)
        return {name: value for record in (self.span.attributes, *events) for name, value in record.items()}

    @cached_property
    def request(self) -> str:
        return results.request_text(self.span) or as_text(self.policy_record.get(attributes.TOOL_ARGUMENTS))

    @property
    def arguments(self) -> Mapping[str, Any]:
        return as_mapping(self.request)

    @cached_property
    def result(self) -> str | None:
        """None for a call that did not run: what its span holds then is the refusal."""
        found = results.passage(self.span) if self.ran else None
        return found.text if found else None

    def _numbered(self, tool: str | None, argument: str | None) -> Iterator[tuple[int, Finding]]:
        for number, finding in enumerate(self.findings, 1):
            if (finding.tool, finding.argument) == (tool, argument):
                yield number, finding


def value_text(value: object) -> str:
    return "null" if value is None else as_text(value)
