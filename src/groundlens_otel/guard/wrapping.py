"""Puts a guard around a chat model, wherever in a runnable it stands."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableSerializable
from langchain_core.runnables.configurable import DynamicRunnable
from langchain_core.runnables.retry import RunnableRetry
from langgraph.errors import GraphBubbleUp

from ..history.messages import SUMMARY
from ..internals.chat_models import SilentRequest, StandInChatModel, id_in_events
from .driving import Steps, adrive, drive
from .options import GuardOptions, UngroundedAnswerError
from .vetting import Manner, Vetting

Prompt = list[BaseMessage]


class GuardedChatModel(StandInChatModel):
    """Every stream is fed by a model's callbacks. They hear of this model alone, which says only what was cleared."""

    guard: Any

    def bind_tools(self, *args: Any, **kwargs: Any) -> Any:
        return guard_models_in(self.inner.bind_tools(*args, **kwargs), self.guard)

    def with_structured_output(self, *args: Any, **kwargs: Any) -> Any:
        return guard_models_in(self.inner.with_structured_output(*args, **kwargs), self.guard)

    def with_retry(self, **kwargs: Any) -> Any:
        return guard_models_in(self.inner.with_retry(**kwargs), self.guard)

    def generate(self, *args: Any, **kwargs: Any) -> Any:
        generate = self.inner.generate if _is_internal(kwargs) else super().generate
        return generate(*args, **kwargs)

    async def agenerate(self, *args: Any, **kwargs: Any) -> Any:
        agenerate = self.inner.agenerate if _is_internal(kwargs) else super().agenerate
        return await agenerate(*args, **kwargs)

    def _generate(self, messages: Prompt, stop: Any = None, run_manager: Any = None, **kwargs: Any) -> Any:
        (result,) = drive(self._steps(messages, {"stop": stop, **kwargs}, Manner()))
        return result

    async def _agenerate(self, messages: Prompt, stop: Any = None, run_manager: Any = None, **kwargs: Any) -> Any:
        (result,) = [each async for each in adrive(self._steps(messages, {"stop": stop, **kwargs}, Manner()))]
        return result

    def _stream(self, messages: Prompt, stop: Any = None, run_manager: Any = None, **kwargs: Any) -> Any:
        manner = Manner(streams=True, message_id=id_in_events(run_manager))
        return drive(self._steps(messages, {"stop": stop, **kwargs}, manner))

    def _astream(self, messages: Prompt, stop: Any = None, run_manager: Any = None, **kwargs: Any) -> Any:
        manner = Manner(streams=True, is_async=True, message_id=id_in_events(run_manager))
        return adrive(self._steps(messages, {"stop": stop, **kwargs}, manner))

    def _steps(self, prompt: Prompt, options: dict[str, Any], manner: Manner) -> Steps[None]:
        return Vetting(self.guard, SilentRequest(self.inner, options), prompt, manner).steps()


def _is_internal(arguments: dict[str, Any]) -> bool:
    """Middleware borrows an agent's model for work of its own, and a fallback must not take a summary's place."""
    metadata = arguments.get("metadata") or {}
    return "lc_internal_call" in metadata or metadata.get("lc_source") == SUMMARY


def guard_models_in(runnable: Any, guard: GuardOptions) -> Any:
    """A copy in which each chat model is guarded. Raises TypeError if there is none."""
    if not isinstance(runnable, Runnable) or (guarded := _replaced(runnable, guard)) is runnable:
        raise TypeError(
            f"There is no chat model to guard in this {type(runnable).__name__}. Give wrap() the chat model itself; "
            "if that is chosen at run time, wrap it there or use guard.middleware()."
        )
    return guarded


def _replaced(value: Any, guard: GuardOptions) -> Any:
    """The value itself, if it holds no chat model. A model has one guard, the latest."""
    if isinstance(value, BaseChatModel):
        return GuardedChatModel.around(value.inner if isinstance(value, GuardedChatModel) else value, guard=guard)
    if isinstance(value, list | tuple):
        changed = _changes(dict(enumerate(value)), guard)
        return type(value)(changed.get(at, each) for at, each in enumerate(value)) if changed else value
    if isinstance(value, dict):
        return {**value, **changed} if (changed := _changes(value, guard)) else value
    if not isinstance(value, RunnableSerializable) or isinstance(value, DynamicRunnable):
        return value
    changed = _changes({name: each for name, each in vars(value).items() if name not in ("kwargs", "config")}, guard)
    if changed and isinstance(value, RunnableRetry):
        changed["retry_exception_types"] = (_but_for_decisions(value.retry_exception_types),)
    return value.model_copy(update=changed) if changed else value


def _changes(members: dict[Any, Any], guard: GuardOptions) -> dict[Any, Any]:
    return {key: new for key, old in members.items() if (new := _replaced(old, guard)) is not old}


def _but_for_decisions(kinds: Any) -> type:
    """A guard's pause or refusal is no failure to retry on. Older versions take only classes, and no function."""

    class Matcher(type):
        def __instancecheck__(cls, error: object) -> bool:
            is_chosen = kinds(error) if callable(kinds) else isinstance(error, kinds or Exception)
            return is_chosen and not isinstance(error, GraphBubbleUp | UngroundedAnswerError)

    return Matcher("Failure", (Exception,), {})
