"""A run as one turn of a chat: its answers in the open, and the work between them folded."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from .cards import Card
from .view import STATES, TraceView


class Stretch(NamedTuple):
    calls: list[Card]
    folded: bool

    @property
    def worst(self) -> Card:
        return min(self.calls, key=lambda call: STATES.index(call.state))

    @property
    def tools(self) -> list[Card]:
        return [call for call in self.calls if call.role != "model"]


def stretches(view: TraceView) -> Iterator[Stretch]:
    for folded, calls in groupby(view.calls, key=lambda call: not call.is_answer or call.state == "rejected"):
        yield Stretch(list(calls), folded)
