"""The guard as middleware for `create_agent` and deep agents.

The request keeps its model, since other middleware looks at that model's class, or swaps it. The guard steps in at
the last moment, when whichever model was chosen is asked to generate.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import ensure_config

from ..internals.patching import Layer, wrap_member
from .options import GuardOptions
from .wrapping import guard_models_in

_TASK = "langgraph_checkpoint_ns"


class _Watch(NamedTuple):
    guard: GuardOptions
    task: str | None


_watch: ContextVar[_Watch | None] = ContextVar("groundlens_guard", default=None)


class AnswerGuardMiddleware(AgentMiddleware):
    def __init__(self, guard: GuardOptions) -> None:
        super().__init__()
        self._guard = guard

    def wrap_model_call(self, request: Any, handler: Callable[..., Any]) -> Any:
        with self._watching():
            return handler(request)

    async def awrap_model_call(self, request: Any, handler: Callable[..., Any]) -> Any:
        with self._watching():
            return await handler(request)

    def _watching(self) -> Any:
        _intercept_models()
        return _set(_Watch(self._guard, ensure_config()["metadata"].get(_TASK)))


@contextmanager
def _set(watch: _Watch | None) -> Iterator[None]:
    token = _watch.set(watch)
    try:
        yield
    finally:
        _watch.reset(token)


def _guarded(model: BaseChatModel, arguments: dict[str, Any]) -> Any:
    """None outside the middleware, and inside a graph that other middleware runs for itself."""
    watch = _watch.get()
    if watch is None or (arguments.get("metadata") or {}).get(_TASK, watch.task) != watch.task:
        return None
    return guard_models_in(model, watch.guard)


@cache
def _intercept_models() -> None:
    """For the life of the process. Outside the middleware, the wrappers only pass the call on."""

    def generate(wrapped: Callable[..., Any], model: BaseChatModel, args: Any, kwargs: Any) -> Any:
        if (guarded := _guarded(model, kwargs)) is None:
            return wrapped(*args, **kwargs)
        with _set(None):
            return guarded.generate(*args, **kwargs)

    async def agenerate(wrapped: Callable[..., Any], model: BaseChatModel, args: Any, kwargs: Any) -> Any:
        if (guarded := _guarded(model, kwargs)) is None:
            return await wrapped(*args, **kwargs)
        with _set(None):
            return await guarded.agenerate(*args, **kwargs)

    wrap_member(BaseChatModel, "generate", generate, Layer.POLICY)
    wrap_member(BaseChatModel, "agenerate", agenerate, Layer.POLICY)
