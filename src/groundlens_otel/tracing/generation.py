"""Follows a model call from its start to its end, and makes its span current while the model works."""

from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import ChatResult, LLMResult

from ..internals import langchain
from .models import ModelCall

Function = Callable[..., Any]


class ModelListener(BaseCallbackHandler):
    """Hears of one model call's chunks and its end."""

    run_inline = True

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
        if not self.call.ended_at:
            self.call.finish(error=GeneratorExit())


class _Generation:
    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._manager = langchain.run_manager_of(args, kwargs)
        handlers = getattr(self._manager, "handlers", None)
        self._call = handlers[-1].call if handlers and isinstance(handlers[-1], ModelListener) else None

    def __enter__(self) -> None:
        if self._call is not None:
            self._tokens = self._call.enter()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._call is not None:
            self._call.leave(self._tokens)
            if error is not None:
                self._call.finish(error=error)

    def done(self, result: Any) -> Any:
        # A chat call ends here, and not when the last prompt of its batch does.
        if self._call is not None and isinstance(result, ChatResult):
            self._call.finish(result)
            self._manager.handlers = [h for h in self._manager.handlers if not isinstance(h, ModelListener)]
        return result


def generate(wrapped: Function, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with (generation := _Generation(args, kwargs)):
        result = wrapped(*args, **kwargs)
    return generation.done(result)


async def agenerate(wrapped: Function, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with (generation := _Generation(args, kwargs)):
        result = await wrapped(*args, **kwargs)
    return generation.done(result)
