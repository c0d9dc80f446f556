"""Decides on all the calls that a model asked for together before any of them runs."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from langchain_core.tools import BaseTool

from ..internals.checkpoints import running_loop
from ..internals.tool_node import NodeCall
from .arrivals import InputCall
from .clearances import Clearance
from .enforcement import enforce
from .errors import InvalidInputError, ToolExecutionBlockedError
from .latch import Attempt, current_attempt, free_loop
from .registry import in_force
from .rulings import Ruling
from .waiting import Waits, afinish, finish

_Place = tuple[str | None, int]  # a call's task, if it has one of its own, and its position: call ids may repeat
_Calls = dict[_Place, Any]
_Rulings = dict[_Place, tuple[BaseTool, Ruling]]


def around_call(own: NodeCall) -> AbstractContextManager[None]:
    attempt = current_attempt()
    return finish(_clearance_for(own, attempt, free_loop(attempt)))


async def around_async_call(own: NodeCall) -> AbstractContextManager[None]:
    return await afinish(_clearance_for(own, current_attempt(), running_loop()))


def _clearance_for(
    own: NodeCall, attempt: Attempt | None, loop: asyncio.AbstractEventLoop | None
) -> Waits[AbstractContextManager[None]]:
    batch = own.batch
    if attempt is not None:
        attempt.check()
        attempt.proposals[own.call.get("id")] = (own.call["args"], own.edit_of(own.call))

    def rule_on(calls: _Calls, may_ask: bool) -> Waits[_Rulings]:
        """They enter the history in this order."""
        ruled: _Rulings = {}
        for (task_id, position), call in calls.items():
            tool, given, call_id = own.plan(call)
            if tool is None:
                continue
            if attempt is not None:
                attempt.proposals[call_id] = (call["args"], own.edit_of(call))
            ruling = Ruling(InputCall(tool, given, call_id, attempt, is_checked=True), in_force())
            ruling.call.event_loop, ruling.call.task_id = loop, task_id
            with suppress(InvalidInputError):  # left to the gate
                yield from ruling.weigh()
                yield from ruling.settle(may_ask=False)
                ruled[task_id, position] = (tool, ruling)
        _halt_on_denials([ruling for _, ruling in ruled.values()])
        for _, ruling in ruled.values() if may_ask else ():
            with suppress(InvalidInputError):
                yield from ruling.settle()
            if ruling.stops:
                enforce(ruling, in_tool_span=False)
        return ruled

    def rule_on_step(attempt: Attempt) -> Waits[_Rulings]:
        """Prebuilt agents make a task of each call. Each asks for its own approval, and alone knows the answer."""
        step = attempt.state.step
        tasks = [task for task in step.tasks_of(attempt.task.name) if task.id not in step.notes]
        calls: _Calls = {(task.id, n): call for task in tasks for n, call in enumerate(batch.calls_in(task.input))}
        return (yield from rule_on(calls if len(calls) > 1 else {}, may_ask=False))

    if len(batch.calls) > 1:
        task_id, work = None, rule_on({(None, n): call for n, call in enumerate(batch.calls)}, may_ask=True)
        rulings = yield from _once(batch.shared, "rulings", work)
    elif attempt is not None and batch.was_sent_calls and batch.input is attempt.task.input:
        task_id = attempt.task.id
        rulings = yield from _once(attempt.state.shared, attempt.task.name, rule_on_step(attempt))
    else:
        return nullcontext()
    found = rulings.pop((task_id, own.position), None)
    return nullcontext() if found is None else _cleared(*found)


@contextmanager
def _cleared(tool: BaseTool, ruling: Ruling) -> Iterator[None]:
    try:
        with Clearance(tool, [ruling]):
            yield
    finally:
        ruling.withdraw()  # middleware may have answered in the tool's place


def _once(shared: dict[str, Any], key: str, work: Waits[_Rulings]) -> Waits[_Rulings]:
    """Whichever call comes first does the work. The others wait, and share its outcome."""
    outcome: Future[_Rulings | None] = Future()
    outcome.set_running_or_notify_cancel()  # so that a waiter who is cancelled does not cancel it
    while (first := shared.setdefault(key, outcome)) is not outcome:
        rulings: _Rulings | None = yield first
        if rulings is not None:
            return rulings
    try:
        outcome.set_result(rulings := (yield from work))
    except Exception as error:
        outcome.set_exception(error)
        raise
    except BaseException:  # cancelled, so another call takes over
        del shared[key]
        outcome.set_result(None)
        raise
    return rulings


def _halt_on_denials(rulings: list[Ruling]) -> None:
    """Record each denial, and raise the first."""
    errors = []
    for ruling in rulings:
        if ruling.stops:
            try:
                enforce(ruling, in_tool_span=False)
            except ToolExecutionBlockedError as error:
                errors.append(error)
    if errors:
        raise errors[0]
