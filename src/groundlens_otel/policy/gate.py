"""The gate around every way into a tool. A call may meet it several times on its way in, and is decided once."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool

from ..internals.patching import Wrapper
from ..internals.supersteps import running_loop
from ..internals.tools import Way
from .decisions import Decider
from .errors import InvalidInputError
from .latch import Attempt, current_attempt
from .questions import BodyCall, InputCall, LiveCall
from .registry import in_force
from .rulings import Ruling
from .waiting import Waits, afinish, finish


class Clearance:
    """Tells the gates further in that a call has been decided, as when an overridden `invoke` calls `run`.

    One of them may take the ruling over, if the arguments are still the same. Any other call is decided afresh.
    """

    def __init__(self, tool: BaseTool, ruling: Ruling | None) -> None:
        self.tool, self.ruling = tool, ruling
        self.is_running = False  # past the last gate: what follows is the tool's own work
        self.is_starting = False  # LangChain is telling the callbacks, and has not reached the body
        self.parsed: Any = None
        self._untaken = [ruling]

    def take(self, call: LiveCall, tool: BaseTool) -> Ruling | None:
        ruling = self.ruling
        if ruling is None or tool is not self.tool or self.is_running or not self._untaken:
            return None
        earlier = ruling.call
        if ruling.rests_on_arguments and not call.matches(earlier.fingerprint(), earlier.generated()):
            return None
        try:
            self._untaken.pop()  # atomic, in case an override calls on from two threads
        except IndexError:
            return None
        call.agent_id, call.grounded, call.call_id = earlier.agent_id, earlier.grounded, call.call_id or earlier.call_id
        ruling.call = call
        return ruling

    def __enter__(self) -> None:
        self._token = _held.set(self)

    def __exit__(self, *details: Any) -> None:
        _held.reset(self._token)
        self.is_running, self.ruling = False, None  # a task that outlives the call inherits nothing


_held: ContextVar[Clearance | None] = ContextVar("groundlens_clearance", default=None)


class _Passage:
    """One call at one gate."""

    def __init__(self, way: Way, tool: BaseTool, call: LiveCall, deciders: tuple[Decider, ...]) -> None:
        self._way, self._tool, self._deciders, self.call = way, tool, deciders, call
        self._ruling: Ruling | None = None
        self._spending: AbstractContextManager[None] | None = None
        self.runs = True
        self.result: Any = None

    def decide(self, loop: asyncio.AbstractEventLoop | None) -> Waits[None]:
        self.call.event_loop = loop
        try:
            if (ruling := _inherited(self.call, self._tool)) is None:
                ruling = Ruling(self.call, self._deciders)
                yield from ruling.weigh()
            yield from ruling.settle()
        except InvalidInputError:
            return  # the tool is handed the same error, so its body is not reached
        self._ruling = ruling

    def __enter__(self) -> None:
        if self.call.attempt is not None and not (self._ruling and self._ruling.stops):
            self.call.attempt.check()  # the run may have stopped while this call waited
        if self._ruling is not None:
            self._carry_out(self._ruling)
        self._clearance = held = Clearance(self._tool, self._ruling)
        held.is_running = self._ruling is not None and self._way in (Way.RUN, Way.BODY)
        if self._way is Way.RUN and isinstance(self.call, InputCall):
            held.parsed, held.is_starting = self.call.parsed, True
        held.__enter__()

    def __exit__(self, *details: Any) -> None:
        self._clearance.__exit__()
        if self._spending is not None:
            self._spending.__exit__(*details)
        if self._ruling is not None and self._way not in (Way.RUN, Way.BODY):
            self._ruling.enforce(in_tool_span=False)  # records it if the override never called on

    def _carry_out(self, ruling: Ruling) -> None:
        approval, ruling.approval = ruling.approval, None
        if approval is not None and not ruling.is_denied and not ruling.stops:
            ledger, ticket = approval
            if ticket.result:
                self.runs, self.result = False, ledger.replay(ticket)
                ruling.is_recorded = True
                return
            self._spending = ledger.spending(ticket, lambda: self.result)
            self._spending.__enter__()
        # An override has no span yet, so an allowed call is recorded further in.
        if ruling.stops or ruling.is_denied or self._way in (Way.RUN, Way.BODY):
            ruling.enforce(in_tool_span=self._way is Way.RUN)
        if ruling.is_denied:
            self.runs, self.result = False, self._reply(ruling)

    def _reply(self, ruling: Ruling) -> Any:
        """In the form in which LangChain returns a handled error. A body has no such form."""
        error = ruling.error()
        if self._way is Way.BODY:
            raise error
        if self.call.call_id is None:
            return error.reason
        return ToolMessage(error.reason, tool_call_id=self.call.call_id, name=self.call.tool, status="error")


def _inherited(call: LiveCall, tool: BaseTool) -> Ruling | None:
    with suppress(Exception):  # arguments that cannot be compared are decided anew
        return None if (held := _held.get()) is None else held.take(call, tool)
    return None


def wrappers(way: Way) -> tuple[Wrapper, Wrapper]:
    """The gate for a sync method, and for an async one."""

    def gate(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (passage := _arrive(way, tool, args, kwargs)) is None:
            return wrapped(*args, **kwargs)
        finish(passage.decide(free_loop(passage.call.attempt)))
        with passage:
            if passage.runs:
                passage.result = wrapped(*args, **kwargs)
        return passage.result

    async def async_gate(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (passage := _arrive(way, tool, args, kwargs)) is None:
            return await wrapped(*args, **kwargs)
        await afinish(passage.decide(running_loop()))
        with passage:
            if passage.runs:
                passage.result = await wrapped(*args, **kwargs)
        return passage.result

    return gate, async_gate


def hand_over_parsed(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Give the tool the values that were decided on, where it would parse its input."""
    held = _held.get()
    if held is None or held.tool is not tool or not held.is_starting:
        return wrapped(*args, **kwargs)
    parsed, held.parsed, held.is_starting = held.parsed, None, False
    if isinstance(parsed, Exception):
        raise parsed
    return wrapped(*args, **kwargs) if parsed is None else (parsed[0], dict(parsed[1]))


