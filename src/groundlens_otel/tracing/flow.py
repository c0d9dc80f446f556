"""Follows the edges that a run really takes, so that each node inherits the past of the nodes that led to it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from langgraph.types import PregelExecutableTask, Send

from ..internals.loop import Loop
from .past import Past, join


class Arrival(NamedTuple):
    node: str
    past: Past | None


class Flow:
    """Outlives its run if that pauses, and is taken up by the run that resumes."""

    def __init__(self, past: Past | None) -> None:
        self.everything = past  # of all finished steps
        self.finished: dict[str, Past | None] = {}  # this step's tasks, by id
        self.paused: dict[str, Past | None] = {}  # what interrupted tasks had gathered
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

    def inherited(self, arrivals: Sequence[Arrival]) -> Past | None:
        """With no known cause (the first node, an error handler), all that came before."""
        if len(arrivals) == 1:
            return arrivals[0].past
        return join(arrival.past for arrival in arrivals) if arrivals else self.everything

    def finish_step(self, loop: Loop | None) -> None:
        if loop is not None:
            outcomes = [(task, self._consume(loop, task)) for task in loop.tasks.values()]
            self._sent = {}
            for task, arrival in outcomes:
                for effect in loop.effects(task):
                    if isinstance(effect, str):
                        self._waiting.setdefault(effect, []).append(arrival)
                    else:
                        self._sent[effect.node, id(effect)] = [arrival]
                        self._sent.setdefault(effect.node, []).append(arrival)
        if any(self.finished.values()):
            self.everything = join([self.everything, *self.finished.values()])
        self.finished = {}
        self.paused = {}

    def _consume(self, loop: Loop, task: PregelExecutableTask) -> Arrival:
        causes = loop.causes(task)
        past = self.finished[task.id] if task.id in self.finished else self.inherited(self.arrivals(causes))
        for cause in causes:
            if isinstance(cause, str):
                self._waiting.pop(cause, None)
        return Arrival(task.name, past)
