"""One model, tool or retriever call, ready to show."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ..grounding.types import Finding
from ..rebuild import AgentStep, PolicyDecision, SpanRecord, dialects, results
from ..rebuild.messages import Exchange, exchange
from ..rebuild.spans import as_text
from ..telemetry import attributes
from .wording import ruling


class Piece(NamedTuple):
    """A stretch of text. `finding` numbers, from 1, the finding that marks it."""

    text: str
    finding: int | None = None


@dataclass(eq=False)
class Call:
    span: SpanRecord
    role: dialects.Role
    node: str
    anchor: str
    step: AgentStep | None = None
    decisions: list[PolicyDecision] = field(default_factory=list)
    sources: list["Call"] = field(default_factory=list)  # the flagged calls whose text it was given
    reached: list["Call"] = field(default_factory=list)

    @property
    def name(self) -> str:
        if self.role == "model":
            return self.node
        return self.decisions[0].tool if self.decisions else dialects.call_name(self.span)

    @property
    def state(self) -> str:
        """A triage, `unscored`, the last ruling of policy, `failed`, or `plain`."""
        if self.step:
            return self.step.triage
        ruled = ruling(self.decisions[-1])[0] if self.decisions else "allowed"
        if ruled != "allowed":
            return ruled
        return "failed" if self.span.status == "error" else "unscored" if self.role == "model" else "plain"

    @property
    def outside_sources(self) -> int:
        """Sources of taint that are not in this trace, such as an earlier turn of the conversation."""
        return len(set(self.span.strings(attributes.TAINTED_BY))) - len(self.sources)

    @property
    def tainted(self) -> bool:
        return attributes.TAINTED_BY in self.span.attributes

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
            (
                call.name,
                {
                    k: marked(as_text(v) if v is not None else "null", self._numbered(call.name, k))
                    for k, v in call.arguments.items()
                },
            )
            for call in self.said.tool_calls
        ]

    @property
    def request(self) -> str:
        events = (event.attributes.get(attributes.TOOL_ARGUMENTS) for event in self.span.events)
        return results.request_text(self.span) or as_text(next(filter(None, events), None))

    @property
    def result(self) -> str | None:
        found = results.passage(self.span)
        return found.text if found else None

    def _numbered(self, tool: str | None, argument: str | None) -> Iterator[tuple[int, Finding]]:
        for number, finding in enumerate(self.findings, 1):
            if (finding.tool, finding.argument) == (tool, argument):
                yield number, finding


def marked(text: str, findings: Iterable[tuple[int, Finding]]) -> list[Piece]:
    """The text in pieces. Where findings overlap the shorter wins, so a wrong number stands out in a weak sentence."""
    places = [(*place, number) for number, finding in findings if (place := _place(text, finding))]
    edges = sorted({0, len(text), *(edge for start, end, _ in places for edge in (start, end))})
    pieces = []
    for left, right in pairwise(edges):
        covering = [(end - start, number) for start, end, number in places if start <= left < end]
        pieces.append(Piece(text[left:right], min(covering)[1] if covering else None))
    return pieces


def _place(text: str, finding: Finding) -> tuple[int, int] | None:
    """Offsets count in the text as it was scored, which redaction or a cut may have shifted since."""
    start, end = finding.start, finding.end
    inside = 0 <= start < end <= len(text)
    if not finding.text:
        splits_word = inside and any(
            edge and text[edge - 1 : edge + 1].isalnum() and edge < len(text) for edge in (start, end)
        )
        return (start, end) if inside and not splits_word else None
    if inside and text[start:end] == finding.text:
        return start, end
    start = text.find(finding.text)
    return (start, start + len(finding.text)) if start >= 0 else None