def deciders_of_starting(tool: str) -> tuple[Decider, ...]:
    """Those that have just decided on the call of which LangChain is now telling its callbacks."""
    held = _held.get()
    is_starting = held is not None and held.is_starting and held.tool.name == tool
    return tuple(held.ruling.deciders) if held and held.ruling and is_starting else ()


def free_loop(attempt: Attempt | None) -> asyncio.AbstractEventLoop | None:
    """The loop of the async run that this thread works for, unless waiting here would block it."""
    loop = None if attempt is None else attempt.state.step.event_loop
    return None if loop is None or loop is running_loop() else loop


def _arrive(way: Way, tool: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> _Passage | None:
    """None if there is nothing to decide."""
    if way is Way.BODY and (held := _held.get()) is not None and held.tool is tool and held.is_running:
        return None
    if not (deciders := in_force()) or not isinstance(tool, BaseTool):
        return None
    config = args[1] if way is Way.INVOKE_OVERRIDE and len(args) > 1 else kwargs.get("config")
    attempt = current_attempt(config if isinstance(config, dict) else None)
    if attempt is not None:
        attempt.check()
    if way is Way.BODY:
        return _Passage(way, tool, BodyCall(tool, (args, dict(kwargs)), attempt), deciders)
    given: Any = args[0] if args else kwargs.get("tool_input", kwargs.get("input", kwargs))
    call_id = kwargs.get("tool_call_id")
    if way is Way.INVOKE_OVERRIDE and isinstance(given, dict) and given.get("type") == "tool_call":
        given, call_id = given.get("args"), given.get("id")
    return _Passage(way, tool, InputCall(tool, given, call_id, attempt, is_checked=way is Way.RUN), deciders)
