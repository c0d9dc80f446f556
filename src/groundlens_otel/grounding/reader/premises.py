"""What the neural reader is shown: a claim, and the few lines of evidence that bear on it."""

import math
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..documents.document import Document
from ..documents.passages import Evidence
from ..documents.records import Record, Unit
from ..documents.tables import cells
from ..parsing.claim import Claim
from ..words import fold, key_words, stems

LONGEST_PREMISE = 560  # characters; the reader's time grows with this
_LONGEST_CLAIM = 320
_LONGEST_LINE = 170  # of a record's fields; a sentence is kept whole
_LONGEST_SENTENCE = 360
_CANDIDATES = 24
_REPEATED = 0.25  # what a word of the claim is worth once a chosen line has it
_SHORT_CLAIM = 3  # content words; so short a claim needs its heading, or the question, to mean anything


@dataclass(frozen=True, slots=True, eq=False)
class _Line:
    """A sentence, or some fields of one record."""

    text: str
    words: frozenset[str]
    first: int  # the position of its first unit


class Pair(NamedTuple):
    premise: str
    claim: str


class _Lines:
    """A document's lines, each made when a unit of it is first asked for."""

    def __init__(self) -> None:
        self._by_position: dict[int, _Line] = {}

    def at(self, units: list[Unit], position: int) -> _Line:
        if position not in self._by_position:
            unit = units[position]
            row = _row_of(unit)
            start = max(row.first, position - position % 60) if _is_cell(unit) else position
            while start <= position:
                line, end = _line_from(units, start)
                self._by_position.update(dict.fromkeys(range(start, end), line))
                start = end
        return self._by_position[position]


_lines: WeakKeyDictionary[Document, _Lines] = WeakKeyDictionary()


def _is_cell(unit: Unit) -> bool:
    return unit.is_field or (unit.record.parent is not None and len(unit.value) < 30)


def _row_of(unit: Unit) -> Record:
    """The record whose fields are read together with this one: the nearest row of a list, else the outermost."""
    lineage = unit.record.lineage()
    rows = (record for record in lineage if record.is_row and record.last - record.first > 1)
    return next(rows, lineage[max(len(lineage) - 2, 0)])


def _line_from(units: list[Unit], start: int) -> tuple[_Line, int]:
    first, end = units[start], start + 1
    row = _row_of(first)
    parts = [_written(first, None)]
    if _is_cell(first):
        if start > row.first and row.is_row and _is_cell(units[row.first]):  # a row's first field usually names it
            parts.insert(0, units[row.first].value)
        while end < len(units) and end % 60 and _is_cell(units[end]) and _row_of(units[end]) is row:
            if sum(map(len, parts)) + len(units[end].value) > _LONGEST_LINE:
                break
            parts.append(_written(units[end], units[end - 1]))
            end += 1
    text = " ".join(fold(", ".join(parts)).split())[:_LONGEST_SENTENCE]
    return _Line(text, frozenset(stems(text)), start), end


def _written(unit: Unit, previous: Unit | None) -> str:
    name = key_words(unit.name)
    if previous and previous.record is unit.record:
        name = "" if previous.name == unit.name else name
    elif unit.record.path and unit.record.path[-1] != name:
        name = f"{unit.record.path[-1]} {name}"
    return f"{name}: {unit.value}" if name.strip() and name != "value" else unit.value


def pair_for(claim: Claim, evidence: Evidence, question: str) -> Pair:
    text = _as_sentence(claim, question)
    return Pair(_premise(text, evidence), text)


def _as_sentence(claim: Claim, question: str) -> str:
    text = claim.text
    if claim.item.columns:
        text = ", ".join(f"{name}: {cell}" for name, cell in zip(claim.item.columns, cells(text), strict=False))
    elif claim.item.headings and (
        (claim.item.listed and claim.start == claim.item.start) or len(stems(text)) <= _SHORT_CLAIM
    ):
        text = f"{claim.item.headings[-1][-60:].rstrip(':* ')}: {text}"
    elif _is_first(claim) and len(stems(text)) <= _SHORT_CLAIM and question.rstrip().endswith("?"):
        text = f"{question.strip()[-120:]} {text}"
    return " ".join(fold(text).split())[:_LONGEST_CLAIM]


def _is_first(claim: Claim) -> bool:
    return claim is next((other for other in claim.claims if other.asserts), None)


def _premise(query: str, evidence: Evidence) -> str:
    """The lines that together have most of the claim's words, then their neighbours, then the newest."""

    def line_at(document: Document, position: int) -> tuple[Document, _Line]:
        return document, _lines.setdefault(document, _Lines()).at(document.units, position)

    nearest = [line_at(evidence.holding(unit), unit.position) for unit in evidence.nearest(query, _CANDIDATES)]
    worth = {word: evidence.rarity(word) for word in stems(query)}
    candidates, ranked = list(dict.fromkeys(nearest)), []
    while candidates:
        best = max(candidates, key=lambda found: _gain(found[1], worth))
        candidates.remove(best)
        ranked.append(best)
        worth.update({word: worth[word] * _REPEATED for word in best[1].words & worth.keys()})
    around = [
        line_at(document, position)
        for document, line in ranked[:2]
        for position in (line.first - 1, *range(line.first + 1, line.first + 8))
        if 0 <= position < len(document.units)
    ]
    newest = [
        line_at(document, position)
        for document in evidence.documents[:-4:-1]
        for position in range(min(len(document.units), 60))
        if evidence.source_of(document) != "system"
    ]
    chosen: list[tuple[Document, _Line]] = []
    room = LONGEST_PREMISE
    for document, line in dict.fromkeys((*ranked[:6], *around, *newest)):
        if len(line.text) < room and all(line.text != other.text for _, other in chosen):
            chosen.append((document, line))
            room -= len(line.text) + 2
    order = {document: at for at, document in enumerate(evidence.documents)}
    chosen.sort(key=lambda found: (order[found[0]], found[1].first))
    return " ".join(line.text if line.text.endswith((".", "?", "!")) else f"{line.text};" for _, line in chosen)


def _gain(line: _Line, worth: dict[str, float]) -> float:
    return math.fsum(worth[word] for word in line.words & worth.keys()) / math.log(100 + len(line.text))
