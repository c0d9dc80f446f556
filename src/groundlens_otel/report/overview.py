"""What a report says of many traces together. It keeps counts, and none of the traces."""

from collections import Counter, defaultdict
from typing import NamedTuple

from .cost import Spend
from .view import TraceView


class NodeRate(NamedTuple):
    node: str
    counts: Counter[str]  # by triage
    began: int  # traces whose first flagged step is here

    @property
    def rate(self) -> float:
        return self.counts["flagged"] / self.counts.total()


class Overview:
    def __init__(self) -> None:
        self.traces = self.steps = self.without_content = self.first_ns = self.last_ns = 0
        self.elapsed_ms = 0.0
        self.spend = Spend()
        self.states: Counter[str] = Counter()  # of calls
        self.verdicts: Counter[str] = Counter()  # of traces, by triage and by tag
        self.finals: Counter[str] = Counter()
        self.guard_outcomes: Counter[str] = Counter()
        self._by_node: dict[str, Counter[str]] = defaultdict(Counter)
        self._began: Counter[str] = Counter()

    def add(self, view: TraceView) -> None:
        self.traces += 1
        self.elapsed_ms += view.elapsed_ms
        self.spend += view.spend
        self.without_content += view.lacks_content
        self.states.update(view.states)
        self.verdicts.update([view.triage, *view.tags])
        self.guard_outcomes.update(view.trace.guard_outcomes)
        if view.start_ns:
            self.first_ns = min(self.first_ns or view.start_ns, view.start_ns)
            self.last_ns = max(self.last_ns, view.start_ns)
        if view.final:
            self.finals[view.final.state] += 1
        if view.state == "flagged" and view.trouble:
            self._began[view.trouble.name] += 1
        for step in view.trace.steps:
            if not step.rejected:
                self.steps += 1
                self._by_node[step.node_name][step.triage] += 1

    @property
    def nodes(self) -> list[NodeRate]:
        rates = [NodeRate(node, triages, self._began[node]) for node, triages in self._by_node.items()]
        return sorted(rates, key=lambda row: (-row.rate, -row.began, -row.counts["review"], row.node))
