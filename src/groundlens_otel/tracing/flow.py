"""Follows the edges that a run really takes, so that each node inherits the past of the nodes that led to it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from langgraph.types import Send
from opentelemetry.trace import SpanContext

from ..history.past import Past, join
from ..internals.loop import Loop

Arrival = tuple[str, Past]  # a node that led here, and its past


def extended(past: Past, later: Past) -> Past:
    """As `join`, but quick where one call simply follows another."""
    return later if later is past or (len(later) == 1 and later[0].after is past) else join((past, later))


class Flow:
    """Outlives its run if that pauses, and is taken up by the run that resumes."""

    def __init__(self, past: Past) -> None:
        self.everything = past  # of all finished steps
        self.finished: dict[str, Past] = {}  # this step's tasks, by id
        self.paused: dict[str, Past] = {}  # what interrupted tasks had gathered
        self._waiting: dict[Hashable, list[Arrival]] = {}  # by channel
        self._sent: dict[Hashable, list[Arrival]] = {}  # by Send, and by its node for a Send read from a checkpoint

    def arrivals(self, causes: Sequence[str | Send]) -> list[Arrival]:
        found: list[Arrival] = []
        for cause in causes:
            if isinstance(cause, str):
                found += self._waiting.get(cause, ())
            else:
                found += self._sent.get((cause.node, id(cause))) or self._sent.get(cause.node, ())
        return found

    def inherited(self, arrivals: Sequence[Arrival]) -> Past:
        """With no known cause (the first node, an error handler), all that came before."""
        if len(arrivals) == 1:
            return arrivals[0][1]
        return join(past for _, past in arrivals) if arrivals else self.everything

    def finish_step(self, loop: Loop | None) -> None:
        if loop is not None:
            self._deliver(loop)
        pasts = [*self.finished.values()]
        self.everything = extended(self.everything, *pasts) if len(pasts) == 1 else join([self.everything, *pasts])
        self.finished = {}
        self.paused = {}

    def _deliver(self, loop: Loop) -> None:
        """Empty the channels that fired this step's tasks, and fill those that the tasks wrote."""
        written: list[tuple[str | Send, Arrival]] = []
        for task in loop.tasks.values():
            causes = loop.causes(task)
            past = self.finished[task.id] if task.id in self.finished else self.inherited(self.arrivals(causes))
            for cause in causes:
                if isinstance(cause, str):
                    self._waiting.pop(cause, None)
            for effect in loop.effects(task):
                written.append((effect, (task.name, past)))
        self._sent = {}
        for effect, arrival in written:
            if isinstance(effect, str):
                self._waiting.setdefault(effect, []).append(arrival)
            else:
                self._sent[effect.node, id(effect)] = [arrival]
                self._sent.setdefault(effect.node, []).append(arrival)


class PausedRun(NamedTuple):
    checkpoint: str
    span: SpanContext | None
    flow: Flow | None
    characters: int
