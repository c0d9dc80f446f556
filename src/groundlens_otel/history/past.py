"""The causal past of a call: the results and replies that could have reached it, as an immutable graph."""

from collections.abc import Iterable
from typing import NamedTuple

from ..grounding.types import Passage

# How many calls in a row one call looks back, so that a turn of a long run costs no more than its prompt.
LOOK_BACK = 500

Past = tuple["Entry", ...]
"""The latest entries. Branches share what they have in common, so forking and joining cost next to nothing."""


class SpanId(NamedTuple):
    trace: str
    span: str


class Entry:
    """A finished call. `span` is None if it was not recorded, and `ended_at` is in nanoseconds."""

    __slots__ = ("after", "characters", "depth", "ended_at", "span")

    def __init__(self, after: Past, span: SpanId | None = None, ended_at: int = 0, characters: int = 0) -> None:
        self.after, self.span, self.ended_at = after, span, ended_at
        self.depth: int = 1 + max([entry.depth for entry in after], default=0)
        self.characters: int = characters + size(after)  # roughly, of the text that it keeps alive


class Result(Entry):
    """What a tool or a retriever returned."""

    __slots__ = ("call_id", "passage")

    def __init__(self, after: Past, span: SpanId | None, ended_at: int, passage: Passage, call_id: str = "") -> None:
        super().__init__(after, span, ended_at, len(passage.text))
        self.passage, self.call_id = passage, call_id


class Gap(Entry):
    """A pause, or a cached node. Unless it is `known`, there were calls before it that this process did not see."""

    __slots__ = ("is_pause", "known", "step_triage", "triage")

    def __init__(self, after: Past, known: bool, is_pause: bool) -> None:
        super().__init__(after)
        self.known, self.is_pause = known, is_pause
        # Of the unseen calls, and of the last of them, if a policy kept those.
        self.triage: str | None = None
        self.step_triage: str | None = None


def size(past: Past) -> int:
    return max([entry.characters for entry in past], default=0)


def join(pasts: Iterable[Past]) -> Past:
    distinct = [past for past in {id(past): past for past in pasts}.values() if past]
    if len(distinct) < 2:
        return distinct[0] if distinct else ()
    entries = dict.fromkeys(entry for past in distinct for entry in past)
    behind = set().union(*{id(entry.after): entry.after for entry in entries}.values())
    return tuple(entry for entry in entries if entry not in behind)


def flatten(past: Past, look_back: int | None = LOOK_BACK) -> list[Entry]:
    """Every entry once, causes before effects."""
    floor = 0 if look_back is None else max([entry.depth for entry in past], default=0) - look_back
    entries: list[Entry] = []
    seen: set[Entry] = set()
    followed: set[int] = set()  # the branches of a fan-out share one tuple, however long
    stack = [(entry, False) for entry in reversed(past)]
    while stack:
        entry, expanded = stack.pop()
        if expanded:
            entries.append(entry)
        elif entry not in seen and entry.depth > floor:
            seen.add(entry)
            stack.append((entry, True))
            if id(entry.after) not in followed:
                followed.add(id(entry.after))
                stack.extend((cause, False) for cause in reversed(entry.after))
    return entries


def span_ids(past: Past) -> list[str]:
    """The ids by which exported spans give this past. An entry that has no span is looked through."""
    found: dict[str, None] = {}
    seen: set[Entry] = set()
    stack = list(reversed(past))
    while stack:
        if (entry := stack.pop()).span is not None:
            found[entry.span.span] = None
        elif entry not in seen:
            seen.add(entry)
            stack.extend(reversed(entry.after))
    return list(found)
