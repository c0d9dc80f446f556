"""The private parts of LangChain that tracing needs."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from .patching import Layer, Undo, Wrapper, wrap_all

_MODELS = "langchain_core.language_models"
_TOOLS = "langchain_core.tools.base"


def around_generation(wrapper: Wrapper, async_wrapper: Wrapper) -> Undo:
    """Wrap the stretch in which a model does its work: after the start callbacks, and one prompt at a time for chat."""
    targets = {
        f"{_MODELS}.chat_models:BaseChatModel._generate_with_cache": wrapper,
        f"{_MODELS}.chat_models:BaseChatModel._agenerate_with_cache": async_wrapper,
        f"{_MODELS}.llms:BaseLLM._generate_helper": wrapper,
        f"{_MODELS}.llms:BaseLLM._agenerate_helper": async_wrapper,
    }
    return wrap_all(targets, Layer.TRACING)


def around_events(wrapper: Wrapper, async_wrapper: Wrapper) -> Undo:
    """Wrap the generators behind a chat model's `stream_events`, which older versions lack."""
    if not hasattr(BaseChatModel, "_iter_v2_events"):
        return lambda: None
    chat = f"{_MODELS}.chat_models:BaseChatModel"
    return wrap_all({f"{chat}._iter_v2_events": wrapper, f"{chat}._aiter_v2_events": async_wrapper}, Layer.TRACING)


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
    """The run manager among the arguments of a function that `around_generation` or `around_events` wraps, or None."""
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
    schema: Any = tool.args_schema
    visible = _visibility(type(tool), tool.name, schema if isinstance(schema, type) else None, *arguments)
    if not visible:  # inspecting the schema costs more than a span
        if hasattr(tool, "_filter_injected_args"):
            kept = tool._filter_injected_args(arguments)
        else:  # an older version
            schema = tool.model_copy(update={"name": "tool"}).tool_call_schema  # not every name can name a class
            kept = arguments if isinstance(schema, dict) else getattr(schema, "model_fields", {})
        visible.update({key: key in kept for key in arguments})
    return {key: value for key, value in arguments.items() if visible[key]}


@lru_cache(1024)
def _visibility(*shape: object) -> dict[str, bool]:
    """A place to remember, for calls of one shape, which arguments are the model's."""
    return {}
