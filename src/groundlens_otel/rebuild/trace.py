"""A run of an agent, as its spans tell it."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

from ..common.terminal import printable
from ..history.rollups import SUBSTITUTED
from ..telemetry import attributes
from ..telemetry.content import encodable
from . import dialects
from .exchanges import exchange
from .files import replace_file
from .formats import saved
from .formats.sdk_spans import from_sdk
from .repeats import counted_once
from .spans import SpanRecord
from .steps import (
    AgentStep,
    GuardDecision,
    PolicyDecision,
    decisions_of,
    guard_decisions_of,
    is_model_call,
    is_step,
    role_of,
    score_of,
    unanswered,
)
from .tree import SpanTree

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan


class AgentTrace:
    """The scored steps of a run, its policy decisions, and all of its spans by start time.

    Two traces are equal if their steps and decisions are. Get one from `load_traces`, `from_spans` or the callback.
    """

    def __init__(self, spans: Iterable[SpanRecord] = ()) -> None:
        self._tree = SpanTree(spans)
        self.spans: list[SpanRecord] = list(self._tree.by_key.values())
        self.trace_id: str = self.spans[0].trace_id if self.spans else ""

    @classmethod
    def from_spans(cls, spans: Iterable["ReadableSpan | SpanRecord"]) -> Self:
        """From the SDK's finished spans. Spans of several traces make one AgentTrace, with the first one's id."""
        return cls(counted_once([span if isinstance(span, SpanRecord) else from_sdk(span) for span in spans]))

    @cached_property
    def steps(self) -> list[AgentStep]:
        """The scored model calls, by start time."""
        spans = [span for span in self.spans if is_step(span)]
        indexes = {span.span_id: index for index, span in enumerate(spans)}
        return [self._step(span, index, indexes) for index, span in enumerate(spans)]

    @cached_property
    def policy_decisions(self) -> list[PolicyDecision]:
        return [decision for span in self.spans for decision in decisions_of(span)]

    @cached_property
    def guard_decisions(self) -> list[GuardDecision]:
        return [decision for span in self.spans for decision in guard_decisions_of(span)]

    @cached_property
    def guard_outcomes(self) -> Counter[str]:
        """How many guarded answers were `passed`, `repaired`, `replaced` and so on."""
        return Counter(filter(None, (span.text(attributes.GUARD_OUTCOME) for span in self.spans)))

    @cached_property
    def _counted(self) -> list[AgentStep]:
        """An attempt that a guard rejected is among the steps, but in no count by triage."""
        return [step for step in self.steps if not step.rejected]

    @cached_property
    def unscored_calls(self) -> int:
        """How many model calls have no score."""
        return sum(is_model_call(span) for span in self.spans) - self.total_steps

    @property
    def total_steps(self) -> int:
        return len(self.steps)

    @property
    def trusted_steps(self) -> int:
        return sum(step.triage == "trusted" for step in self._counted)

    @property
    def review_steps(self) -> int:
        return sum(step.triage == "review" for step in self._counted)

    @property
    def flagged_steps(self) -> int:
        return sum(step.triage == "flagged" for step in self._counted)

    @property
    def rejected_steps(self) -> int:
        return self.total_steps - len(self._counted)

    @property
    def total_duration_ms(self) -> float:
        """The steps' time in the model."""
        return round(sum((step.duration_ms for step in self.steps), 0.0), 3)

    @property
    def origin(self) -> AgentStep | None:
        """The step where the error began: the first flagged one, which no earlier step can have tainted."""
        return next((step for step in self._counted if step.triage == "flagged"), None)

    @property
    def final(self) -> AgentStep | None:
        """The last answer that was delivered. None if there was none, or if it has no score, as a fallback has not."""
        last = max(filter(_delivered_an_answer, self.spans), key=lambda span: span.end_ns, default=None)
        return next((step for step in self._counted if last and step.span_id == last.span_id), None)

    @cached_property
    def conversation_id(self) -> str | None:
        """The thread that the run is a turn of."""
        return next(filter(None, map(dialects.conversation, self.spans)), None)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The run metadata that was exported. Where spans differ, the outermost has its way."""
        return {key: value for span in reversed(self._tree.spans) for key, value in dialects.run_metadata(span).items()}

    def summary(self) -> str:
        count = f"{self.total_steps} step{'' if self.total_steps == 1 else 's'}"
        lines = [
            f"Agent completed: {count} ({self.total_duration_ms:.0f}ms)",
            f"✓ {self.trusted_steps} trusted  ⚠ {self.review_steps} review  ✗ {self.flagged_steps} flagged",
        ]
        decisions = self.policy_decisions
        reasons = Counter(span.text(attributes.UNSCORED_REASON) for span in self.spans)
        listed = {
            "Flagged": [_scored(step) for step in self._counted if step.triage == "flagged"],
            "Review": [_scored(step) for step in self._counted if step.triage == "review"],
            "Caught by the guard": [_scored(step) for step in self.steps if step.rejected],
            "Guard": [f"{count} {outcome}" for outcome, count in self.guard_outcomes.items()],
            "Blocked": [_ruled(decision) for decision in decisions if decision.blocked],
            "Paused for approval": [_ruled(decision) for decision in unanswered(decisions)],
            "Observed, not blocked": [_ruled(decision) for decision in decisions if decision.only_observed],
            "Allowed": list(dict.fromkeys(decision.tool for decision in decisions if decision.outcome == "allow")),
            "Unscored": [
                f"{calls} ({reason})" for reason, calls in reasons.items() if reason not in ("", "no_text", "skipped")
            ],
        }
        lines += [f"{label}: {', '.join(items)}" for label, items in listed.items() if items]
        worst = min(self._counted, key=lambda step: step.score.rank, default=None)
        if self.final and worst and self.final.triage != worst.triage:
            lines.append(f"Final answer: {self.final.triage}, from {_scored(self.final)}")
        return "\n".join(map(printable, lines))

    def to_dict(self) -> dict[str, Any]:
        """JSON types only. Saved as JSON, alone or in a list, it can be read again by `load_traces`."""
        return {
            "version": saved.VERSION,
            "trace_id": self.trace_id,
            "total_steps": self.total_steps,
            "trusted_steps": self.trusted_steps,
            "review_steps": self.review_steps,
            "flagged_steps": self.flagged_steps,
            "rejected_steps": self.rejected_steps,
            "unscored_calls": self.unscored_calls,
            "total_duration_ms": self.total_duration_ms,
            "origin": self.origin.step_index if self.origin else None,
            "final": self.final.step_index if self.final else None,
            "conversation_id": self.conversation_id,
            "metadata": self.metadata,
            "steps": [_step_dict(step) for step in self.steps],
            "policy_decisions": [{**_plain(item), "blocked": item.blocked} for item in self.policy_decisions],
            "guard_decisions": [_plain(item) for item in self.guard_decisions],
            "spans": [saved.to_saved(span) for span in self.spans],
        }

    def to_json(self, indent: int | None = 2) -> str:
        return encodable(json.dumps(self.to_dict(), indent=indent, ensure_ascii=False))

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one self-contained page, which is also written to `path` if there is one."""
        from ..report import render_html

        page = render_html([self])
        if path is not None:
            replace_file(path, [page])
        return page

    def _repr_html_(self) -> str:
        from ..report import render_html

        # A frame keeps the report's styles and script apart from the notebook's.
        page = escape(render_html([self], framed=True))
        style = "width:100%;height:720px;border:0;resize:vertical"
        return f'<iframe title="Agent trace" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, AgentTrace):
            return NotImplemented
        return self.steps == other.steps and self.policy_decisions == other.policy_decisions

    def __repr__(self) -> str:
        counts = f"{len(self.spans)} spans, {self.total_steps} steps, {self.flagged_steps} flagged"
        return f"<AgentTrace {self.trace_id}: {counts}>"

    def _step(self, span: SpanRecord, index: int, indexes: dict[str, int]) -> AgentStep:
        said, score = exchange(span), score_of(span)
        sources = span.strings(attributes.TAINTED_BY)
        return AgentStep(
            node_name=self._tree.node_name(span),
            step_index=index,
            input_text=said.input_text,
            output_text=said.output_text,
            context=span.text(attributes.CONTEXT) or None,
            score=score,
            triage=score.triage,
            method=score.method,
            duration_ms=span.duration_ms,
            tainted_by=tuple(sorted({indexes[source] for source in sources if source in indexes})),
            span_id=span.span_id,
            role=role_of(span),
            rejected=span.flag(attributes.GUARD_REJECTED),
        )


def _delivered_an_answer(span: SpanRecord) -> bool:
    if span.text(attributes.GUARD_OUTCOME) in SUBSTITUTED:
        return True
    return is_model_call(span) and role_of(span) == "answer" and not span.flag(attributes.GUARD_REJECTED)


def _scored(step: AgentStep) -> str:
    return f"{step.node_name} ({step.method.upper()}={step.score.value:.3f})"


def _ruled(decision: PolicyDecision) -> str:
    return f"{decision.tool} ({decision.rule})" if decision.rule else decision.tool


def _step_dict(step: AgentStep) -> dict[str, Any]:
    values = _plain(step)
    del values["score"]["redacted_explanation"]
    values["score"]["triage"] = step.triage
    return values


def _plain(item: AgentStep | PolicyDecision | GuardDecision) -> dict[str, Any]:
    return asdict(item, dict_factory=lambda pairs: {k: list(v) if isinstance(v, tuple) else v for k, v in pairs})
