"""Every way into a LangChain tool, and the private step in which a tool parses its input."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from copy import deepcopy
from enum import Enum
from typing import Any

import wrapt
from langchain_core.tools import BaseTool, StructuredTool, base

from .patching import Layer, Undo, Wrapper, _Patch, require, wrap, wrap_in_subclasses

Parsed = tuple[tuple[Any, ...], dict[str, Any]]

_TOOL = "langchain_core.tools.base:BaseTool"
_PARSE = "_to_args_and_kwargs"
_fetch = object.__getattribute__


class Way(Enum):
    """A way into a tool, outermost first. The value names the sync and the async method."""

    INVOKE_OVERRIDE = ("invoke", "ainvoke")
    RUN_OVERRIDE = ("run", "arun")
    RUN = ("BaseTool.run", "BaseTool.arun")
    BODY = ("_run", "_arun")


class _LateMethod(wrapt.CallableObjectProxy):  # type: ignore[type-arg]
    """Passes for a method, and calls it through a wrapper. wrapt keeps to itself the names that start with `_self_`."""

    def __init__(self, method: Callable[..., Any], tool: BaseTool, name: str, wrapper: Wrapper) -> None:
        super().__init__(method)
        self._self_place, self._self_wrapper = (tool, name), wrapper

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._self_wrapper(self.__wrapped__, self._self_place[0], args, kwargs)

    def __reduce_ex__(self, protocol: object) -> Any:
        return getattr, self._self_place

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return getattr(deepcopy(self._self_place[0], memo), self._self_place[1])


def parse(tool: BaseTool, given: Any, call_id: str | None) -> Parsed:
    """The positional and keyword arguments that the tool's body would get."""
    parsed: Parsed = getattr(tool, _PARSE)(dict(given) if isinstance(given, dict) else given, call_id)
    return parsed


def entry_to_body(tool: BaseTool) -> Callable[..., Any]:
    """The method to which LangChain passes the parsed arguments."""
    body: Callable[..., Any] = _fetch(tool, "_run")
    return body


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


def wrap_subclasses(wrappers: Mapping[str, Wrapper], parsing: Wrapper) -> Undo:
    """Wrap the methods of these names that a tool does not have from BaseTool, whenever and however it got them."""
    require(f"{base.__name__}:", "_is_injected_arg_type")
    require(_TOOL, "_run")
    members = {**wrappers, _PARSE: parsing, "__call__": wrappers["run"]}

    def ainvoke(wrapped: Callable[..., Any], tool: Any, args: Any, kwargs: Any) -> Any:
        """That of LangChain's own subclasses only chooses between `invoke` and `arun`."""
        is_stock = getattr(getattr(wrapped, "__func__", None), "__globals__", {}).get("__package__") == base.__package__
        return wrapped(*args, **kwargs) if is_stock else wrappers["ainvoke"](wrapped, tool, args, kwargs)

    def look_up(tool: BaseTool, name: str) -> Any:
        """Nothing tells us when a method is set on an existing class or on one tool, so look as it is fetched."""
        found = _fetch(tool, name)
        if name not in wrappers or not callable(found):
            return found
        function = getattr(found, "__func__", None) if getattr(found, "__self__", None) is tool else None
        is_covered = function is not None and (type(function) is _Patch or function == getattr(BaseTool, name, None))
        return found if is_covered else _LateMethod(found, tool, name, wrappers[name])

    members["ainvoke"] = ainvoke
    with ExitStack() as undo:
        BaseTool.__getattribute__ = look_up  # type: ignore[method-assign, assignment]
        undo.callback(delattr, BaseTool, "__getattribute__")
        undo.callback(wrap(f"{_TOOL}.{_PARSE}", parsing, Layer.POLICY))
        undo.callback(wrap_in_subclasses(BaseTool, members, Layer.POLICY))
        return undo.pop_all().close
