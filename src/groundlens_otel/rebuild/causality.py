"""Which spans came before a span by cause, and not merely by the clock."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..telemetry import attributes
from . import dialects
from .spans import SpanKey, SpanRecord, in_time_order
from .tree import SpanTree

CALLS: tuple[dialects.Role, ...] = ("model", "tool", "retrieval")

# How far back one call looks, so that the work on a long run grows no faster than the run.
_MOST_SPANS = 500


class Earlier(NamedTuple):
    """`certain` is False where the export does not say whether the span was on a parallel branch."""

    span: SpanRecord
    certain: bool


class _Run:
    """The nodes of one run of a graph, by name and superstep. An attempt that failed passed nothing on."""

    def __init__(self, nodes: list[SpanRecord]) -> None:
        self.step = {node.key: dialects.superstep(node) for node in nodes}
        self._by_name: dict[str, dict[int, list[SpanRecord]]] = defaultdict(dict)
        names: dict[int, set[str]] = defaultdict(set)
        for node in sorted(nodes, key=lambda node: node.status == "error"):
            if (step := self.step[node.key]) is not None:
                names[step].add(name := dialects.node_name(node))
                copies = self._by_name[name].setdefault(step, [])
                if node.status != "error" or not copies:
                    copies.append(node)
        self.branches = any(len(together) > 1 for together in names.values())
        self._steps = {name: sorted(steps) for name, steps in self._by_name.items()}
        groups = (copies for steps in self._by_name.values() for copies in steps.values())
        self.sent = {node.key for copies in groups if len(copies) > 1 for node in copies}  # several times, by Send

    def last_before(self, name: str, step: int) -> list[SpanRecord]:
        steps = self._steps.get(name, [])
        at = bisect_left(steps, step)
        return self._by_name[name][steps[at - 1]] if at else []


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
        """The model, tool and retriever calls that could have fed this span, causes before effects."""
        found = reversed(list(islice(self._preceding(span), _MOST_SPANS)))
        return [item for item in found if self._tree.roles[item.span.key] in CALLS and _ended_by(item.span, span)]

    def triggers(self, node: SpanRecord) -> list[SpanRecord]:
        """The nodes whose output started this one. Only our own spans say."""
        if node.key not in self._triggers:
            run = self._run(node)
            self._triggers[node.key] = found = []
            if (step := run.step.get(node.key)) is not None:
                for name in dict.fromkeys(node.strings(attributes.AFTER)):
                    found += run.last_before(name, step)
        return self._triggers[node.key]

    def _preceding(self, span: SpanRecord) -> Iterator[Earlier]:
        """Nearest first. Ancestors are among them, so that the limit on looking back counts them too."""
        level: SpanRecord | None = span
        while level:
            for sibling, certain in self._siblings_before(level):
                inner = sorted(islice(self._results_of(sibling), _MOST_SPANS), key=_in_order_of_ending, reverse=True)
                yield from (Earlier(each, certain) for each in inner)
            if level := self._tree.parent(level):
                yield Earlier(level, False)

    def _results_of(self, top: SpanRecord) -> Iterator[SpanRecord]:
        """A subtree, without what no later model sees: failed attempts, and what a retriever found and dropped."""
        roles = self._tree.roles
        stack = [top]
        while stack:
            yield (span := stack.pop())
            if roles[span.key] != "retrieval":
                children = self._tree.children(span)
                stack += (child for child in children if roles[child.key] != "node" or child.status != "error")

    def _siblings_before(self, span: SpanRecord) -> Iterator[Earlier]:
        tree = self._tree
        parent = tree.parent(span)
        if parent and "RunnableParallel" in parent.name:
            return
        in_graph = tree.roles[span.key] == "node" and not (parent and tree.roles[parent.key] == "node")
        if in_graph and attributes.NODE in span.attributes:
            yield from reversed(self._upstream(span))
            return
        run, position = self._run(span), self._positions[span.key]
        step = run.step[span.key] if in_graph else None
        for sibling in reversed(tree.siblings(span)[max(position - _MOST_SPANS, 0) : position]):
            if _ended_by(sibling, span) and (step is None or run.step.get(sibling.key) != step):
                certain = (step is not None and not run.branches) if in_graph else self._in_sequence(sibling, span)
                yield Earlier(sibling, certain)

    def _in_sequence(self, earlier: SpanRecord, later: SpanRecord) -> bool:
        """A node's own code runs in order. Its @tasks need not, nor the tools that a model asked for together."""
        roles = {self._tree.roles[earlier.key], self._tree.roles[later.key]}
        together = roles == {"tool"} and attributes.TOOL_CALL_ID in later.attributes
        return self._tree.node_above(later) is not None and self._tree.roles[earlier.key] != "node" and not together

    def _upstream(self, node: SpanRecord) -> list[Earlier]:
        """The nodes that led to this one, in the order in which a live run gathers their results."""
        run = self._run(node)
        found: list[Earlier] = []
        seen: set[SpanKey] = set()
        stack = [(Earlier(node, True), False)]
        while stack:
            item, expanded = stack.pop()
            if expanded:
                found.append(item)
            elif item.span.key not in seen and len(seen) < _MOST_SPANS:
                seen.add(item.span.key)
                stack.append((item, True))
                # Spans name a trigger only by its node, so they do not say which copy sent which.
                for trigger in reversed(self.triggers(item.span)[:_MOST_SPANS]):
                    stack.append(
                        (Earlier(trigger, item.certain and not {item.span.key, trigger.key} <= run.sent), False)
                    )
        return found[:-1]

    def _run(self, span: SpanRecord) -> _Run:
        if (key := (span.trace_id, span.parent_id)) not in self._runs:
            self._runs[key] = _Run([s for s in self._tree.siblings(span) if self._tree.roles[s.key] == "node"])
        return self._runs[key]


def _ended_by(earlier: SpanRecord, later: SpanRecord) -> bool:
    return earlier is not later and earlier.end_ns // 1000 <= later.start_ns // 1000


def _in_order_of_ending(span: SpanRecord) -> tuple[int, tuple[int, str]]:
    return span.end_ns // 1000, in_time_order(span)
