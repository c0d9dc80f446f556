"""Finds the words of a finding in the text that a page shows."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from ..grounding.types import Finding


class Piece(NamedTuple):
    """A stretch of text. `finding` numbers, from 1, the finding that marks it."""

    text: str
    finding: int | None = None


def marked(text: str, findings: Iterable[tuple[int, Finding]]) -> list[Piece]:
    """The text in pieces. Where findings overlap the shorter wins, so a wrong number stands out in a weak sentence."""
    places = [(*place, number) for number, finding in findings if (place := _place(text, finding))]
    edges = sorted({0, len(text), *(edge for start, end, _ in places for edge in (start, end))})
    pieces = []
    for left, right in pairwise(edges):
        covering = [(end - start, number) for start, end, number in places if start <= left < end]
        pieces.append(Piece(text[left:right], min(covering)[1] if covering else None))
    return pieces


def _place(text: str, finding: Finding) -> tuple[int, int] | None:
    """Offsets count in the text as it was scored, which redaction or a cut may have shifted since."""
    start, end = finding.start, finding.end
    inside = 0 <= start < end <= len(text)
    if not finding.text:
        splits_word = inside and any(
            edge and text[edge - 1 : edge + 1].isalnum() and edge < len(text) for edge in (start, end)
        )
        return (start, end) if inside and not splits_word else None
    if inside and text[start:end] == finding.text:
        return start, end
    start = text.find(finding.text)
    return (start, start + len(finding.text)) if start >= 0 else None
