"""What the page's script knows of a trace without opening it: a row to list, filter and count, and words to search."""

from collections.abc import Iterator
from typing import Any

from ..rebuild import dialects
from ..rebuild.spans import as_text
from .cards import Card, value_text
from .errors import error_text
from .view import TraceView
from .wording import clipped, guarding

_LONGEST_LINE = 200
_LONGEST_QUOTE = 60


def row_of(view: TraceView) -> dict[str, Any]:
    """Whatever is empty is left out."""
    blocked = next((call for call in view.calls if call.state == "blocked"), None)
    row = {
        "id": view.anchor,
        "name": _line(view.name),
        "question": _line(view.question),
        "thread": view.trace.conversation_id,
        "metadata": view.metadata,
        "start": view.start_ns / 1e6,
        "ms": round(view.elapsed_ms, 3),
        "tokens": view.spend.tokens,
        "dollars": round(view.spend.dollars, 8),
        "unpriced": view.spend.unpriced,
        "tags": view.tags,
        "final": view.final and view.final.state,
        "error": view.failure and _line(f"{clipped(view.failure.name, _LONGEST_QUOTE)}: {error_text(view.failure)}"),
        "refusal": blocked and _line(blocked.decisions[-1].reason or blocked.name),
        "guard": guarding(view.trace.guard_outcomes),
        "nodes": list(dict.fromkeys(map(dialects.node_name, view.tree.with_role("node")))),
        "steps": [_step(call) for call in view.model_calls if call.state not in ("rejected", "failed")],
    }
    return {key: value for key, value in row.items() if value}


def own_texts(view: TraceView) -> Iterator[str]:
    """What was said and done in this run, as against the instructions and the history that its prompts repeat."""
    yield view.question
    for call in view.calls:
        if call.role == "model":
            yield call.said.output_text
            yield from (f"{k}={value_text(v)}" for tool in call.said.tool_calls for k, v in tool.arguments.items())
        else:
            yield from (call.request, call.result or "")
        if call.step and call.step.triage != "trusted":
            yield call.step.score.explanation
        yield from (f"{each.reason} ({each.rule})" for each in call.decisions if each.outcome != "allow")
    yield from (error_text(span) for span in view.trace.spans if span.status == "error")
    yield " · ".join(dict.fromkeys([*view.services, *(span.name for span in view.trace.spans)]))


def given_texts(view: TraceView) -> Iterator[str]:
    for call in view.model_calls:
        for message in call.said.prompt:
            yield message.text
            yield from (as_text(tool.arguments) for tool in message.tool_calls)


def _step(call: Card) -> dict[str, Any]:
    step: dict[str, Any] = {
        "id": call.anchor.partition("-")[2],
        "node": call.node,
        "model": dialects.model_name(call.span),
        "triage": call.state,
    }
    if call.step:
        step["score"] = round(call.step.score.normalized, 4)
        if call.state != "trusted":
            step["reason"] = _line(call.step.score.explanation)
            step["findings"] = [[each.kind, clipped(each.text or "", _LONGEST_QUOTE)] for each in call.findings]
    return step


def _line(text: str) -> str:
    return clipped(" ".join(text[: 4 * _LONGEST_LINE].split()), _LONGEST_LINE)
