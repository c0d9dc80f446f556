"""Gives a result to each tool call that a halt or an unanswered approval left open, which providers would refuse."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langgraph.types import Interrupt

from ..common.shield import Shield
from ..internals.checkpoints import Checkpoints
from .decisions import ApprovalRequest
from .errors import ToolExecutionBlockedError

_shield = Shield("Closing the calls that a halt left open")


def missing_results(checkpoints: Checkpoints, given: Any) -> dict[str, list[ToolMessage]]:
    """By channel, for a run with new input. A resume must meet the same decision, so a halt itself adds nothing."""
    with _shield:
        return _results(checkpoints, given, cause) if (cause := _cause(checkpoints)) else {}
    return {}


def _results(checkpoints: Checkpoints, given: Any, cause: str) -> dict[str, list[ToolMessage]]:
    found = {}
    for name, (messages, written) in checkpoints.lists().items():
        last = next((n for n in reversed(range(len(messages))) if not isinstance(messages[n], ToolMessage)), None)
        if last is None or not isinstance(asker := messages[last], AIMessage):
            continue
        coming = list(_messages(given.get(name) if isinstance(given, Mapping) else getattr(given, name, given)))
        if any(each.id and each.id in (asker.id, "__remove_all__") and not _asks(each) for each in coming):
            continue  # the application removes the calls itself
        answered = {each.tool_call_id for each in (*messages[last:], *coming) if isinstance(each, ToolMessage)}
        # LangGraph drops the results of the calls that ran beside the stopped one, but the model should know of them.
        ran = {each.tool_call_id: each for each in _messages(written) if isinstance(each, ToolMessage)}
        text = f"This call has no result, because the run was stopped. {cause}"
        found[name] = [
            ran.get(call["id"]) or ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")
            for call in asker.tool_calls
            if call["id"] is not None and call["id"] not in answered
        ]
    return {name: results for name, results in found.items() if results}


def _cause(checkpoints: Checkpoints) -> str:
    for failure in checkpoints.failures():
        if failure.startswith(f"{ToolExecutionBlockedError.__name__}("):
            with suppress(ValueError, SyntaxError):
                return str(ast.literal_eval(failure[failure.index("(") :]))
            return "Policy blocked a call."
    return "A call needed an approval, and none was given." if any(map(_is_approval, checkpoints.interrupts())) else ""


def _is_approval(interrupt: Interrupt) -> bool:
    return isinstance(interrupt.value, dict) and interrupt.value.keys() >= ApprovalRequest.__required_keys__


def _asks(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls)


def _messages(value: Any) -> Iterator[BaseMessage]:
    if isinstance(value, list):
        for item in value:
            yield from _messages(item)
    else:
        with suppress(Exception):  # not a message
            yield from convert_to_messages([value])
