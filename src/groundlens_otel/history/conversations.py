"""The memory that carries replies from one run to the next."""

import threading
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from ..common.recent import Recent
from ..grounding.types import Answer, GroundlensScore, UnscorableError
from .authorship import Writing
from .messages import read_messages
from .past import flatten
from .replies import Place, Reply, Said
from .roles import Roles, infer_role

MOST_REPLIES = 100  # of one conversation
MOST_STORED = 250_000  # characters of the prose that replies have handed to tools, over all conversations
_LEAST_STORED = 1000  # what one such reply counts for


class History:
    """Remembers what the models wrote in the latest conversations. Within a run, a reply's `past` does that."""

    def __init__(self) -> None:
        self._conversations: Recent[tuple[Writing, ...]] = Recent(lambda kept: sum(each.characters for each in kept))
        self._stored: tuple[Writing, ...] = ()
        self._lock = threading.RLock()

    def draft(self, said: Said, place: Place) -> Reply:
        """A reply that can be scored, but of which no later one will know."""
        with self._lock:
            known, stored = self._conversations.get(place.conversation) or (), self._stored
        distant, stored = (tuple(w for w in each if w.ended_at <= place.started_at) for each in (known, stored))
        return Reply(said, place, distant, stored)

    def add(self, said: Said, place: Place, for_policy: bool = False) -> Reply:
        """Add replies in the order in which they ended. `for_policy` keeps what is needed to trace a value back."""
        reply = self.draft(said, place)
        writing = reply.writing
        if for_policy:
            _note_first_sightings(reply)
        with self._lock:
            if place.conversation is not None:
                known = (*(self._conversations.get(place.conversation) or ()), writing)
                if len(known) > MOST_REPLIES:  # what the oldest saw first, the next is now the first to have seen
                    known[1].saw = [*known[0].saw, *known[1].saw]
                self._conversations.put(place.conversation, _latest(known, MOST_REPLIES))
            if writing.length < MOST_STORED and any(call.answer_arguments for call in writing.calls):
                self._stored = (*self._stored, writing)
                lengths = accumulate(max(each.length, _LEAST_STORED) for each in reversed(self._stored))
                self._stored = _latest(self._stored, sum(length <= MOST_STORED for length in lengths))
        return reply

    def close(self, reply: Reply) -> None:
        """Call it once nothing can ask for the reply's verdict or evidence any more."""
        reply.close()
        with self._lock:
            if known := self._conversations.get(reply.conversation):
                self._conversations.put(reply.conversation, known)  # it weighs less now


def _latest(writings: tuple[Writing, ...], count: int) -> tuple[Writing, ...]:
    for forgotten in writings[:-count]:
        forgotten.settle = None  # a reply that was never scored would keep all the earlier ones alive
    return writings[-count:]


def _note_first_sightings(reply: Reply) -> None:
    entries = flatten(reply.past)
    earlier = [*reply.distant, *(entry.writing for entry in entries if isinstance(entry, Reply))]
    seen = {passage for writing in earlier for passage, _ in writing.saw}
    shown = reply.shown(entries, earlier)
    reply.writing.saw = [(each.passage, each.made_by) for each in shown if each.passage not in seen]
    reply.writing.tools = frozenset(each.passage.name for each in shown).union(*(each.tools for each in earlier[-1:]))


class NoScorer:
    """For reading a history in which the verdicts are given, or are not wanted."""

    def score(self, answer: Answer) -> GroundlensScore:
        raise UnscorableError("skipped")


def answer_from_messages(messages: Iterable[Mapping[str, Any]]) -> Answer:
    """What a scorer is asked about the last of these messages, in OpenAI's form or the GenAI conventions'."""
    *given, last = messages
    prompt, (*provided, reply) = read_messages(given), read_messages([last], "assistant")
    reply = reply._replace(tool_calls=tuple(map(Roles().marked, reply.tool_calls)))
    said = Said(prompt, [*provided, reply], role=infer_role("", prompt, reply))
    return History().add(said, Place()).read(NoScorer())[0]
