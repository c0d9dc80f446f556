"""Follows a model call from its start to its end."""

from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult

from ..internals import langchain
from ..internals.patching import Wrapper
from .models import ModelCall
from .operation import shield
from .streams import Stream


class ModelListener(BaseCallbackHandler):
    """Hears of one model call's chunks and its end, unless `take_over` relieves it."""

    run_inline = True
    relieved = False

    def __init__(self, call: ModelCall) -> None:
        self.call = call

    def on_llm_new_token(self, *args: Any, **kwargs: Any) -> None:
        self.call.note_chunk()

    on_stream_event = on_llm_new_token

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        self.call.finish(response)

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        self.call.finish(error=error)

    def __del__(self) -> None:
        # LangChain says nothing of the prompts that were queued behind one that failed.
        if not (self.relieved or self.call.ended_at):
            self.call.finish(error=GeneratorExit())


class _OtherHandlers(list[BaseCallbackHandler]):
    """Carries the call, because an async run manager shares this list with the sync copy that it gives a model."""

    call: ModelCall


def take_over(model: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ModelCall | None:
    """The call that a model is about to work on, which the caller must finish.

    Its listener is removed: LangChain's inspection of one handler costs more than a span.
    """
    manager = langchain.run_manager_of(args, kwargs)
    if (listener := _listener(manager, model)) is None:
        return None
    manager.handlers = others = _OtherHandlers(manager.handlers[:-1])
    others.call, listener.relieved = listener.call, True
    return listener.call


class _Events(Stream):
    def finish(self, error: BaseException | None) -> None:
        """The listener hears of the end, which comes after the last event."""


def follow_events(step_through: Callable[..., Any]) -> Wrapper:
    """A wrapper that makes a call current while its model produces events."""

    def wrapper(wrapped: Callable[..., Any], model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        events, listener = wrapped(*args, **kwargs), _listener(langchain.run_manager_of(args, kwargs), model)
        return events if listener is None else step_through(_Events(lambda: listener.call), events)

    return wrapper


def _listener(manager: Any, model: object) -> ModelListener | None:
    """That of the call which this model is about to work on, unless it has been relieved."""
    handlers = getattr(manager, "handlers", None)
    if not handlers or not isinstance(listener := handlers[-1], ModelListener):
        return None
    try:
        listener.call.note_client(model)
    except Exception as error:
        shield.report(error)
    return listener


def note_chunk(wrapped: Callable[..., Any], manager: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if isinstance(handlers := manager.handlers, _OtherHandlers):
        handlers.call.note_chunk()
    return wrapped(*args, **kwargs)
