"""Spans by parent. Nothing here recurses, so depth is no limit, and a cycle of parents is cut."""

from collections import defaultdict
from collections.abc import Iterable

from . import dialects
from .spans import SpanKey, SpanRecord, in_time_order


class SpanTree:
    """`spans` is every span, parents before their children, and siblings by start time."""

    def __init__(self, spans: Iterable[SpanRecord]) -> None:
        self.by_key = {span.key: span for span in sorted(spans, key=in_time_order)}
        self.spans: list[SpanRecord] = []
        self.depth: dict[SpanKey, int] = {}
        self.roles = {key: dialects.role(span) for key, span in self.by_key.items()}
        self._parents: dict[SpanKey, SpanRecord] = {}
        self._nodes: dict[SpanKey, SpanRecord] = {}
        self._children: dict[tuple[str, str | None], list[SpanRecord]] = defaultdict(list)
        for span in self.by_key.values():
            self._children[span.trace_id, span.parent_id].append(span)
        for span in self.by_key.values():
            if (span.trace_id, span.parent_id) not in self.by_key:
                self._descend(span)
        for span in self.by_key.values():
            if span.key not in self.depth:
                self._descend(self._on_cycle_above(span))

    def parent(self, span: SpanRecord) -> SpanRecord | None:
        return self._parents.get(span.key)

    def children(self, span: SpanRecord) -> list[SpanRecord]:
        return [child for child in self._children.get(span.key, ()) if child.key in self._parents]

    def siblings(self, span: SpanRecord) -> list[SpanRecord]:
        """The spans that name the same parent, this one included, even if that parent is absent."""
        return self._children[span.trace_id, span.parent_id]

    def is_orphan(self, span: SpanRecord) -> bool:
        return span.parent_id is not None and span.key not in self._parents

    def node_above(self, span: SpanRecord) -> SpanRecord | None:
        return self._nodes.get(span.key)

    def node_of(self, span: SpanRecord) -> str:
        """The node that a call ran in, if any."""
        node = self.node_above(span)
        return dialects.node_name(span) or (dialects.node_name(node) if node else "")

    def node_name(self, span: SpanRecord) -> str:
        """The best name there is for where a call ran."""
        return self.node_of(span) or span.name

    def with_role(self, *roles: dialects.Role) -> list[SpanRecord]:
        """By start time."""
        return [span for key, span in self.by_key.items() if self.roles[key] in roles]

    def _descend(self, top: SpanRecord) -> None:
        self.depth[top.key] = 0
        stack = [top]
        while stack:
            self.spans.append(span := stack.pop())
            node = span if self.roles[span.key] == "node" else self.node_above(span)
            for child in reversed(self._children.get(span.key, ())):
                if child is not top:
                    self._parents[child.key] = span
                    self.depth[child.key] = self.depth[span.key] + 1
                    if node:
                        self._nodes[child.key] = node
                    stack.append(child)

    def _on_cycle_above(self, span: SpanRecord) -> SpanRecord:
        seen = set()
        while span.key not in seen:
            seen.add(span.key)
            span = self.by_key[span.trace_id, span.parent_id or ""]
        return span
