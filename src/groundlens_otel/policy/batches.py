"""Decides on all the calls that a model asked for together before any of them runs."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from langchain_core.tools import BaseTool

from ..internals.steps import running_loop
from ..internals.tool_node import Turn
from .calls import InputCall
from .errors import InvalidInputError, ToolExecutionBlockedError
from .gate import Pass, free_loop
from .latch import Attempt, current_attempt
from .registry import in_force
from .rulings import Ruling
from .waiting import off_loop

_Rulings = dict[tuple[str, str | None], tuple[BaseTool, Ruling]]  # by tool name and call id


class _Check:
    """Made by whichever call comes first. The others wait, and share its outcome."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._outcome: _Rulings | Exception | None = None

    def rulings(self, make: Callable[[], _Rulings]) -> _Rulings:
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = make()
                except Exception as error:
                    self._outcome = error
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


def around_turn(turn: Turn) -> AbstractContextManager[None]:
    attempt = current_attempt()
    return _pass_for(turn, attempt, free_loop(attempt))


async def around_async_turn(turn: Turn) -> AbstractContextManager[None]:
    attempt, loop = current_attempt(), running_loop()
    return await off_loop(lambda: _pass_for(turn, attempt, loop), any(judge.may_wait for judge in in_force()))


def _pass_for(
    turn: Turn, attempt: Attempt | None, loop: asyncio.AbstractEventLoop | None
) -> AbstractContextManager[None]:
    batch = turn.batch
    if attempt is not None:
        attempt.check()

    def rule_on(calls: Iterable[Any]) -> list[tuple[BaseTool, Ruling]]:
        ruled = []
        for tool, given, call_id in map(turn.plan, calls):
            if tool is not None:
                call = InputCall(tool, given, call_id, attempt, is_checked=True)
                call.event_loop = loop
                with suppress(InvalidInputError):  # left to the gate
                    ruled.append((tool, Ruling(call, in_force())))
        _halt_on_denials([ruling for _, ruling in ruled])
        return ruled

    if len(batch.calls) > 1:
        rulings = batch.shared.setdefault("check", _Check()).rulings(lambda: _settled(rule_on(batch.calls)))
    elif attempt is not None and batch.was_sent_calls and batch.input is attempt.task.input:
        # Prebuilt agents make a task of each call. Each task then asks for its own approval.
        node, state = attempt.task.name, attempt.state

        def rule_on_step() -> _Rulings:
            calls = [call for given in state.step.inputs_to(node) for call in batch.calls_in(given)]
            return _by_call(rule_on(calls)) if len(calls) > 1 else {}

        rulings = state.shared.setdefault(node, _Check()).rulings(rule_on_step)
    else:
        return nullcontext()
    found = rulings.pop((turn.call["name"], turn.call.get("id")), None)
    return nullcontext() if found is None else Pass(*found)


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


def _settled(ruled: list[tuple[BaseTool, Ruling]]) -> _Rulings:
    for _, ruling in ruled:
        with suppress(InvalidInputError):
            ruling.settle()
        if ruling.stops:
            ruling.enforce(in_tool_span=False)
    return _by_call(ruled)


def _by_call(ruled: list[tuple[BaseTool, Ruling]]) -> _Rulings:
    return {(tool.name, ruling.call.call_id): (tool, ruling) for tool, ruling in ruled}
