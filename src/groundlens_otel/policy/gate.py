"""The gate around each method that takes one call and returns its result."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt

from ..internals.checkpoints import running_loop
from ..internals.patching import Wrapper
from ..internals.supersteps import Positions
from ..internals.tools import Way
from ..tracing import live
from .approvals import ApprovalTicket, Ledger
from .arrivals import BodyCall, InputCall
from .clearances import Clearance, inherited, is_running
from .decisions import Decider
from .enforcement import blocked, enforce
from .errors import InvalidInputError
from .latch import current_attempt, free_loop
from .questions import LiveCall
from .registry import in_force
from .rulings import Ruling
from .waiting import Waits, afinish, finish

_LAST = (Way.RUN, Way.BODY)  # no gate follows these
_INPUT_KEYS = ("tool_input", "input")


class Crossing:
    """One call at one gate: `decide`, then inside the `with` block run the tool if `runs` is true, and set `result`."""

    def __init__(self, way: Way, tool: BaseTool, call: LiveCall, deciders: tuple[Decider, ...]) -> None:
        self._way, self._tool, self._deciders, self.call = way, tool, deciders, call
        self.ruling: Ruling | None = None
        self.runs = True
        self.keeps_result = True  # false where there is none that could stand in for the call, as with a stream
        self.result: Any = None
        self._approved: tuple[Ledger, ApprovalTicket, Positions] | None = None
        if call.attempt is not None:
            call.attempt.check()

    def decide(self, loop: asyncio.AbstractEventLoop | None, spend: bool = True) -> Waits[None]:
        self.call.event_loop = loop
        try:
            if (ruling := inherited(self.call, self._tool)) is None:
                ruling = Ruling(self.call, self._deciders)
                yield from ruling.weigh()
            if not ruling.is_settled:
                yield from ruling.settle()
        except InvalidInputError:
            return  # the tool is handed the same error, so its body is not reached
        self.ruling = ruling
        if spend and ruling.approval is not None:
            yield from ruling.spend()

    def __enter__(self) -> None:
        ruling, attempt = self.ruling, self.call.attempt
        if ruling is not None and (ruling.stops or ruling.is_denied):
            enforce(ruling, in_tool_span=self._way is Way.RUN)
            self.runs, self.result = False, self._reply(ruling)
            return
        approval = ruling and ruling.approval
        if attempt is not None:
            try:
                attempt.check()  # the run may have stopped while this call waited
            except GraphInterrupt:
                if approval and not approval[1].result:
                    approval[1].unspend()
                raise
        if ruling is None:
            return
        ruling.approval = None  # no later gate spends it again
        if ruling.admission is not None and attempt is not None:
            attempt.release_on_failure(ruling.admission)
        if approval and approval[1].result:
            self.runs, self.result, ruling.is_recorded = False, approval[0].replay(approval[1]), True
        elif approval:
            self._approved = (*approval, Positions())
        if self._way in _LAST:  # an override has no span yet, and may still change the call
            self._start(ruling)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if (ruling := self.ruling) is None:
            return
        if self._way not in _LAST and self.call is ruling.call:  # the override never called on
            self._start(ruling)
        if ruling.admission is not None and (error or getattr(self.result, "status", None) == "error"):
            ruling.admission.release()  # whoever retries it makes the same call
        if self.runs and self.call.edited and self.call is ruling.call:
            self.result = _with_notice(self.result, self.call)
        if self._approved is not None:
            ledger, ticket, positions = self._approved
            if isinstance(error, GraphInterrupt):  # the tool itself paused, and goes on as the same call
                ticket.unspend()
            elif error is None and self.keeps_result:
                ledger.keep_result(ticket, self.result, positions.taken)

    def clearance(self) -> Clearance:
        held = Clearance(self._tool, () if self.ruling is None else (self.ruling,))
        held.is_running = self.ruling is not None and self._way in _LAST
        if self._way is Way.RUN and isinstance(self.call, InputCall):
            held.parsed, held.is_starting = self.call.parsed, True
        return held

    def call_on(self, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """With a reviewer's edits in place of the input."""
        if not self.call.edited or not isinstance(self.call, InputCall):
            return method(*args, **kwargs)
        given = self.call.as_given()
        if args:
            return method(given, *args[1:], **kwargs)
        return method(**next(({**kwargs, key: given} for key in _INPUT_KEYS if key in kwargs), given))

    def _start(self, ruling: Ruling) -> None:
        if ruling.admission is not None:
            ruling.admission.start()
        if self.call.edited and self._way is Way.RUN:
            live.note_arguments(self.call.shown())
        enforce(ruling, in_tool_span=self._way is Way.RUN)

    def _reply(self, ruling: Ruling) -> Any:
        """In the form in which LangChain returns a handled error. A body has no such form."""
        assert ruling.decision is not None
        if self._way is Way.BODY:
            raise blocked(self.call.tool, ruling.decision)
        response = ruling.review if ruling.review is not None and ruling.review.kind == "respond" else None
        text = response.message if response else ruling.decision.message
        if self.call.call_id is None:
            return text
        return ToolMessage(
            text, tool_call_id=self.call.call_id, name=self.call.tool, status="success" if response else "error"
        )


def wrappers(way: Way) -> tuple[Wrapper, Wrapper]:
    """The gate for a sync method, and for an async one."""

    def gate(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (crossing := _arrive(way, tool, args, kwargs)) is None:
            return wrapped(*args, **kwargs)
        finish(crossing.decide(free_loop(crossing.call.attempt)))
        with crossing, crossing.clearance():
            if crossing.runs:
                crossing.result = crossing.call_on(wrapped, args, kwargs)
        return crossing.result

    async def async_gate(wrapped: Callable[..., Any], tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (crossing := _arrive(way, tool, args, kwargs)) is None:
            return await wrapped(*args, **kwargs)
        await afinish(crossing.decide(running_loop()))
        with crossing, crossing.clearance():
            if crossing.runs:
                crossing.result = await crossing.call_on(wrapped, args, kwargs)
        return crossing.result

    return gate, async_gate


def _arrive(way: Way, tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Crossing | None:
    """None if there is nothing to decide."""
    if (way is Way.BODY and is_running(tool)) or not (deciders := in_force()) or not isinstance(tool, BaseTool):
        return None
    config = args[1] if way is Way.INVOKE_OVERRIDE and len(args) > 1 else kwargs.get("config")
    config = config if isinstance(config, dict) else None
    call: LiveCall
    if way is Way.BODY:
        call = BodyCall(tool, (args, dict(kwargs)), current_attempt(config))
    else:
        given = args[0] if args else next((kwargs[key] for key in _INPUT_KEYS if key in kwargs), kwargs)
        call = InputCall(tool, given, kwargs.get("tool_call_id"), current_attempt(config), way is Way.RUN)
    call.config = config
    return Crossing(way, tool, call, deciders)


def _with_notice(result: Any, call: LiveCall) -> Any:
    """The model's own message still has the arguments that it chose, and it would report those."""
    if not isinstance(result, ToolMessage):
        return result
    shown = call.shown()
    changes = json.dumps({name: shown.get(name) for name in call.edited}, ensure_ascii=False)
    notice = f"A reviewer changed the arguments before this call ran: {changes}"
    if isinstance(result.content, str):
        return result.model_copy(update={"content": f"{result.content}\n\n{notice}"})
    return result.model_copy(update={"content": [*result.content, {"type": "text", "text": notice}]})
