"""Places a path's boxes in columns, left to right, wrapped into bands as words are into lines."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ..rebuild import SpanRecord
from .cards import Card
from .wording import clipped

LONGEST_LABEL = 26

_WIDEST = 1180
_GAP, _ROW_GAP, _BAND_GAP, _SIDE, _TOP, _ARC_ROOM = 38, 14, 32, 30, 12, 26
_HEAD, _LINE = 54, 20


class Line(NamedTuple):
    icon: str
    text: str
    state: str = "plain"


@dataclass(eq=False)
class Box:
    """A node in one superstep, with its retries and its Send copies; or a call that ran in no node."""

    name: str
    spans: list[SpanRecord]
    calls: list[Card] = field(default_factory=list)
    after: list["Box"] = field(default_factory=list)
    exits: list["Box"] = field(default_factory=list)  # the last boxes inside a subgraph
    anchor: str = ""
    state: str = "plain"
    icon: str = "node"
    caption: str = ""
    lines: list[Line] = field(default_factory=list)
    column: int = 0
    band: int = 0
    x: float = 0
    y: float = 0
    width: float = 0

    @property
    def label(self) -> str:
        return clipped(self.name, LONGEST_LABEL)

    @property
    def least_width(self) -> float:
        """By an estimate of the text's width, since the reader's font is unknown."""
        texts = [8.0 * len(self.label), 6.6 * len(self.caption), *(6.7 * len(line.text) for line in self.lines)]
        return round(max(116, 48 + max(texts)))

    @property
    def height(self) -> float:
        return _HEAD + (_LINE * len(self.lines) + 8 if self.lines else 0)


class Layout:
    """Sets each box's place and width. `edge` and `arc` give SVG path data."""

    def __init__(self, boxes: list[Box], room_for_arcs: bool) -> None:
        columns: dict[int, list[Box]] = defaultdict(list)
        for box in boxes:
            columns[box.column].append(box)
        room = _ARC_ROOM if room_for_arcs else 0
        self._lanes: list[float] = []  # the height at which edges run back, above each band but the first
        self.width = x = float(_SIDE)
        top = bottom = float(_TOP + room)
        for _, column in sorted(columns.items()):
            width = max(box.least_width for box in column)
            if x + width + _SIDE > _WIDEST:
                self._lanes.append(bottom + _BAND_GAP / 2)
                x, top = _SIDE, bottom + _BAND_GAP + room
            y = top
            for box in sorted(column, key=_level_of_causes):
                box.x, box.y, box.width, box.band = x, max(y, _level_of_causes(box)), width, len(self._lanes)
                y = box.y + box.height + _ROW_GAP
            self.width = max(self.width, x + width + _SIDE)
            x, bottom = x + width + _GAP, max(bottom, y - _ROW_GAP)
        self.height = bottom + _TOP

    def edge(self, source: Box, target: Box) -> str:
        """Level as far as it can be, so that an edge that skips columns bends only in the last gap."""
        level, x, y = source.y + _HEAD / 2, target.x, target.y + _HEAD / 2
        start = f"M{source.x + source.width:g} {level:g}"
        if source.band == target.band:
            return f"{start}H{x - _GAP:g}C{x - 16:g} {level:g} {x - 26:g} {y:g} {x - 7:g} {y:g}h5"
        lane = self._lanes[target.band - 1]
        return f"{start}h10q8 0 8 8V{lane - 8:g}q0 8 -8 8H{x - 14:g}q-8 0 -8 8V{y - 8:g}q0 8 8 8h12"

    def arc(self, source: Box, target: Box) -> str:
        start, end = source.x + source.width * 0.6, target.x + target.width * 0.4
        if source.band < target.band:  # along the lane, just under the edges that run there
            lane, way = self._lanes[target.band - 1] + 8, 8 if end > start else -8
            down = f"M{start:.0f} {source.y + source.height:g}V{lane - 8:g}q0 8 {way} 8"
            return f"{down}H{end - way:.0f}q{way} 0 {way} 8V{target.y - 3:g}"
        peak = min(source.y, target.y) - min(_ARC_ROOM + 14, 22 + abs(end - start) / 24)
        return f"M{start:.0f} {source.y:g}C{start:.0f} {peak:.0f} {end:.0f} {peak:.0f} {end:.0f} {target.y - 3:g}"


def _level_of_causes(box: Box) -> float:
    return min((earlier.y for earlier in box.after), default=0)
