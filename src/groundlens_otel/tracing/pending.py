"""One model call on its way through the scoring queue, and what is recorded when it comes out."""

import time
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from opentelemetry import trace
from opentelemetry.trace import SpanContext, TraceFlags

from ..common.shield import Shield
from ..grounding.types import GroundlensScore, Scorer, UnscoredReason
from ..history.replies import Place, Reply, Said
from ..history.rollups import Rollup
from ..telemetry import attributes
from ..telemetry.verdicts import explanation, score_attributes
from .lookup import Slot, file_under, text_of
from .operation import Operation

_shield = Shield("Recording a score")


def take_reply(call: Operation, said: Said, message: BaseMessage) -> None:
    """Enter a finished model call in the history, and have it scored if it is sampled."""
    reply = call.recorder.history.add(said, place_of(call), for_policy=call.gated)
    pass_on(call, reply)
    if call.sampled and (scoring := call.recorder.scoring) is not None:
        pending = PendingVerdict(call, reply)
        pending.offer(message.id, text_of(message))
        scoring.submit(pending)


def place_of(call: Operation) -> Place:
    root = call
    while root.parent is not None:
        root = root.parent
    run = f"{trace.get_current_span(call.context).get_span_context().trace_id or root.started_at:032x}"
    span = call.span_id if call.sampled else None
    return Place(call.past, span, run, call.conversation, call.started_at, call.ended_at)


def pass_on(call: Operation, reply: Reply) -> None:
    """Put the reply in the past of what follows."""
    call.hand_back((reply,))
    if call.parent is None and call.gated:
        reply.characters += reply.prompt_characters
        for asked in reply.writing.calls:
            call.recorder.lone_replies.put(asked.id, (reply,))


class PendingVerdict:
    """Holds the model's span open, with its node's and graph's, until `settle`."""

    def __init__(self, call: Operation, reply: Reply) -> None:
        self.characters = max(reply.characters, reply.prompt_characters)
        self.claimed = False  # by whoever settles it: the worker, or a flush that ran out of time
        self._call, self._reply = call, reply
        self._values: dict[str, Any] = {}
        self._held = call.hold_open()
        self._slot: Slot | None = None

    def offer(self, message_id: str | None, text: str) -> None:
        """Let `verdict_of` find the verdict by the message that the application gets."""
        if (scoring := self._call.recorder.scoring) is not None:
            self._slot = file_under(message_id, text, partial(scoring.ask, self._reply.verdict, self.characters))

    def evaluate(self, scorer: Scorer) -> GroundlensScore:
        """The slow part. It leaves the span alone, because the queue may have stopped waiting."""
        score = self._reply.verdict(scorer)
        if (answer := self._reply.answer) is not None:
            self._values = score_attributes(score, answer, self._call.recorder.content)
        return score

    def settle(self, verdict: GroundlensScore | UnscoredReason) -> None:
        call, reply, rollup = self._call, self._reply, Rollup()
        with _shield:
            score = None if isinstance(verdict, str) else verdict
            rollup.add(score, reply.said.role, call.ended_at, reply.writing.rejected)
            rollup.add_outcome(call.outcome.get(attributes.GUARD_OUTCOME), call.ended_at)
            if self._slot is not None:
                self._slot.fill(score or reply.score)
            self._record(verdict)
        with _shield:
            if not call.gated:
                call.recorder.history.close(reply)
        self.release(rollup)

    def release(self, rollup: Rollup) -> None:
        for operation in self._held:
            operation.release(rollup)

    def _record(self, verdict: GroundlensScore | UnscoredReason) -> None:
        call, recorder = self._call, self._call.recorder
        if call.span is None:
            return
        if sources := [source.span for source in self._reply.tainted_by if source.span]:
            call.outcome[attributes.TAINTED_BY] = [source.span for source in sources]
            for source in sources:
                linked = SpanContext(int(source.trace, 16), int(source.span, 16), False, TraceFlags(TraceFlags.SAMPLED))
                call.span.add_link(linked, {attributes.LINK_KIND: "tainted_by"})
        labels = {**call.attributes, attributes.ROLE: self._reply.said.role}
        if isinstance(verdict, str):
            call.outcome[attributes.UNSCORED_REASON] = reason = self._reply.unscorable or verdict
            if call.measured:
                recorder.metrics.unscored(reason, labels, call.context)
            return
        call.outcome.update(self._values)
        if call.outcome.get(attributes.OPERATION) == attributes.GUARD_REVIEW:  # the run that paused has told of it
            return
        if call.measured:
            recorder.metrics.scored(verdict, (time.time_ns() - call.ended_at) / 1e9, labels, call.context)
        recorder.on_verdict(call.node, verdict)
        if recorder.events is not None:
            event = self._event(verdict)
            recorder.events.emit(
                event_name=attributes.EVALUATION_EVENT, attributes=event, context=call.context, timestamp=call.ended_at
            )

    def _event(self, score: GroundlensScore) -> dict[str, Any]:
        call, content = self._call, self._call.recorder.content
        event = {
            attributes.EVALUATION_NAME: "groundedness",
            attributes.EVALUATION_SCORE: float(score.normalized),
            attributes.EVALUATION_LABEL: score.triage,
            attributes.EVALUATION_EXPLANATION: explanation(score, content if content.on_events else None),
            attributes.METHOD: score.method,
            attributes.RESPONSE_ID: call.outcome.get(attributes.RESPONSE_ID),
            attributes.NODE: call.node,
        }
        return {key: value for key, value in event.items() if value is not None}
