"""Every way into a LangChain tool, and the private step in which a tool parses its input."""

import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from enum import Enum
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, Tool, base

from .patching import Layer, MovedError, Undo, Wrapper, wrap, wrap_member

Parsed = tuple[tuple[Any, ...], dict[str, Any]]

_TOOL = "langchain_core.tools.base:BaseTool"
_PARSE = "_to_args_and_kwargs"
_UNDO = "__groundlens_undo__"


class Entry(Enum):
    """Where a call is, outermost first. The value names the sync and the async method."""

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


def wrap_subclasses(wrappers: Mapping[Entry, tuple[Wrapper, Wrapper]], parsing: Wrapper) -> Undo:
    """Wrap the methods that subclasses define, in every subclass that exists or comes to exist."""
    if not hasattr(base, "_is_injected_arg_type"):
        raise MovedError(f"{base.__name__}:_is_injected_arg_type does not exist in the installed version")
    members = {name: each for entry, pair in wrappers.items() for name, each in zip(entry.value, pair, strict=True)}
    members[_PARSE] = parsing
    owners: weakref.WeakSet[type] = weakref.WeakSet()
    lock = threading.RLock()

    def cover(subclass: type) -> None:
        with lock:
            for owner in subclass.__mro__:  # a mixin may supply the method
                if owner not in BaseTool.__mro__ and owner not in owners:
                    owners.add(owner)
                    _wrap_own(owner, members)

    def defined(wrapped: Callable[..., Any], subclass: type, args: Any, kwargs: Any) -> None:
        wrapped(*args, **kwargs)
        cover(subclass)

    def uncover() -> None:
        with lock:
            for owner in list(owners):
                if _UNDO in vars(owner):
                    vars(owner)[_UNDO].close()
                    delattr(owner, _UNDO)

    with ExitStack() as undo:
        undo.callback(uncover)
        undo.callback(wrap(f"{_TOOL}.{_PARSE}", parsing, Layer.POLICY))
        undo.callback(wrap(f"{_TOOL}.__init_subclass__", defined, Layer.POLICY))
        for subclass in _descendants(BaseTool):
            cover(subclass)
        return undo.pop_all().close


def _wrap_own(owner: type, members: Mapping[str, Wrapper]) -> None:
    names = [name for name in members if callable(vars(owner).get(name))]
    if owner in (StructuredTool, Tool):  # theirs only chooses between `invoke` and `arun`
        names = [name for name in names if name != "ainvoke"]
    if names:
        undo = ExitStack()
        setattr(owner, _UNDO, undo)  # kept on the class, so that a class made for one request can be collected
        for name in names:
            undo.callback(wrap_member(owner, name, members[name], Layer.POLICY))


def _descendants(owner: type) -> Iterator[type]:
    subclass: type
    for subclass in owner.__subclasses__():
        yield subclass
        yield from _descendants(subclass)
