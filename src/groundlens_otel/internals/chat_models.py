"""The private parts of LangChain's chat models that one model needs in order to stand in for another."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from .patching import require

# What callbacks and agents read from a model's fields. Older versions lack the last two.
_SHARED_FIELDS = ("callbacks", "tags", "metadata", "verbose", "output_version", "profile")
_NEEDED = "_generate_with_cache _agenerate_with_cache _should_stream _get_ls_params _get_invocation_params _serialized"


def check_chat_models() -> None:
    """Raises MovedError if a name that this file relies on is gone."""
    for name in _NEEDED.split():
        require(f"langchain_core.language_models:BaseChatModel.{name}")


def id_in_events(run_manager: Any) -> str | None:
    """The id that v3 events give a reply, whatever its chunks say. Only they hand `_stream` a run manager."""
    return None if run_manager is None else f"lc_run--{run_manager.run_id}"


class StandInChatModel(BaseChatModel):
    """Looks to callbacks, streams and agents as `inner` would. A subclass decides what they hear of its replies."""

    inner: BaseChatModel

    @classmethod
    def around(cls, inner: BaseChatModel, **fields: Any) -> Self:
        shared = {name: getattr(inner, name) for name in _SHARED_FIELDS if name in cls.model_fields}
        return cls.model_construct(inner=inner, name=inner.get_name(), cache=False, **shared, **fields)

    def __getattr__(self, name: str) -> Any:
        """Settings such as `model_name`. No methods, since they would call the model directly."""
        if not name.startswith("_") and not callable(value := getattr(vars(self).get("inner"), name)):
            return value
        return super().__getattr__(name)  # type: ignore[misc]

    @property
    def _llm_type(self) -> str:
        return self.inner._llm_type

    @property
    def _serialized(self) -> dict[str, Any]:
        return self.inner._serialized

    def _get_ls_params(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner._get_ls_params(*args, **kwargs)

    def _get_invocation_params(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner._get_invocation_params(*args, **kwargs)

    def _combine_llm_outputs(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner._combine_llm_outputs(*args, **kwargs)

    def _should_stream(self, **kwargs: Any) -> bool:
        return self.inner._should_stream(**kwargs)

    def get_token_ids(self, text: str) -> list[int]:
        return self.inner.get_token_ids(text)

    def get_num_tokens_from_messages(self, *args: Any, **kwargs: Any) -> int:
        return self.inner.get_num_tokens_from_messages(*args, **kwargs)


class SilentRequest:
    """Asks a model, with its cache and rate limit, but with no run: no callback hears of it, not even a global one."""

    def __init__(self, model: BaseChatModel, options: dict[str, Any]) -> None:
        self._model, self._options = model, options

    @property
    def parameters(self) -> dict[str, Any]:
        return self._model._get_invocation_params(**self._options)

    def can_stream(self, is_async: bool) -> bool:
        """A stream would pass the model's cache by."""
        model = self._model
        cache = get_llm_cache() if model.cache is None else model.cache
        return cache in (None, False) and model._should_stream(async_api=is_async, **{**self._options, "stream": True})

    def generate(self, prompt: list[BaseMessage]) -> ChatResult:
        return self._model._generate_with_cache(prompt, **self._options)

    async def agenerate(self, prompt: list[BaseMessage]) -> ChatResult:
        return await self._model._agenerate_with_cache(prompt, **self._options)

    def stream(self, prompt: list[BaseMessage]) -> Iterator[ChatGenerationChunk]:
        if self._model.rate_limiter:
            self._model.rate_limiter.acquire()
        yield from self._model._stream(prompt, **self._options)

    async def astream(self, prompt: list[BaseMessage]) -> AsyncIterator[ChatGenerationChunk]:
        if self._model.rate_limiter:
            await self._model.rate_limiter.aacquire()
        chunks: Any = self._model._astream(prompt, **self._options)
        try:
            async for chunk in chunks:
                yield chunk
        finally:
            await chunks.aclose()

    def check_complete(self, chunks: list[ChatGenerationChunk]) -> None:
        """Raises what LangChain raises for a stream that is empty or was cut off."""
        if not chunks:
            raise ValueError("No generation chunks were returned")
        getattr(self._model, "_raise_if_stream_incomplete", lambda chunks: None)(chunks)
