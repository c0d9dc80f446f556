"""The private parts of LangChain that tracing needs."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.tools import BaseTool

from .patching import Layer, Undo, Wrapper, wrap_all

_MODELS = "langchain_core.language_models"
_TOOLS = "langchain_core.tools.base"

_visible_keys: dict[tuple[object, ...], tuple[str, ...]] = {}


def around_generation(wrapper: Wrapper, async_wrapper: Wrapper) -> Undo:
    """Wrap the stretch in which a model does its work: after the start callbacks, and one prompt at a time for chat."""
    targets = {
        f"{_MODELS}.chat_models:BaseChatModel._generate_with_cache": wrapper,
        f"{_MODELS}.chat_models:BaseChatModel._agenerate_with_cache": async_wrapper,
        f"{_MODELS}.llms:BaseLLM._generate_helper": wrapper,
        f"{_MODELS}.llms:BaseLLM._agenerate_helper": async_wrapper,
    }
    return wrap_all(targets, Layer.TRACING)


def around_chunks(wrapper: Wrapper) -> Undo:
    """Wrap the run managers' methods, sync and async, that a model calls for each chunk."""
    targets = [
        f"{manager.__module__}:{manager.__name__}.{event}"
        for manager in (CallbackManagerForLLMRun, AsyncCallbackManagerForLLMRun)
        for event in ("on_llm_new_token", "on_stream_event")
        if hasattr(manager, event)  # older versions lack the second
    ]
    return wrap_all(dict.fromkeys(targets, wrapper), Layer.TRACING)


def run_manager_of(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    """The run manager among the arguments of a function that `around_generation` wraps, or None."""
    given = args[2] if len(args) > 2 else kwargs.get("run_manager") or kwargs.get("run_managers")
    return next(iter(given), None) if isinstance(given, list) else given


def on_handled_tool_error(notify: Callable[[BaseException], None]) -> Undo:
    """Hear of an error that a tool turns into an ordinary result."""

    def wrapper(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
        notify(args[0])
        return wrapped(*args, **kwargs)

    targets = (f"{_TOOLS}:_handle_tool_error", f"{_TOOLS}:_handle_validation_error")
    return wrap_all(dict.fromkeys(targets, wrapper), Layer.TRACING)


def without_injected(tool: BaseTool, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that a model chose, without the state, store or secrets that the application adds."""
    shape = (tool.name, id(tool.args_schema), *arguments)
    keys = _visible_keys.get(shape)
    if keys is None:  # inspecting the schema costs more than a span
        if hasattr(tool, "_filter_injected_args"):
            keys = tuple(tool._filter_injected_args(arguments))
        else:
            schema: Any = tool.tool_call_schema
            keys = tuple(key for key in arguments if isinstance(schema, dict) or key in schema.model_fields)
        if len(_visible_keys) >= 1024:
            _visible_keys.clear()
        _visible_keys[shape] = keys
    return {key: arguments[key] for key in keys}
