"""Lets policy see all the calls of a ToolNode before the first of them runs."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

from langchain_core.tools import BaseTool

from .patching import Layer, Undo, wrap_all

# Not `_func`: a ToolNode binds that when it is built, which may be before the patch.
_NODE = "langgraph.prebuilt.tool_node:ToolNode"
_EDITS = "hitl_edited_tool_calls"  # a key of the state, in the versions of LangChain that have it


class PlannedCall(NamedTuple):
    tool: BaseTool | None  # None if the node has no tool of that name
    given: dict[str, Any]
    call_id: str | None


class NodeBatch:
    """What one invocation of a ToolNode is about to do."""

    def __init__(self, node: Any, node_input: Any, parse: Callable[[Any], Any]) -> None:
        self.node, self.input = node, node_input
        self._parse = parse
        self.calls, self.form = parse(node_input)
        self.shared: dict[str, Any] = {}  # for the caller's use, across the batch's threads

    @property
    def was_sent_calls(self) -> bool:
        """Whether the input was the calls themselves, as prebuilt agents send them, and not a conversation."""
        return bool(self.form == "tool_calls")

    def calls_in(self, other_input: Any) -> list[Any]:
        """The calls that were sent to another task of the same node."""
        with suppress(Exception):  # that task fails by itself
            calls, form = self._parse(other_input)
            return list(calls) if form == "tool_calls" else []
        return []


class NodeCall:
    """One call of a batch, at the moment when the node would run it."""

    def __init__(self, batch: NodeBatch, position: int, runtime: Any) -> None:
        self.batch, self.position, self.call = batch, position, batch.calls[position]
        self._runtime = runtime

    def edit_of(self, call: Any) -> dict[str, Any] | None:
        """The arguments that a reviewer has given LangChain's middleware for a call, which it swaps in later."""
        state = getattr(self._runtime, "state", None)
        edit = (state.get(_EDITS) or {}).get(call.get("id")) if isinstance(state, dict) else None
        return edit["args"] if edit and edit["name"] == call["name"] else None

    def plan(self, call: Any) -> PlannedCall:
        """Any call of the node with the injected arguments, without which the tool's schema would refuse it."""
        node = self.batch.node
        if (edit := self.edit_of(call)) is not None:
            call = {**call, "args": edit}
        if hasattr(node, "_inject_tool_args"):  # older versions inject while parsing
            with suppress(Exception):  # the node reports this when it comes to the call
                call = node._inject_tool_args(call, self._runtime)
        return PlannedCall(node.tools_by_name.get(call["name"]), call["args"], call.get("id"))


class _Member(dict[str, Any]):
    """A call that remembers its batch on the way to a worker thread."""

    def __init__(self, batch: NodeBatch, position: int) -> None:
        super().__init__(batch.calls[position])
        self.batch, self.position = batch, position


def around_calls(
    wanted: Callable[[], object],
    around: Callable[[NodeCall], AbstractContextManager[Any]],
    async_around: Callable[[NodeCall], Awaitable[AbstractContextManager[Any]]],
) -> Undo:
    """While `wanted()` is true, run each call inside `around`, out of reach of the node's error handling."""

    def parse_input(wrapped: Callable[..., Any], node: Any, args: Any, kwargs: Any) -> Any:
        if not args or not wanted():
            return wrapped(*args, **kwargs)
        batch = NodeBatch(node, args[0], lambda given: wrapped(given, *args[1:], **kwargs))
        return [_Member(batch, position) for position in range(len(batch.calls))], batch.form

    def run_one(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
        if len(args) < 3 or not isinstance(member := args[0], _Member):
            return wrapped(*args, **kwargs)
        with around(NodeCall(member.batch, member.position, args[2])):
            return wrapped(dict(member), *args[1:], **kwargs)

    async def arun_one(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
        if len(args) < 3 or not isinstance(member := args[0], _Member):
            return await wrapped(*args, **kwargs)
        with await async_around(NodeCall(member.batch, member.position, args[2])):
            return await wrapped(dict(member), *args[1:], **kwargs)

    targets = {f"{_NODE}._parse_input": parse_input, f"{_NODE}._run_one": run_one, f"{_NODE}._arun_one": arun_one}
    return wrap_all(targets, Layer.POLICY)
