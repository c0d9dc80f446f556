"""Tracing through public callbacks alone, for a LangGraph or LangChain whose private names have moved."""

from collections.abc import Callable
from typing import Any

from ..internals.patching import Layer, Undo, wrap_all
from .handler import SpanHandler
from .recorder import Recorder

_MANAGERS = ("CallbackManager", "AsyncCallbackManager")


def install(recorder: Recorder) -> Undo:
    handler = SpanHandler(recorder)
    handler.run_inline = True

    def configure(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
        manager = wrapped(*args, **kwargs)
        manager.add_handler(handler, inherit=True)
        return manager

    targets = [f"langchain_core.callbacks.manager:{manager}.configure" for manager in _MANAGERS]
    return wrap_all(dict.fromkeys(targets, configure), Layer.TRACING)
