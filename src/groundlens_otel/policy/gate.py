"""The gate around each method that takes one call and returns its result."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, closing
from types import TracebackType
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool

from ..internals.patching import Wrapper
from ..internals.supersteps import running_loop
from ..internals.tools import Way
from .clearances import Clearance, inherited, is_running
from .decisions import Decider
from .errors import InvalidInputError
from .latch import current_attempt
from .questions import BodyCall, InputCall, LiveCall
from .registry import in_force
from .rulings import Ruling
from .waiting import Waits, afinish, finish

_LAST = (Way.RUN, Way.BODY)  # no gate follows these


class Passage:
    """One call at one gate. Inside its `with` block, run the tool if `runs` is true, and set `result`."""

    def __init__(self, way: Way, tool: BaseTool, call: LiveCall, deciders: tuple[Decider, ...]) -> None:
        self._way, self._tool, self._deciders, self.call = way, tool, deciders, call
        self.ruling: Ruling | None = None
        self.runs = True
        self.keeps_result = True  # false where there is none that could stand in for the call, as with a stream
        self.result: Any = None
        self._spending: ExitStack | None = None
        if call.attempt is not None:
            call.attempt.check()

    def decide(self, loop: asyncio.AbstractEventLoop | None) -> Waits[None]:
        self.call.event_loop = loop
        try:
            if (ruling := inherited(self.call, self._tool)) is None:
                ruling = Ruling(self.call, self._deciders)
                yield from ruling.weigh()
            yield from ruling.settle()
        except InvalidInputError:
            return  # the tool is handed the same error, so its body is not reached
        self.ruling = ruling

    def __enter__(self) -> None:
        ruling = self.ruling
        if self.call.attempt is not None and not (ruling and ruling.stops):
            self.call.attempt.check()  # the run may have stopped while this call waited
        if ruling is None:
            return
        approval, ruling.approval = ruling.approval, None
        if approval is not None and not ruling.is_denied and not ruling.stops:
            ledger, ticket = approval
            if ticket.result:
                self.runs, self.result, ruling.is_recorded = False, ledger.replay(ticket), True
                return
            self._spending = ExitStack()
            self._spending.enter_context(ledger.spending(ticket, lambda: [self.result][not self.keeps_result]))
        # An override has no span yet, so an allowed call is recorded further in.
        if ruling.stops or ruling.is_denied or self._way in _LAST:
            ruling.enforce(in_tool_span=self._way is Way.RUN)
        if ruling.is_denied:
            self.runs, self.result = False, self._reply(ruling)

    def __exit__(self, kind: Any, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._spending is not None:
            self._spending.__exit__(kind, error, trace)
        if self.ruling is not None and self._way not in _LAST:
            self.ruling.enforce(in_tool_span=False)  # records it if the override never called on

    def clearance(self) -> Clearance:
        held = Clearance(self._tool, () if self.ruling is None else (self.ruling,))
        held.is_running = self.ruling is not None and self._way in _LAST
        if self._way is Way.RUN and isinstance(self.call, InputCall):
            held.parsed, held.is_starting = self.call.parsed, True
        return held

    def _reply(self, ruling: Ruling) -> Any:
        """In the form in which LangChain returns a handled error. A body has no such form."""
        error = ruling.error()
        if self._way is Way.BODY:
            raise error
        if self.call.call_id is None:
            return error.reason
        return ToolMessage(error.reason, tool_call_id=self.call.call_id, name=self.call.tool, status="error")


def wrappers(way: Way) -> tuple[Wrapper, Wrapper]:
    """The gate for a sync method, and for an async one."""

    def gate(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (passage := _arrive(way, tool, args, kwargs)) is None:
            return wrapped(*args, **kwargs)
        finish(passage.decide(passage.call.free_loop()))
        with passage, closing(passage.clearance()) as held, held:
            if passage.runs:
                passage.result = wrapped(*args, **kwargs)
        return passage.result

    async def async_gate(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (passage := _arrive(way, tool, args, kwargs)) is None:
            return await wrapped(*args, **kwargs)
        await afinish(passage.decide(running_loop()))
        with passage, closing(passage.clearance()) as held, held:
            if passage.runs:
                passage.result = await wrapped(*args, **kwargs)
        return passage.result

    return gate, async_gate


def _arrive(way: Way, tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Passage | None:
    """None if there is nothing to decide."""
    if (way is Way.BODY and is_running(tool)) or not (deciders := in_force()) or not isinstance(tool, BaseTool):
        return None
    config = args[1] if way is Way.INVOKE_OVERRIDE and len(args) > 1 else kwargs.get("config")
    attempt = current_attempt(config if isinstance(config, dict) else None)
    if way is Way.BODY:
        return Passage(way, tool, BodyCall(tool, (args, dict(kwargs)), attempt), deciders)
    given: Any = args[0] if args else kwargs.get("tool_input", kwargs.get("input", kwargs))
    return Passage(way, tool, InputCall(tool, given, kwargs.get("tool_call_id"), attempt, way is Way.RUN), deciders)
