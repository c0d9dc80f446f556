"""Decides on all the calls that a model asked for together before any of them runs."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import Any

from langchain_core.tools import BaseTool

from ..internals.supersteps import running_loop
from ..internals.tool_node import NodeCall
from .clearances import Clearance
from .errors import InvalidInputError, ToolExecutionBlockedError
from .latch import Attempt, current_attempt, free_loop
from .questions import InputCall
from .registry import in_force
from .rulings import Ruling
from .waiting import Waits, afinish, finish

_Rulings = dict[tuple[str, str | None], tuple[BaseTool, Ruling]]  # by tool name and call id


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

    def rule_on(calls: Sequence[Any], with_approvals: bool) -> Waits[_Rulings]:
        ruled = []
        for tool, given, call_id in map(own.plan, calls):
            if tool is not None:
                ruling = Ruling(InputCall(tool, given, call_id, attempt, is_checked=True), in_force())
                ruling.call.event_loop = loop
                with suppress(InvalidInputError):  # left to the gate
                    yield from ruling.weigh()
                    ruled.append((tool, ruling))
        _halt_on_denials([ruling for _, ruling in ruled])
        for _, ruling in ruled if with_approvals else ():
            with suppress(InvalidInputError):
                yield from ruling.settle()
            if ruling.stops:
                ruling.enforce(in_tool_span=False)
        return {(tool.name, ruling.call.call_id): (tool, ruling) for tool, ruling in ruled}

    def rule_on_step(attempt: Attempt) -> Waits[_Rulings]:
        """Prebuilt agents make a task of each call. Each task then asks for its own approval."""
        calls = [call for given in attempt.state.step.inputs_to(attempt.task.name) for call in batch.calls_in(given)]
        return (yield from rule_on(calls if len(calls) > 1 else (), with_approvals=False))

    if len(batch.calls) > 1:
        rulings = yield from _once(batch.shared, "rulings", rule_on(batch.calls, with_approvals=True))
    elif attempt is not None and batch.was_sent_calls and batch.input is attempt.task.input:
        rulings = yield from _once(attempt.state.shared, attempt.task.name, rule_on_step(attempt))
    else:
        return nullcontext()
    found = rulings.pop((own.call["name"], own.call.get("id")), None)
    return nullcontext() if found is None else _cleared(*found)


@contextmanager
def _cleared(tool: BaseTool, ruling: Ruling) -> Iterator[None]:
    with closing(Clearance(tool, [ruling])) as held, held:
        yield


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
                ruling.enforce(in_tool_span=False)
            except ToolExecutionBlockedError as error:
                errors.append(error)
    if errors:
        raise errors[0]
