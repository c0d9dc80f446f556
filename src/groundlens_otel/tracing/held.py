"""A model call whose reply waits for a guard's decision. Its span stays open until then."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import ensure_config

from ..grounding.types import GroundlensScore, UnscorableError
from ..history.replies import Reply, Said
from ..history.rollups import SUBSTITUTED, Rollup
from ..internals.loop import Loop
from ..scoring.queue import ScoringQueue
from ..telemetry import attributes
from .graphs import GraphRun
from .models import ModelCall
from .operation import current, shield
from .pending import PendingVerdict, pass_on, place_of


class HeldCall:
    """Call `finish` with the model's result, and then `deliver` or `withhold`."""

    def __init__(self, call: ModelCall, scoring: ScoringQueue) -> None:
        self._call, self._scoring = call, scoring
        self._measured = call.measured
        self._reply: Reply | None = None
        self._pending: PendingVerdict | None = None
        self._asked: Future[GroundlensScore] | None = None
        self._last_part: tuple[str, Future[GroundlensScore]] | None = None
        self._recalled: GroundlensScore | None = None
        self._closed = False
        self.stated_as_working = call.stated_role in ("working", "skip")
        self.note_chunk = call.note_chunk
        call.hold = self._take

    @classmethod
    def claim(cls, prompt: Sequence[BaseMessage], parameters: Callable[[], Mapping[str, Any]]) -> "HeldCall":
        """The model call in progress here. Raises RuntimeError if nothing could score it."""
        if (call := current()) is None:
            raise RuntimeError(
                "AnswerGuard cannot check an untraced call. Call GroundlensInstrumentor().instrument() "
                "before the run or, in a test, use groundlens_otel.testing.capture."
            )
        if (scoring := call.recorder.scoring) is None:
            raise RuntimeError('AnswerGuard needs a scorer. Remove scorer="off" or GROUNDLENS_SCORER=off.')
        if not (isinstance(call, ModelCall) and call.tracked):  # the first guard was made inside an unsampled run
            call.tracked, call.idle = True, False
            call = ModelCall(call.recorder, call, ensure_config()["metadata"], prompt, parameters())
        return cls(call, scoring)

    def again(self, prompt: Sequence[BaseMessage]) -> "HeldCall":
        """The next attempt, with a span beside this one's."""
        return HeldCall(self._call.again(prompt), self._scoring)

    @property
    def loops(self) -> list[Loop]:
        """Of the graphs that this call is in."""
        loops, operation = [], self._call.parent
        while operation is not None:
            if isinstance(operation, GraphRun) and operation.loop is not None:
                loops.append(operation.loop)
            operation = operation.parent
        return loops

    @contextmanager
    def as_current(self) -> Iterator[None]:
        tokens = self._call.enter()
        try:
            yield
        finally:
            self._call.leave(tokens)

    def finish(self, result: ChatResult | None = None, error: BaseException | None = None) -> None:
        self._call.finish(result, error)

    def _take(self, said: Said) -> None:
        call = self._call
        self._reply = call.recorder.history.add(said, place_of(call), for_policy=call.gated)
        self._reply.recorded = self._recalled
        self._pending = PendingVerdict(call, self._reply)

    @property
    def is_answer(self) -> bool:
        """A reply that could not even be read counts as one, which then has no score."""
        return self._reply is None or (self._reply.said.role == "answer" and self._reply.unscorable is None)

    def score(self, timeout: float) -> Future[GroundlensScore]:
        reply, pending = self._reply, self._pending
        if reply is None or pending is None:
            return self._scoring.ask(lambda _: _unreadable(), 0, timeout)
        if self._last_part is not None and not reply.writing.calls:
            text, scored = self._last_part
            if text == reply.writing.text.rstrip() and not scored.exception():  # that part was the whole answer
                reply.recorded = scored.result()
        self._asked = self._scoring.ask(pending.evaluate, pending.characters, timeout)
        return self._asked

    def score_part(self, text: str, timeout: float) -> Future[GroundlensScore]:
        """The verdict on some text of a reply that is still being written. It is recorded nowhere."""
        call = self._call
        draft = call.recorder.history.draft(call.as_if_answered(text), place_of(call))
        asked = self._scoring.ask(draft.verdict, max(draft.characters, draft.prompt_characters), timeout)
        self._last_part = text, asked
        return asked

    def recall(self, score: GroundlensScore) -> None:
        """No model will be called: an answer that has this score comes back from its reviewer."""
        call, self._recalled = self._call, score
        call.measured = False  # the run that paused has counted the call and its score
        call.outcome[attributes.OPERATION] = attributes.GUARD_REVIEW
        if call.span is not None:
            call.span.update_name(attributes.GUARD_REVIEW)

    def decide(self, action: str, outcome: str = "") -> None:
        """Record an action and, if that is the last that happens to the answer in this run, its outcome."""
        call, score = self._call, self._recalled or self._verdict
        triage = score.triage if isinstance(score, GroundlensScore) else "unscored"
        values = {attributes.GUARD_ACTION: action, attributes.TRIAGE: triage}
        with shield:
            if call.span is not None:
                reason = {attributes.UNSCORED_REASON: score} if isinstance(score, str) else {}
                call.span.add_event(attributes.GUARD_EVENT, values | reason, call.ended_at or None)
            if self._measured:
                call.recorder.metrics.guarded(call.attributes | values, call.context)
        self._conclude(outcome)

    def deliver(self, message_id: str | None, text: str, outcome: str) -> None:
        """The application gets this message. `outcome` is empty for a working step."""
        self._conclude(outcome)
        if outcome in SUBSTITUTED or self._reply is None or self._pending is None:
            return self.withhold()
        pass_on(self._call, self._reply)
        if self._call.sampled or self._asked is not None:
            self._pending.offer(message_id, text)
        return self._close()

    def withhold(self) -> None:
        """The reply reaches nobody. After `deliver` this does nothing."""
        if not self._closed and self._reply is not None:
            self._reply.writing.rejected = self._call.outcome[attributes.GUARD_REJECTED] = True
        self._close()

    @property
    def _verdict(self) -> Any:
        """The score, or the reason why there is none."""
        if self._asked is None or not self._asked.done() or self._asked.cancelled():
            return "overloaded"
        if (error := self._asked.exception()) is None:
            return self._asked.result()
        return error.reason if isinstance(error, UnscorableError) else "error"

    def _conclude(self, outcome: str) -> None:
        call = self._call
        if outcome:
            call.outcome[attributes.GUARD_OUTCOME] = outcome
        if outcome and self._measured:
            with shield:
                call.recorder.metrics.guarded_answer(call.attributes | call.outcome, call.context)

    def _close(self) -> None:
        call, reply, pending = self._call, self._reply, self._pending
        if self._closed:
            return
        self._closed, call.hold = True, None
        with shield:
            if reply is None or pending is None:
                self._close_without_reply()
            elif self._asked is not None and (
                self._verdict != "overloaded" or self._scoring.inline or not call.sampled
            ):
                pending.settle(self._verdict)
            elif call.sampled:  # a working step, or an answer whose score is late but still wanted for its span
                self._scoring.submit(pending)
            else:
                pending.release(Rollup())

    def _close_without_reply(self) -> None:
        call, rollup = self._call, Rollup()
        if not call.ended_at:
            held = call.hold_open()
            call.finish()
            rollup.add_outcome(call.outcome.get(attributes.GUARD_OUTCOME), call.ended_at)
            for operation in held:
                operation.release(rollup)


def _unreadable() -> GroundlensScore:
    raise UnscorableError("error")
