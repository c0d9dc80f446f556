"""What the page's script knows of a trace without opening it: a row to list, filter and count, and words to search."""

from collections.abc import Iterator
from typing import Any

from ..rebuild import dialects
from ..rebuild.spans import as_text
from .cards import Card, value_text
from .crashes import error_text
from .packs import Packer
from .view import TraceView
from .wording import clipped, guarding

_LONGEST_LINE = 160
_LONGEST_QUOTE = 60


class Rows:
    """The rows, in the order of fields that `rows.js` reads.

    A browser must parse them all before it shows anything. So they are arrays, and a value that many rows have is its
    number among the `shared` ones.
    """

    def __init__(self) -> None:
        self._rows, self._shared = Packer(), Packer()
        self._numbers: dict[str, int] = {}

    def add(self, view: TraceView, shard: int) -> None:
        blocked = next((call for call in view.calls if call.state == "blocked"), None)
        alike = {
            "name": _line(view.name),
            "nodes": list(dict.fromkeys(map(dialects.node_name, view.tree.with_role("node")))),
            "tags": view.tags,
            "final": view.final.state if view.final else "",
            "error": _line(f"{_quote(view.failure.name)}: {error_text(view.failure)}") if view.failure else "",
            "refusal": _line(blocked.decisions[-1].reason or blocked.name) if blocked else "",
            "guard": guarding(view.trace.guard_outcomes),
        }
        shared = map(self._number_of, (view.trace.conversation_id or "", view.metadata, alike))
        figures = view.start_ns / 1e6, round(view.elapsed_ms, 3), view.spend.tokens, round(view.spend.dollars, 7)
        steps = [self._step(call) for call in view.model_calls if call.state not in ("rejected", "failed")]
        self._rows.add([view.anchor, shard, _line(view.question), *shared, *figures, view.spend.unpriced, steps])

    def finish(self) -> dict[str, str]:
        return {"rows": self._rows.finish(), "shared": self._shared.finish()}

    def _step(self, call: Card) -> list[Any]:
        alike = self._number_of([call.node, dialects.model_name(call.span), call.state])
        step: list[Any] = [call.anchor.partition("-")[2], alike]
        if call.step:
            step.append(round(call.step.score.normalized, 3))
            if call.state != "trusted":
                findings = [[each.kind, _quote(each.text or "")] for each in call.findings]
                step += [_line(call.step.score.explanation), findings]
        return step

    def _number_of(self, value: object) -> int:
        if (key := repr(value)) not in self._numbers:
            self._numbers[key] = len(self._numbers)
            self._shared.add(value)
        return self._numbers[key]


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


def _quote(text: str) -> str:
    return clipped(text, _LONGEST_QUOTE)


def _line(text: str) -> str:
    return clipped(" ".join(text[: 4 * _LONGEST_LINE].split()), _LONGEST_LINE)
