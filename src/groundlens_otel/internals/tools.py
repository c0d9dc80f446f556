"""Every way into a LangChain tool, and the private step in which a tool parses its input."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from enum import Enum
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, base

from .patching import Layer, Undo, Wrapper, require, wrap, wrap_in_subclasses

Parsed = tuple[tuple[Any, ...], dict[str, Any]]

_TOOL = "langchain_core.tools.base:BaseTool"
_PARSE = "_to_args_and_kwargs"


class Way(Enum):
    """A way into a tool, outermost first. The value names the sync and the async method."""

    INVOKE_OVERRIDE = ("invoke", "ainvoke")
    RUN_OVERRIDE = ("run", "arun")
    RUN = ("BaseTool.run", "BaseTool.arun")
    BODY = ("_run", "_arun")


def parse(tool: BaseTool, given: Any, call_id: str | None) -> Parsed:
    """The positional and keyword arguments that the tool's body would get."""
    parsed: Parsed = getattr(tool, _PARSE)(dict(given) if isinstance(given, dict) else given, call_id)
    return parsed


def entry_to_body(tool: BaseTool) -> Callable[..., Any]:
    """The method to which LangChain passes the parsed arguments."""
    return tool._run


def body_of(tool: BaseTool) -> Callable[..., Any]:
    """The function whose parameters are the tool's arguments."""
    function = (tool.func or tool.coroutine) if isinstance(tool, StructuredTool) else None
    return function or entry_to_body(tool)


def is_injected(annotation: Any) -> bool:
    return base._is_injected_arg_type(annotation)


def injected_by_signature(tool: BaseTool) -> frozenset[str]:
    """Injected parameters that the tool's schema does not list. Older versions have none."""
    return getattr(tool, "_injected_args_keys", frozenset())


def wrap_run(wrapper: Wrapper, async_wrapper: Wrapper) -> Undo:
    """Wrap the public methods that nearly every call goes through."""
    with ExitStack() as undo:
        for name, each in (("run", wrapper), ("arun", async_wrapper)):
            undo.callback(wrap(f"{_TOOL}.{name}", each, Layer.POLICY))
        return undo.pop_all().close


def wrap_subclasses(wrappers: Mapping[Way, tuple[Wrapper, Wrapper]], parsing: Wrapper) -> Undo:
    """Wrap the methods that subclasses define, in every subclass that exists or comes to exist."""
    require(f"{base.__name__}:", "_is_injected_arg_type")
    require(_TOOL, "_run")
    members = {name: each for way, pair in wrappers.items() for name, each in zip(way.value, pair, strict=True)}
    members[_PARSE] = parsing
    around_ainvoke = members["ainvoke"]

    def ainvoke(wrapped: Callable[..., Any], tool: Any, args: Any, kwargs: Any) -> Any:
        """That of LangChain's own subclasses only chooses between `invoke` and `arun`."""
        is_stock = getattr(getattr(wrapped, "__func__", None), "__globals__", {}).get("__package__") == base.__package__
        return wrapped(*args, **kwargs) if is_stock else around_ainvoke(wrapped, tool, args, kwargs)

    members["ainvoke"] = ainvoke
    with ExitStack() as undo:
        undo.callback(wrap(f"{_TOOL}.{_PARSE}", parsing, Layer.POLICY))
        undo.callback(wrap_in_subclasses(BaseTool, members, Layer.POLICY))
        return undo.pop_all().close
