"""One guarded call: ask the model, wait for the verdict, and act on it."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, message_chunk_to_message
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables.config import var_child_runnable_config

from ..grounding.types import GroundlensScore
from ..internals.chat_models import SilentRequest
from ..tracing.held import HeldCall
from ..tracing.lookup import text_of
from .critique import ask_again
from .driving import AtTheEnd, Steps, Wait, result_of
from .options import GuardOptions, UngroundedAnswerError
from .outlet import Outlet, merged
from .pausing import Pause, Submission
from .substitutes import fallback_for

_EMPTY = GroundlensScore(0.0, 0.0, True, "unscored", "The reply was empty.")
_UNSCORED = GroundlensScore(0.0, 0.0, True, "unscored", "The answer could not be checked in time.")


class Manner(NamedTuple):
    """How the caller wants the reply."""

    streams: bool = False
    is_async: bool = False
    message_id: str | None = None


class Vetting:
    """Its steps yield chunks if the caller streams, and otherwise one ChatResult."""

    def __init__(
        self, options: GuardOptions, request: SilentRequest, prompt: list[BaseMessage], manner: Manner
    ) -> None:
        self._options, self._request, self._prompt = options, request, prompt
        self._streams, self._model_streams = manner.streams, manner.streams and request.can_stream(manner.is_async)
        self._call = HeldCall.claim(prompt, lambda: request.parameters)
        self._outlet = Outlet(manner.message_id)
        self._stopped_by: GroundlensScore | None = None
        self._spent: UsageMetadata | None = None  # on rejected attempts, which callbacks do not hear of

    def steps(self) -> Steps[None]:
        try:
            pause = Pause(self._prompt, self._call.loops) if self._options.on_flagged == "pause" else None
            if pause is not None and pause.shown is not None:
                yield from self._resume(pause, pause.shown)
            else:
                yield from self._attempts(pause)
        except BaseException as error:
            self._call.finish(error=error)  # unless the model has already answered
            raise
        finally:
            self._call.withhold()

    def _attempts(self, pause: Pause | None) -> Steps[None]:
        options, outlet, prompt, retried = self._options, self._outlet, self._prompt, 0
        while True:
            call, goes_on = self._call, bool(outlet.sent)
            result = yield from self._ask(prompt)
            message: Any = result.generations[0].message
            # Whatever it looks like, text that takes an answer's place is one.
            is_answer = call.is_answer or (retried > 0 and not message.tool_calls)
            score = (yield from self._score(message)) if is_answer else None
            if not is_answer or self._clears(score):
                if not is_answer:
                    outcome = "reworked" if retried else ""
                elif score is None:
                    outcome = "unscored"
                    call.decide("pass")
                else:
                    outcome = "repaired" if retried else "passed"
                rest = outlet.rest() if self._model_streams and not goes_on else None
                yield self._deliver(result, outcome, rest)
                return
            score, action = score or _UNSCORED, options.on_flagged
            if pause is not None:
                call.decide("pause", "paused")
                pause.ask(Submission(message, score))
            if action != "retry" or retried == options.retries:
                yield self._replace(message, score, "raise" if action == "raise" else "replace")
                return
            call.decide("retry")
            call.withhold()
            prompt, retried = [*prompt, *ask_again(message, score, outlet.sent)], retried + 1
            self._spent, self._call = self._with_spent(message).usage_metadata, call.again(prompt)
            self._stopped_by = None
            outlet.begin()

    def _ask(self, prompt: list[BaseMessage]) -> Steps[ChatResult]:
        request = self._request
        if self._model_streams:
            result = yield from self._read_stream(prompt)
        else:
            result = yield self._in_call(lambda: request.generate(prompt), lambda: request.agenerate(prompt))
        self._call.finish(result)
        return result

    def _read_stream(self, prompt: list[BaseMessage]) -> Steps[ChatResult]:
        """Reads to the end even after a fault: a tool call may follow, which makes it a working step."""
        call, outlet = self._call, self._outlet
        source: Any = self._request.stream(prompt)  # only one of the two is ever started
        asource: Any = self._request.astream(prompt)
        chunks: list[ChatGenerationChunk] = []
        yield AtTheEnd(Wait(source.close, asource.aclose))
        read = self._in_call(lambda: next(source, None), lambda: anext(asource, None))
        while (chunk := (yield read)) is not None:
            call.note_chunk()
            chunks.append(chunk)
            outlet.hold(chunk)
            if call.stated_as_working:
                yield outlet.release_all()
            while self._options.release == "sentence" and (text := outlet.next_sentence()):
                if self._clears(score := (yield from self._verdict(call.score_part(text, self._options.timeout)))):
                    self._stopped_by = None
                    yield outlet.release_sentence(checked=score is not None)
                else:
                    self._stopped_by = score
                    outlet.refuse()
        self._request.check_complete(chunks)
        return ChatResult(generations=[ChatGeneration(message=message_chunk_to_message(merged(chunks).message))])

    def _in_call(self, blocking: Callable[[], Any], awaiting: Callable[[], Any]) -> Wait:
        """Under the attempt's span, and away from the run's callbacks, since a model may itself call another."""

        def run() -> Any:
            with self._call.as_current(), _unheard():
                return blocking()

        async def arun() -> Any:
            with self._call.as_current(), _unheard():
                return await awaiting()

        return Wait(run, arun)

    def _score(self, message: AIMessage) -> Steps[GroundlensScore | None]:
        """Without a verdict on the whole, one that stopped the release of a sentence still stands."""
        score = yield from self._verdict(self._call.score(self._options.timeout))
        return score or self._stopped_by or (None if text_of(message).strip() or message.tool_calls else _EMPTY)

    def _verdict(self, future: Future[GroundlensScore]) -> Steps[GroundlensScore | None]:
        try:
            return (yield result_of(future))  # type: ignore[no-any-return]
        except Exception:
            return None

    def _clears(self, score: GroundlensScore | None) -> bool:
        if score is None:
            return self._options.on_unscored == "pass"
        return score.triage == "trusted" or (score.triage == "review" and self._options.on_review == "pass")

    def _resume(self, pause: Pause, shown: Submission) -> Steps[None]:
        call = self._call
        call.recall(shown.score)
        action, message = pause.review(shown)
        if message is None:
            yield self._replace(shown.message, shown.score, action)
            return
        if action == "approve":  # it enters this run's history, without the tokens that were counted before
            call.finish(_result(AIMessage(message.content, tool_calls=message.tool_calls)))
            yield from self._verdict(call.score(self._options.timeout))
        call.decide(action)
        yield self._deliver(_result(message), "approved" if action == "approve" else "edited")

    def _replace(self, message: AIMessage, score: GroundlensScore, action: str) -> Any:
        try:
            if action == "raise":
                raise UngroundedAnswerError(score)
            fallback = fallback_for(message, score, self._options)
        except Exception:
            self._call.decide(*(("reject", "rejected") if action == "reject" else ("raise", "raised")))
            raise
        self._call.decide(action)
        return self._deliver(_result(fallback), "rejected" if action == "reject" else "replaced")

    def _deliver(self, result: ChatResult, outcome: str, rest: Any = None) -> Any:
        """`rest` is what has not left yet, if the result is the attempt that is being streamed."""
        outlet, first = self._outlet, result.generations[0]  # further choices were not checked
        sent, message = outlet.sent, outlet.named(self._with_spent(first.message))
        if not self._streams:
            self._call.deliver(message.id, text_of(message), outcome)
            generation = ChatGeneration(message=message, generation_info=first.generation_info)
            return ChatResult(generations=[generation], llm_output=result.llm_output)
        chunk = outlet.let_out(outlet.following(message) if rest is None else self._with_spent(rest))
        self._call.deliver(message.id, sent + text_of(chunk.message), outcome)
        return chunk

    def _with_spent(self, message: Any) -> Any:
        if self._spent is None:
            return message
        return message.model_copy(update={"usage_metadata": add_usage(self._spent, message.usage_metadata)})


def _result(message: AIMessage) -> ChatResult:
    return ChatResult(generations=[ChatGeneration(message=message)])


@contextmanager
def _unheard() -> Iterator[None]:
    token = var_child_runnable_config.set({**(var_child_runnable_config.get() or {}), "callbacks": None})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)
