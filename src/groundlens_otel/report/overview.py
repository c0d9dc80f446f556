"""What a report says of many traces together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .view import TraceView


class NodeRate(NamedTuple):
    node: str
    counts: Counter[str]  # by triage
    began: int  # traces whose first flagged step is here

    @property
    def rate(self) -> float:
        return self.counts["flagged"] / self.counts.total()


class Overview:
    def __init__(self, views: Sequence[TraceView]) -> None:
        self.states: Counter[str] = Counter()
        for view in views:
            self.states.update(view.states)
        self.verdicts = Counter(view.state for view in views)
        self.steps = sum(view.trace.total_steps for view in views)
        self.elapsed_ms = sum(view.elapsed_ms for view in views)
        self.model_ms = sum(view.trace.total_duration_ms for view in views)
        self.tokens = sum(view.tokens[0] for view in views), sum(view.tokens[1] for view in views)
        self.nodes = _node_rates(views)
        starts = [view.start_ns for view in views if view.start_ns]
        self.first_ns, self.last_ns = min(starts, default=0), max(starts, default=0)


def _node_rates(views: Sequence[TraceView]) -> list[NodeRate]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for view in views:
        for step in view.trace.steps:
            counts[step.node_name][step.triage] += 1
    began = Counter(origin.node_name for view in views if (origin := view.trace.origin))
    rates = [NodeRate(node, triages, began[node]) for node, triages in counts.items()]
    return sorted(rates, key=lambda row: (-row.rate, -row.began, -row.counts["review"], row.node))
