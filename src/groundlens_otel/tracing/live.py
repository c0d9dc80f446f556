"""What a policy may ask about the run in progress. All of it is safe to call with no instrumentor."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from opentelemetry.trace import Span

from ..common.threads import start_call
from ..grounding import types
from ..grounding.types import Scorer
from .calls import ToolCall
from .operation import Operation, current, shield
from .past import Gap, Item, Reply, flatten

_WORST_FIRST = ("flagged", "unscored", "review", "trusted", "none")


class Grounding(NamedTuple):
    triage: str
    step_triage: str
    unsupported_args: tuple[str, ...] | None  # None if it could not be found out
    untrusted_args: tuple[str, ...] | None


def tool_span() -> Span | None:
    """The span of the tool call in progress here."""
    operation = current()
    return operation.span if isinstance(operation, ToolCall) else None


@contextmanager
def unrun_tool_span(name: str, call_id: str | None) -> Iterator[Span | None]:
    """A span for a call that is decided but never reaches the tool."""
    call = None
    if (parent := current()) is not None:
        with shield:
            call = ToolCall(parent.recorder, parent, {}, name, call_id)
            call.tracked = False  # it has no result to serve as evidence
    if call is None:
        yield None
    else:
        with call:
            yield call.span


def grounding(
    call: types.ToolCall,
    timeout: float,
    is_untrusted: Callable[[str], bool] | None = None,
    edited: Collection[str] = (),
) -> Future[Grounding]:
    """Judge the model calls that led to this tool call, and its arguments. The result comes within `timeout` seconds.

    `is_untrusted` says of a tool's name whether an outsider can write its results. A person typed the `edited`
    arguments.
    """
    return start_call(lambda: _grounding(call, timeout))


def _grounding(call: types.ToolCall, timeout: float) -> Grounding:
    operation = current()
    if operation is None or operation.recorder.scoring is None or not operation.gated:
        return Grounding("unscored", "unscored", None, None)
    scorer, items = operation.recorder.scoring.scorer, _past(operation)
    turn = _this_turn(items)
    deadline = time.monotonic() + timeout

    def attempt(function: Any, *args: Any) -> Any:
        try:
            left = deadline - time.monotonic()
            return start_call(lambda: function(*args)).result(left) if left > 0 else None
        except Exception:
            return None

    verdicts = ["none"]
    for item in reversed(turn):
        if isinstance(item, Gap) and not item.known:
            verdicts.append(item.triage or "unscored")
        elif isinstance(item, Reply) and (item.text.strip() or item.tool_calls):
            verdicts.append(item.score.triage if item.score else attempt(_triage, scorer, item) or "unscored")
    unsupported = attempt(_unsupported, scorer, items, call)
    return Grounding(min(verdicts, key=_WORST_FIRST.index), verdicts[:2][-1], unsupported, None)


def restore_grounding(triage: str) -> None:
    """Say what the triage was at the pause that this run resumes."""
    if (operation := current()) is not None and triage in _WORST_FIRST:
        for item in flatten(operation.past):
            if isinstance(item, Gap) and item.is_pause and not item.known:
                item.triage = min(triage, item.triage or triage, key=_WORST_FIRST.index)


def _past(operation: Operation) -> list[Item]:
    if operation.parent is not None or not isinstance(operation, ToolCall):
        return flatten(operation.past)
    recorder = operation.recorder
    if past := recorder.lone_replies.get(operation.call_id):
        return flatten(past)
    # Some model asked for this call, or it may come from a node's own thread: its past is out of sight.
    return [Gap(known=False, is_pause=False)] if operation.call_id or recorder.open_runs else []


def _this_turn(items: Sequence[Item]) -> Sequence[Item]:
    """A user turn begins with a run, or with a pause after which the model is given the user's next message."""
    start, pause = 0, None
    for index, item in enumerate(items):
        if isinstance(item, Gap) and item.is_pause:
            pause = index
        elif isinstance(item, Reply) and pause is not None:
            roles = [message.role for message in item.prompt if message.role != "system"]
            if roles[-1:] == ["user"] and "assistant" in roles:
                start = pause + 1
            pause = None
    return items[start:]


def _triage(scorer: Scorer, reply: Reply) -> str:
    try:
        return reply.scored(scorer, reply.answer(flatten(reply.past))).triage
    except types.UnscorableError as error:
        return "none" if error.reason == "no_text" else "unscored"


def _unsupported(scorer: Scorer, items: Sequence[Item], call: types.ToolCall) -> tuple[str, ...] | None:
    """Checked as the tool gets them, since a node may have built or changed them after the model spoke."""
    reply = next((item for item in reversed(items) if isinstance(item, Reply)), None)
    if reply is None:
        return None if any(isinstance(item, Gap) and not item.known for item in items) else ()
    score = scorer.score(replace(reply.answer(items), response="", tool_calls=(call,)))
    return tuple(dict.fromkeys(finding.argument for finding in score.findings if finding.argument))
