"""The path that a run took through its graph. A loop is drawn unrolled."""

from collections import defaultdict
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ..rebuild import SpanRecord, dialects
from ..rebuild.causality import Causality
from ..rebuild.spans import SpanKey
from ..telemetry import attributes
from .cards import Card
from .layout import LONGEST_LABEL, Box, Layout, Line
from .view import STATES, TraceView, worst
from .wording import clipped, duration

MOST_BOXES = 150

_MOST_TOOLS = 3


class Picture(NamedTuple):
    boxes: list[Box]
    edges: list[str]  # SVG path data
    taints: list[str]
    width: float
    height: float
    left_out: int

    @property
    def columns(self) -> list[list[Box]]:
        """The boxes that ran side by side, for a screen too narrow for the drawing."""
        column = attrgetter("column")
        return [list(boxes) for _, boxes in groupby(sorted(self.boxes, key=column), column)]


def picture(view: TraceView) -> Picture:
    boxes, box_of, left_out = _boxes(view)
    _connect(view, boxes, box_of)
    for box in boxes:
        _describe(view, box)
    taints = _taints(boxes)
    layout = Layout(boxes, room_for_arcs=bool(taints))
    edges = [layout.edge(earlier, box) for box in boxes for earlier in box.after]
    return Picture(boxes, edges, [layout.arc(*pair) for pair in taints], layout.width, layout.height, left_out)


def _taints(boxes: list[Box]) -> list[tuple[Box, Box]]:
    """Where each flagged text went first, and where it did harm. In a chat it reaches every later step as well."""
    holder = {call: box for box in boxes for call in box.calls}
    pairs = [
        (holder[source], box)
        for call, box in holder.items()
        for source in call.sources
        if source in holder and (call is source.reached[0] or (call.state == "flagged" and source is call.sources[-1]))
    ]
    return [(source, target) for source, target in dict.fromkeys(pairs) if source is not target]


def _boxes(view: TraceView) -> tuple[list[Box], dict[SpanKey, Box], int]:
    tree = view.tree
    calls = {call.span.key: call for call in view.calls}
    grouped: dict[object, Box] = {}
    box_of: dict[SpanKey, Box] = {}
    for span in tree.by_key.values():
        if tree.roles[span.key] == "node":
            name, step = dialects.node_name(span), dialects.superstep(span)
            key = span.key if step is None else (span.trace_id, span.parent_id, step, name)
            box_of[span.key] = grouped.setdefault(key, Box(name, []))
            box_of[span.key].spans.append(span)
        elif span.key in calls and not tree.node_above(span):
            box_of[span.key] = grouped[span.key] = Box(calls[span.key].name, [span])
    for call in view.calls:
        box_of[(tree.node_above(call.span) or call.span).key].calls.append(call)
    boxes = list(grouped.values())
    return boxes[:MOST_BOXES], box_of, max(len(boxes) - MOST_BOXES, 0)


def _connect(view: TraceView, boxes: list[Box], box_of: dict[SpanKey, Box]) -> None:
    """By the edges that were taken where the spans say, and otherwise by order in time."""
    causality = Causality(view.tree)
    waves: dict[Box | None, list[list[Box]]] = defaultdict(list)  # for each enclosing node, what ran side by side
    done: set[Box] = set()
    for box in boxes:
        node = view.tree.node_above(box.spans[0])
        outer = box_of[node.key] if node else None
        inside = waves[outer]
        if not inside or not _alongside(box, inside[-1], node):
            inside.append([])
        inside[-1].append(box)
        triggers = [box_of[other.key] for span in box.spans[:MOST_BOXES] for other in causality.triggers(span)]
        earlier = dict.fromkeys(triggers or (inside[-2] if len(inside) > 1 else ()))
        box.after = [last for other in earlier for last in other.exits or [other] if last in done]
        if outer and outer in done:
            box.after = box.after or [outer]
            _note_exit(view, box_of, box)
        box.column = max((other.column + 1 for other in box.after), default=0)
        done.add(box)


def _note_exit(view: TraceView, box_of: dict[SpanKey, Box], box: Box) -> None:
    node = view.tree.node_above(box.spans[0])
    for _ in range(MOST_BOXES):
        if node:
            outer = box_of[node.key]
            outer.exits = [*(last for last in outer.exits if last not in box.after), box]
            node = view.tree.node_above(node)


def _alongside(box: Box, wave: list[Box], outer: SpanRecord | None) -> bool:
    span, first = box.spans[0], wave[0].spans[0]
    # A @task or a bare call has the superstep of the node that made it, which says nothing of its order.
    is_task = outer is not None and outer.span_id == span.parent_id
    step = None if is_task or any(call.span is span for call in box.calls) else dialects.superstep(span)
    if step is not None and span.parent_id == first.parent_id and step == dialects.superstep(first):
        return True
    return any(span.start_ns < other.end_ns for earlier in wave for other in earlier.spans)


def _describe(view: TraceView, box: Box) -> None:
    last = box.spans[-1]
    states = {call.state for call in box.calls}
    if last.text(attributes.STOPPED) == "interrupt":
        states.add("paused")
    box.state = worst(states | ({"failed"} if last.status == "error" else set()))
    box.icon = box.state if box.state != "plain" else view.tree.roles[last.key]
    ranked = sorted(box.calls, key=lambda call: (STATES.index(call.state), call.step.score.rank if call.step else ()))
    box.anchor = ranked[0].anchor if ranked else f"{view.anchor_of(last)}-span"
    if ranked and ranked[0].step and ranked[0].state == box.state:
        box.caption = f"{box.state} · {ranked[0].step.score.normalized:.2f}"
    else:
        elapsed = duration(max(max(span.end_ns for span in box.spans) - box.spans[0].start_ns, 0) / 1e6)
        box.caption = box.state if box.state != "plain" else f"subgraph · {elapsed}" if box.exits else elapsed

    if len(box.spans) > 1:
        retried = (last.number(attributes.ATTEMPT) or 1) == len(box.spans)
        box.lines.append(Line("node", f"{len(box.spans)} {'attempts' if retried else 'runs'}"))
    if view.trouble in box.calls and box.state == "flagged":
        box.lines.append(Line("origin", "began here", "flagged"))
    if any(call.state == "rejected" for call in box.calls):
        box.lines.append(Line("rejected", "guard stepped in", "rejected"))
    if any(call.tainted for call in box.calls):
        box.lines.append(Line("tainted", "tainted", "tainted"))
    tools = list(dict.fromkeys(_tool_line(call) for call in ranked if call.role != "model" and call.span is not last))
    box.lines += tools[:_MOST_TOOLS]
    if len(tools) > _MOST_TOOLS:
        box.lines.append(Line("tool", f"{len(tools) - _MOST_TOOLS} more"))


def _tool_line(call: Card) -> Line:
    return Line(call.role if call.state == "plain" else call.state, clipped(call.name, LONGEST_LABEL), call.state)
