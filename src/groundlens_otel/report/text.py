"""A trace as a tree, for a terminal."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from ..common.terminal import printable
from ..rebuild import AgentStep, AgentTrace
from ..telemetry import attributes
from . import waterfall
from .cards import Card
from .cost import Spend
from .crashes import error_text
from .overview import Overview
from .view import TraceView
from .wording import clipped, cost, counted, duration, guarding, moment, ruling

_SIGNS = {"trusted": "✓", "review": "⚠", "flagged": "✗", "blocked": "⊘"}
_DEEPEST_INDENT = 24
_LONGEST_QUOTE = 160


def render_text(traces: Iterable[AgentTrace]) -> Iterator[str]:
    """Lines, with their newlines. Control characters in a trace's text are escaped."""
    overview = Overview()
    for view in map(TraceView, traces):
        yield "\n" if overview.traces else ""
        yield from (f"{printable(line)}\n" for line in _trace(view))
        overview.add(view)
    if overview.traces > 1:
        yield from (f"{printable(line)}\n" for line in ("", *_totals(overview)))


def _trace(view: TraceView) -> Iterator[str]:
    trace = view.trace
    steps_in = Counter(call.name for call in view.calls if call.step)

    def named(call: Card) -> str:
        """A loop calls the model from one node again and again, so there the node alone does not say which call."""
        return f"{call.name} ({_numbered(call.step)})" if call.step and steps_in[call.name] > 1 else call.name

    facts = [f"Trace {trace.trace_id}", *view.services[:3], moment(view.start_ns), counted(len(trace.spans), "span")]
    yield "  ".join(filter(None, facts))
    yield from trace.summary().split("\n")
    if view.state == "flagged" and (origin := view.trouble):
        reached = ", ".join(dict.fromkeys(named(call) for call in origin.reached))
        yield f"Trouble began at {named(origin)}" + (f", and was passed on to {reached}" if reached else "")
    if view.failure:
        yield f"Failed at {view.failure.name}: {_quote(error_text(view.failure), 400)}"
    if view.spend.tokens:
        yield _spent(view.spend)
    if view.could_be_scored:
        yield "Some model calls have content but no score: add --score."
    yield ""
    last_children = {children[-1].key for span in trace.spans if (children := view.tree.children(span))}
    rails: list[str] = []  # what each ancestor below the top leaves in the margin
    for row in waterfall.rows(view):
        del rails[max(row.depth - 1, 0) :]
        margin, last = "".join(rails[:_DEEPEST_INDENT]), row.span.key in last_children
        if row.depth:
            rails.append("   " if last else "│  ")
        branch = "" if not row.depth else "└─ " if last else "├─ "
        notes = [f"({note})" for note in row.notes] + ([f"(depth {row.depth})"] if row.depth > _DEEPEST_INDENT else [])
        name = clipped(row.span.name, _LONGEST_QUOTE)
        yield margin + branch + "  ".join([name, duration(row.span.duration_ms), *_verdicts(row), *notes])
        if row.call:
            yield from (f"{''.join(rails[: _DEEPEST_INDENT + 1])}   {line}" for line in _details(row.call, named))


def _verdicts(row: waterfall.SpanRow) -> Iterator[str]:
    call = row.call
    if call and call.step:
        yield _numbered(call.step)
        yield f"{_SIGNS[call.step.triage]} {call.step.triage} {call.step.score.normalized:.2f}"
        if call.step.rejected:
            yield "rejected by the guard"
    elif row.state == "unscored":
        yield f"unscored: {reason}" if (reason := row.span.text(attributes.UNSCORED_REASON)) else "unscored"
    for decision in call.decisions if call else ():
        state, words = ruling(decision)
        yield f"{_SIGNS.get(state, '')} {words}{f' (rule {decision.rule})' if decision.rule else ''}".strip()
    if row.span.status == "error" and row.state != "blocked":
        yield f"failed {_quote(error_text(row.span))}".strip()


def _details(call: Card, named: Callable[[Card], str]) -> Iterator[str]:
    if call.step and call.state != "trusted":
        yield _quote(call.step.score.explanation, 400)
        for finding in call.findings:
            if finding.text:
                nearest = f'; nearest evidence: "{_quote(finding.evidence)}"' if finding.evidence else ""
                yield f'{finding.kind}: "{_quote(finding.text)}"{nearest}'
    yield from call.guard_notes
    if call.sources:
        yield f"given flagged text from {', '.join(map(named, call.sources))}"


def _totals(overview: Overview) -> Iterator[str]:
    counts = "  ".join(f"{sign} {overview.states[state]} {state}" for state, sign in _SIGNS.items())
    yield f"{counted(overview.traces, 'trace')}, {counted(overview.steps, 'step')}:  {counts}"
    if caught := guarding(overview.guard_outcomes):
        yield caught
    if overview.spend.tokens:
        yield _spent(overview.spend)
    for row in overview.nodes:
        if row.rate:
            yield f"  {row.node}: {row.counts['flagged']} of {row.counts.total()} flagged ({row.rate:.0%})"


def _numbered(step: AgentStep) -> str:
    return f"step {step.step_index + 1}"


def _spent(spend: Spend) -> str:
    return f"Tokens: {spend.read:,} in, {spend.written:,} out  Cost: {cost(spend)}"


def _quote(text: str, length: int = _LONGEST_QUOTE) -> str:
    return clipped(" ".join(text.split()), length)
