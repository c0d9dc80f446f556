"""`AnswerGuard`, the way in."""

from typing import Any, overload

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from ..internals.chat_models import check_chat_models
from ..tracing.recorder import Recorder
from .options import GuardOptions
from .wrapping import guard_models_in


class AnswerGuard(GuardOptions):
    """Holds each answer back until it has a verdict. It needs an instrumentor, or `testing.capture()`.

    `on_flagged` is what it does with a flagged answer: `retry` up to `retries` times and then give `fallback`,
    `replace` it with `fallback`, `pause` for a person, or `raise` UngroundedAnswerError. `fallback` is a text, or a
    function of the score that returns a message. `on_review` and `on_unscored` say whether to `pass` or `flag` an
    answer that is in doubt, or that has no score within `timeout` seconds. `release` is `whole` or `sentence`.

    Raises ValueError for a wrong option. One guard serves any number of runs at once.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        check_chat_models()
        Recorder.guards.add(self)

    @overload
    def wrap(self, model: BaseChatModel) -> BaseChatModel: ...
    @overload
    def wrap(self, model: Runnable[Any, Any]) -> Runnable[Any, Any]: ...
    def wrap(self, model: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """The chat model with its answers guarded. It may already have tools, fallbacks, a prompt or a parser."""
        guarded: Runnable[Any, Any] = guard_models_in(model, self)
        return guarded

    def middleware(self) -> Any:
        """An `AgentMiddleware` for `create_agent` or `create_deep_agent`. Its place in the list does not matter."""
        from .middleware import AnswerGuardMiddleware  # it needs the package `langchain`, which is optional

        return AnswerGuardMiddleware(self)
