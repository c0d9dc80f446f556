"""One model call on its way through the scoring queue, and what is recorded when it comes out."""

import time
from typing import TYPE_CHECKING, Any

from opentelemetry.trace import SpanContext

from ..common.shield import Shield
from ..grounding.types import GroundlensScore, Scorer, UnscorableError, UnscoredReason
from ..telemetry import attributes
from ..telemetry.verdicts import explanation, score_attributes
from .past import Reply, flatten

if TYPE_CHECKING:
    from .models import ModelCall

MOST_TAINTS = 32
_shield = Shield("Recording a score")


class PendingVerdict:
    """Holds the model's span open, with its node's and graph's, until `settle`."""

    def __init__(self, call: "ModelCall", reply: Reply) -> None:
        self.characters = len(reply.text) + sum(len(message.text) for message in reply.prompt)
        self.claimed = False  # by whoever settles it: the worker, or a flush that ran out of time
        self._call, self._reply = call, reply
        self._sources: list[SpanContext] = []
        self._held = call.hold_open()

    def evaluate(self, scorer: Scorer) -> GroundlensScore:
        """The slow part. It leaves the span alone, because the queue may have stopped waiting."""
        reply, recorder = self._reply, self._call.recorder
        reply.own_words()
        items = flatten(reply.past)
        earlier = [*(recorder.flagged_replies.get(self._call.conversation) or ()), *items]
        sources = [item.span for item in earlier if isinstance(item, Reply) and item.span and item.taints(reply.prompt)]
        self._sources = list({source.span_id: source for source in sources}.values())[:MOST_TAINTS]
        if not reply.text.strip() and not reply.tool_calls:
            raise UnscorableError("no_text")
        answer = reply.answer(items)
        score = reply.scored(scorer, answer)
        self._values = score_attributes(score, answer, recorder.content)
        return score

    def settle(self, verdict: GroundlensScore | UnscoredReason) -> None:
        with _shield:
            self._record(verdict)
        if not self._call.gated:
            self._reply.prompt = self._reply.explicit = ()
        for operation in self._held:
            operation.release(None if isinstance(verdict, str) else verdict)

    def _record(self, verdict: GroundlensScore | UnscoredReason) -> None:
        call, recorder = self._call, self._call.recorder
        if call.span is None:
            return
        if sources := self._sources:
            call.outcome[attributes.TAINTED_BY] = [f"{source.span_id:016x}" for source in sources]
            for source in sources:
                call.span.add_link(source, {attributes.LINK_KIND: "tainted_by"})
        if isinstance(verdict, str):
            call.outcome[attributes.UNSCORED_REASON] = verdict
            if call.measured:
                recorder.metrics.unscored(verdict, call.attributes, call.context)
            return
        score = verdict
        call.outcome.update(self._values)
        if score.flagged and call.conversation is not None:
            self._remember_for_later_turns(call.conversation)
        if call.measured:
            recorder.metrics.scored(score, (time.time_ns() - call.ended_at) / 1e9, call.attributes, call.context)
        recorder.on_verdict(call.node, score)
        if recorder.events is not None:
            event = self._event(score)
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

    def _remember_for_later_turns(self, conversation: str) -> None:
        reply, memory = self._reply, self._call.recorder.flagged_replies
        bare = Reply(reply.text, reply.tool_calls, (), (), None, reply.span, reply.score)
        replies = (*(memory.get(conversation) or ()), bare)[-MOST_TAINTS:]
        memory.put(conversation, replies, sum(len(earlier.text) for earlier in replies))
