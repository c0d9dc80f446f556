"""Which spans came before a span by cause, and not merely by the clock."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from .. import attributes
from . import dialects
from .spans import SpanKey, SpanRecord, in_time_order
from .tree import SpanTree

CALLS: tuple[dialects.Role, ...] = ("model", "tool", "retrieval")

# How far back one call looks, so that the work on a long run grows no faster than the run.
_MOST_SPANS = 2000


class Earlier(NamedTuple):
    """`certain` is False where the export does not say whether the span was on a parallel branch."""

    span: SpanRecord
    certain: bool


class _Run:
    """The nodes of one run of a graph, by superstep."""

    def __init__(self, nodes: list[SpanRecord]) -> None:
        self.step = {node.key: dialects.superstep(node) for node in nodes}
        self.by_name: dict[str, dict[int, list[SpanRecord]]] = defaultdict(dict)
        names: dict[int, set[str]] = defaultdict(set)
        for node in nodes:
            if (step := self.step[node.key]) is not None:
                self.by_name[name := dialects.node_name(node)].setdefault(step, []).append(node)
                names[step].add(name)
        self.branches = any(len(together) > 1 for together in names.values())


class Causality:
    """Works on part of a trace too: what is absent is simply not in anyone's past."""

    def __init__(self, tree: SpanTree) -> None:
        self._tree = tree
        self._runs: dict[tuple[str, str | None], _Run] = {}
        self._triggers: dict[SpanKey, list[SpanRecord]] = {}
        self._positions = {
            span.key: position
            for first in tree.spans
            if first is tree.siblings(first)[0]
            for position, span in enumerate(tree.siblings(first))
        }

    def past(self, span: SpanRecord) -> list[Earlier]:
        """The model, tool and retriever calls that could have fed this span, oldest first."""
        found = islice(self._preceding(span), _MOST_SPANS)
        calls = [item for item in found if self._tree.roles[item.span.key] in CALLS and _ended_by(item.span, span)]
        return sorted(calls, key=lambda item: (item.span.end_ns // 1000, in_time_order(item.span)))

    def triggers(self, node: SpanRecord) -> list[SpanRecord]:
        """The nodes whose output started this one. Only our own spans say."""
        if node.key not in self._triggers:
            run = self._run(node)
            step = run.step.get(node.key)
            self._triggers[node.key] = found = []
            for name in dict.fromkeys(node.strings(attributes.AFTER) if step is not None else ()):
                steps = run.by_name.get(name, {})
                if (latest := max((other for other in steps if other < (step or 0)), default=None)) is not None:
                    found += steps[latest]
        return self._triggers[node.key]

    def _preceding(self, span: SpanRecord) -> Iterator[Earlier]:
        """Nearest first. Ancestors are among them, so that the limit on looking back counts them too."""
        level: SpanRecord | None = span
        while level:
            for sibling, certain in self._siblings_before(level):
                yield from (Earlier(inner, certain) for inner in self._tree.subtree(sibling))
            if level := self._tree.parent(level):
                yield Earlier(level, False)

    def _siblings_before(self, span: SpanRecord) -> Iterator[Earlier]:
        tree = self._tree
        parent = tree.parent(span)
        if parent and "RunnableParallel" in parent.name:
            return
        is_node = tree.roles[span.key] == "node"
        in_graph = is_node and not (parent and tree.roles[parent.key] == "node")  # else a @task, or no node at all
        if in_graph and attributes.NODE in span.attributes:
            yield from (Earlier(node, True) for node in self._upstream(span))
            return
        siblings, run = tree.siblings(span), self._run(span)
        step = run.step[span.key] if in_graph else None
        # Within a node, code runs in order. Elsewhere only supersteps with a single node rule out a parallel branch.
        certain = (step is not None and not run.branches) if in_graph else tree.node_above(span) is not None
        position = self._positions[span.key]
        for sibling in reversed(siblings[max(position - _MOST_SPANS, 0) : position]):
            if _ended_by(sibling, span) and (step is None or run.step.get(sibling.key) != step):
                yield Earlier(sibling, certain)

    def _upstream(self, node: SpanRecord) -> Iterator[SpanRecord]:
        queue, seen = [node], set()
        for current in queue:
            for trigger in self.triggers(current):
                if trigger.key not in seen:
                    seen.add(trigger.key)
                    queue.append(trigger)
                    yield trigger

    def _run(self, span: SpanRecord) -> _Run:
        if (key := (span.trace_id, span.parent_id)) not in self._runs:
            self._runs[key] = _Run([s for s in self._tree.siblings(span) if self._tree.roles[s.key] == "node"])
        return self._runs[key]


def _ended_by(earlier: SpanRecord, later: SpanRecord) -> bool:
    return earlier is not later and earlier.end_ns // 1000 <= later.start_ns // 1000
