"""What a policy may ask about the run in progress. All of it is safe to call with no instrumentor."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from opentelemetry.trace import Span

from ..grounding.types import ToolCall
from ..history import standing
from ..history.past import Gap, Past, size
from ..history.replies import Reply
from ..history.standing import Grounding as Grounding
from .calls import ToolRun
from .operation import Operation, current, shield


def tool_span() -> Span | None:
    """The span of the tool call in progress here."""
    operation = current()
    return operation.span if isinstance(operation, ToolRun) else None


@contextmanager
def unrun_tool_span(name: str, call_id: str | None) -> Iterator[Span | None]:
    """A span for a call that is decided but never reaches the tool."""
    call = None
    if (parent := current()) is not None:
        with shield:
            call = ToolRun(parent.recorder, parent, {}, name, call_id)
            call.ran = False
    if call is None:
        yield None
    else:
        with call:
            yield call.span


def note_arguments(arguments: Mapping[str, Any]) -> None:
    """Say that the tool call in progress here runs with other arguments than it was given."""
    with shield:
        if isinstance(operation := current(), ToolRun):
            operation.note_arguments(arguments)


def grounding(
    call: ToolCall, timeout: float, is_untrusted: Callable[[str], bool] | None = None, edited: Collection[str] = ()
) -> Future[Grounding]:
    """As `standing.assess`, for a tool call that is about to run here. The result comes within `timeout` seconds."""
    result: Future[Grounding] = Future()
    result.set_running_or_notify_cancel()
    operation = current()
    if operation is None or operation.recorder.scoring is None or not operation.gated:
        result.set_result(Grounding())
        return result
    past = _past(operation)
    characters = max([size(past), *(entry.prompt_characters for entry in past if isinstance(entry, Reply))])
    call = operation.recorder.roles.marked(call, runnable=(call.name,))
    work = partial(standing.assess, call, past, is_untrusted=is_untrusted, edited=edited)
    asked = operation.recorder.scoring.ask(work, characters, timeout)
    asked.add_done_callback(lambda _: result.set_result(Grounding() if asked.exception() else asked.result()))
    return result


def restore_grounding(triage: str, step_triage: str | None = None) -> None:
    """Say what the verdicts were at the pause that this run resumes."""
    if (operation := current()) is not None:
        standing.restore(operation.past, triage, step_triage)


def _past(operation: Operation) -> Past:
    if operation.parent is not None or not isinstance(operation, ToolRun):
        return operation.past
    recorder = operation.recorder
    if past := recorder.lone_replies.get(operation.call_id):
        return past
    # Some model asked for this call, or it may come from a node's own thread: its past is out of sight.
    return (Gap((), known=False, is_pause=False),) if operation.call_id or recorder.open_runs else ()
