"""Two things that have changed places: who bought whom, from where to where, which amount is for what.

A name or a number keeps certain company in the claim, and certain company in the evidence. Two of them are suspected
if the claim would agree better with the evidence once they were exchanged.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from .. import lang
from ..documents.records import Unit
from ..locating.columns import row_of
from ..parsing.claim import Claim
from ..parsing.opposites import root_of
from ..words import WORD, fold, stem, stem_set
from .case import Case
from .observation import Observation, Status

_NEAREST = 6
_MOST_WORDS = 80
_MOST_THINGS = 12
_REACH = 4  # words on either side that are company
_PASSIVE = lang.pattern("<PASSIVE>")
_DIRECTIONS = {*lang.listed("FROM").split(), *lang.listed("TO").split(), *lang.listed("PASSIVE").split()}
_NO_VERB = lang.pattern(r"[,;:()]|<AND>")
_SYMMETRIC = stem_set("SYMMETRIC")
_LEAST_GAIN = 0.5
_STRONG_GAIN = 3.0


class _Word(NamedTuple):
    root: str
    start: int
    end: int
    sort: str  # "name", "number", "word", or "" for a word of direction


Company = dict[tuple[str, bool], float]  # by a neighbour's root and whether it comes after: one over its distance


def check_swaps(case: Case) -> Iterator[Observation]:
    for claim in case.assertions:
        ours = _words(claim.text)
        if len(ours) < 3 or claim.item.columns:
            continue
        units = case.facts.nearest(claim.text, _NEAREST)
        lines = {line: unit for unit in reversed(units) for line in [_line(case, unit)]}
        theirs = [_words(line) for line in lines]
        known = _company(theirs)
        things = [word for word in {word.root: word for word in ours}.values() if word.sort and word.root in known][
            :_MOST_THINGS
        ]
        company = _company([ours])
        pairs = (pair for pair in combinations(things, 2) if pair[0].sort == pair[1].sort)
        gains = [(_gain(a.root, b.root, company, known), a, b) for a, b in pairs]
        names = (sorted(pair, key=lambda word: word.start) for _, *pair in gains if pair[0].sort == "name")
        if mirror := next(((a, b, unit) for a, b in names if (unit := _mirrored(claim, a, b, lines))), None):
            yield _observed(claim, *mirror, "contradicted", "mirrored", 1)
        for sort in ("name", "number", "word") if not mirror else ():
            gain, first, second = max((found for found in gains if found[1].sort == sort), default=(0, None, None))
            if first and second and gain >= _LEAST_GAIN:
                yield _observed(claim, first, second, units[0], "hint", sort, min(gain / _STRONG_GAIN, 1))


def _line(case: Case, unit: Unit) -> str:
    """A sentence, or the row of a field."""
    if not unit.is_field:
        return fold(unit.value)
    row, units = row_of(unit), case.facts.holding(unit).units
    near = units[max(row.first, unit.position - _NEAREST) : min(row.last, unit.position + _NEAREST)]
    return fold(
        " ".join(f"{cell.key.rpartition(' ')[2] if cell.name != 'value' else ''} {cell.value}" for cell in near)
    )


@lru_cache(maxsize=1024)
def _words(text: str) -> list[_Word]:
    words: list[_Word] = []
    for found in WORD.finditer(text.replace("_", " ")):
        word, last = found[0], words[-1] if words else None
        sort = "number" if word.isdigit() else "name" if not word.islower() else "word"
        joint = text[last.end : found.start()] if last else ""
        if last and last.sort == sort and joint in {"number": (",", ".", ":"), "name": (" ", "-")}.get(sort, ()):
            root = last.root + word.rstrip("0" * (joint == ".")) if sort == "number" else last.root
            words[-1] = last._replace(root=root, end=found.end())
        elif stem(word) or word.lower() in _DIRECTIONS:
            words.append(_Word(root_of(word), *found.span(), sort if stem(word) else ""))
    return words[:_MOST_WORDS]


def _company(lines: list[list[_Word]]) -> dict[str, Company]:
    found: dict[str, Company] = defaultdict(dict)
    for words in lines:
        for at, word in enumerate(words):
            company = found[word.root]
            for other in range(max(at - _REACH, 0), min(at + _REACH + 1, len(words))):
                if other != at and (words[other].sort or other == at - 1):
                    key = words[other].root, other > at
                    company[key] = max(company.get(key, 0), 1 / abs(other - at))
    return found


def _agreement(ours: Company, theirs: Company, but: tuple[str, str]) -> float:
    """A neighbour on the other side counts for half."""
    return sum(
        nearness * max(theirs.get((root, after), 0), theirs.get((root, not after), 0) / 2)
        for (root, after), nearness in ours.items()
        if root not in but
    )


def _gain(a: str, b: str, ours: dict[str, Company], theirs: dict[str, Company]) -> float:
    """Twice the lesser of what the two would gain, so that both must."""
    gains = (
        _agreement(ours[x], theirs[y], (a, b)) - _agreement(ours[x], theirs[x], (a, b)) for x, y in ((a, b), (b, a))
    )
    return 2 * min(gains)


def _mirrored(claim: Claim, first: _Word, second: _Word, lines: dict[str, Unit]) -> Unit | None:
    """A sentence with the same verb between the same two names, in the other order and in the same voice."""
    joint = claim.text[first.end : second.start]
    between = [word.root for word in _words(joint)]
    if not (0 < len(between) <= 2 and _SYMMETRIC.isdisjoint(between)) or _NO_VERB.search(joint):
        return None
    mirrored = " ".join((second.root, *between, first.root))
    for line, unit in lines.items():
        is_same_voice = bool(_PASSIVE.search(line)) == bool(_PASSIVE.search(claim.text))
        roots = f" {' '.join(word.root for word in _words(line))} "
        if f" {mirrored} " in roots and is_same_voice and not unit.is_field:
            is_both_ways = f" {' '.join((first.root, *between, second.root))} " in roots
            return None if is_both_ways else unit
    return None


def _observed(claim: Claim, a: _Word, b: _Word, unit: Unit, status: Status, cause: str, strength: float) -> Observation:
    one, other = claim.written(a.start, a.end), claim.written(b.start, b.end)
    message = f'"{one}" and "{other}" have changed places; the evidence says {unit.text}'
    return Observation(
        claim, (min(a.start, b.start), max(a.end, b.end)), "roles", status, message, unit, cause, strength
    )
